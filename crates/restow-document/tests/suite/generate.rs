//! Documents in mixed styles, each with the value that it spells. No two keys or comments are alike.

use fastrand::Rng;
use restow_document::{Format, Map, Syntax, Value};

use crate::script::value;

pub(crate) struct Sample {
    pub(crate) text: String,
    pub(crate) syntax: Syntax,
    pub(crate) model: Value,
}

/// Each spelling with its value in plain YAML.
type Spellings = &'static [(&'static str, &'static str)];

const JSON: Spellings = &[
    ("1", "1"),
    ("-2.50", "-2.5"),
    ("1E+2", "100.0"),
    ("true", "true"),
    ("\"\"", "''"),
    ("\"a b\"", "a b"),
    (r#""\u00e9\n""#, r#""é\n""#),
    ("\"# // ] , 日\"", "'# // ] , 日'"),
];
const YAML: Spellings = &[
    ("x", "x"),
    ("two words", "two words"),
    ("'it''s'", "it's"),
    ("0x1F", "31"),
    ("~", "null"),
    ("True", "true"),
    ("2020-01-02", "2020-01-02"),
    ("!!str 5", "'5'"),
    ("!Ref x", "x"),
    ("http://x/#y", "'http://x/#y'"),
];
const TOML: Spellings = &[
    ("'l\\t'", "'l\\t'"),
    ("1_000", "1000"),
    ("0o17", "15"),
    ("2020-01-02", "2020-01-02"),
    ("+1.5", "1.5"),
    ("\"\"\"\nx\n# z\n\"\"\"", r#""x\n# z\n""#),
    ("'''[x]'''", "'[x]'"),
];

struct Generator<'r> {
    rng: &'r mut Rng,
    format: Format,
    out: String,
    count: usize,
    anchors: Option<Vec<(String, Value)>>,
}

pub(crate) fn sample(rng: &mut Rng) -> Sample {
    use Format::{Json, JsonLines, Jsonc, Toml, Yaml};
    let format = rng.choice([Yaml, Yaml, Yaml, Yaml, Toml, Toml, Toml, Json, Jsonc, JsonLines]).unwrap();
    let is_note = matches!(format, Yaml | Toml | Json) && rng.u8(..4) == 0;
    let anchors = (rng.u8(..4) == 0).then(Vec::new);
    let mut generator = Generator { rng, format, out: String::new(), count: 0, anchors };
    let model = match format {
        Yaml if generator.chance(12) => generator.brackets(true, 1, 3),
        Yaml => {
            let is_map = is_note || !generator.chance(8);
            generator.block(is_map, 0, false, 3)
        }
        Toml => generator.table("", 2),
        _ => generator.brackets(true, 0, 3),
    };
    let Generator { rng, out: mut text, .. } = generator;
    if !text.ends_with('\n') {
        text.push('\n');
    }
    text = match format {
        Yaml if is_note => format!("---\n{text}---\nBody\n"),
        Toml if is_note => format!("+++\n{text}+++\nBody\n"),
        Json if is_note => format!("{text}Body\n"),
        Yaml if rng.u8(..6) == 0 => format!("---\n{text}"),
        _ => text,
    };
    if rng.u8(..6) == 0 && !text.ends_with("\n\n") {
        text.pop();
    }
    if rng.u8(..5) == 0 {
        text = text.replace('\n', "\r\n");
    }
    if rng.u8(..10) == 0 {
        text.insert(0, '\u{feff}');
    }
    Sample { text, syntax: Syntax::new(if is_note { Format::Markdown } else { format }), model }
}

impl Generator<'_> {
    fn chance(&mut self, one_in: u8) -> bool {
        self.rng.u8(..one_in) == 0
    }

    fn write(&mut self, choices: &[&str]) {
        self.out += self.rng.choice(choices).unwrap();
    }

    fn pad(&mut self, column: usize) {
        self.out += &" ".repeat(column);
    }

    fn name(&mut self, letter: char) -> String {
        self.count += 1;
        format!("{letter}{}_", self.count)
    }

    /// A new key, and its spelling.
    fn key(&mut self) -> (String, String) {
        let quotes: &[&str] =
            if matches!(self.format, Format::Yaml | Format::Toml) { &["", "", "", "", "'", "\""] } else { &["\""] };
        let (key, quote) = (self.name('k'), self.rng.choice(quotes).unwrap());
        (key.clone(), format!("{quote}{key}{quote}"))
    }

    fn comment(&mut self, before: &str) -> bool {
        let marker = match self.format {
            Format::Yaml | Format::Toml => "#",
            Format::Jsonc => "//",
            _ => return false,
        };
        let name = self.name('c');
        self.out += &format!("{before}{marker} {name}");
        true
    }

    fn end_line(&mut self) {
        match self.rng.u8(..12) {
            0 | 1 => _ = self.comment(" "),
            2 => _ = self.comment("   "),
            3 => self.out.push(' '),
            _ => {}
        }
        self.out.push('\n');
    }

    /// Blank lines and comments above a member.
    fn gap(&mut self, column: usize) {
        if self.chance(6) && !self.out.contains("|+") {
            self.out.push('\n');
        }
        let column = if self.chance(4) { 0 } else { column };
        if self.chance(6) && self.comment(&" ".repeat(column)) {
            self.out.push('\n');
        }
    }

    fn inline(&mut self, column: usize, depth: usize) -> Value {
        if depth > 0 && self.chance(3) {
            let is_map = self.rng.bool();
            return self.brackets(is_map, column, depth);
        }
        let spellings = match self.format {
            Format::Yaml if self.rng.u8(..3) > 0 => YAML,
            Format::Toml if self.rng.bool() => TOML,
            _ => JSON,
        };
        let (spelling, meaning) = self.rng.choice(spellings).unwrap();
        self.out += spelling;
        value(meaning)
    }

    fn brackets(&mut self, is_map: bool, column: usize, depth: usize) -> Value {
        let count = self.rng.usize(..4);
        let is_tall = count > 0 && self.format != Format::JsonLines && self.chance(3);
        let (padding, space) =
            (if count > 0 && self.chance(3) { " " } else { "" }, if self.chance(4) { "" } else { " " });
        let (mut map, mut items) = (Map::default(), Vec::new());
        self.out.push(if is_map { '{' } else { '[' });
        for at in 0..count {
            if is_tall {
                self.end_line();
                self.gap(column + 2);
                self.pad(column + 2);
            } else {
                self.out += if at == 0 { padding } else { space };
            }
            if is_map {
                let (key, spelling) = self.key();
                self.out += &spelling;
                let is_dotted = self.format == Format::Toml && self.chance(5);
                let inner = is_dotted.then(|| self.name('k'));
                self.out.extend(inner.iter().flat_map(|inner| [".", inner]));
                self.write(match self.format {
                    Format::Toml => &[" = ", "="],
                    Format::Yaml => &[": "],
                    _ => &[": ", ":"],
                });
                let member = self.inline(column + 2, depth - 1);
                map.insert(
                    key,
                    inner.into_iter().fold(member, |member, inner| Map::from_iter([(inner, member)]).into()),
                );
            } else {
                items.push(self.inline(column + 2, depth - 1));
            }
            if at + 1 < count || is_tall && self.format != Format::Json && self.rng.bool() {
                self.out.push(',');
            }
        }
        if is_tall {
            self.end_line();
            self.gap(column + 2);
            self.pad(column);
        } else {
            self.out += padding;
        }
        self.out.push(if is_map { '}' } else { ']' });
        if is_map { map.into() } else { items.into() }
    }

    /// A YAML block. Its first member may share the line of a dash.
    fn block(&mut self, is_map: bool, column: usize, shares_line: bool, depth: usize) -> Value {
        let (mut map, mut items, mut inherited) = (Map::default(), Vec::new(), None);
        for at in 0..self.rng.usize(1..5) {
            if at > 0 || !shares_line {
                self.gap(column);
                self.pad(column);
            }
            if !is_map {
                self.out.push('-');
                items.push(self.block_value(column, true, depth));
            } else if at == 0
                && let Some((name, merged)) = self.anchor().filter(|(_, merged)| merged.as_map().is_some())
            {
                self.out += &format!("<<: *{name}\n");
                inherited = Some(merged);
            } else {
                let (key, spelling) = self.key();
                let head =
                    if self.chance(20) { format!("? {spelling}\n{}:", " ".repeat(column)) } else { spelling + ":" };
                self.out += &head;
                map.insert(key, self.block_value(column, false, depth));
            }
        }
        let inherited = inherited.iter().flat_map(|merged| merged.as_map().unwrap().iter());
        let entries = inherited.chain(map.iter()).map(|entry| (entry.key.clone(), entry.value.clone()));
        if is_map { entries.collect::<Map>().into() } else { items.into() }
    }

    fn anchor(&mut self) -> Option<(String, Value)> {
        self.rng.choice(self.anchors.as_ref()?).cloned()
    }

    fn block_value(&mut self, column: usize, is_item: bool, depth: usize) -> Value {
        if let Some((name, named)) = self.anchor().filter(|_| self.chance(5)) {
            self.out += &format!(" *{name}");
            self.end_line();
            return named;
        }
        let anchor = (self.anchors.is_some() && self.chance(3)).then(|| self.name('a'));
        self.out.extend(anchor.iter().flat_map(|name| [" &", name]));
        let (margin, is_map) = (" ".repeat(column + 2), self.rng.bool());
        let written = match self.rng.u8(..14) {
            0..3 if depth > 0 && is_item && anchor.is_none() => {
                self.out.push(' ');
                self.block(is_map, column + 2, true, depth - 1)
            }
            0..5 if depth > 0 => {
                self.end_line();
                let indent = self.rng.choice([2, 2, 4, usize::from(is_map || is_item)]).unwrap();
                self.block(is_map, column + indent, false, depth - 1)
            }
            5 => {
                let forms = [("|", "p\n# q\n"), (">-", "p # q"), ("|+", "p\n# q\n"), ("|2-", "p\n# q")];
                let (header, text) = self.rng.choice(forms).unwrap();
                self.out += &format!(" {header}");
                self.end_line();
                self.out += &format!("{margin}p\n{margin}# q\n");
                text.into()
            }
            6 => {
                let quote = self.rng.choice(["", "'", "\""]).unwrap();
                self.out += &format!(" {quote}p\n{margin}q{quote}");
                self.end_line();
                "p q".into()
            }
            7 => {
                self.end_line();
                Value::default()
            }
            _ => {
                self.write(&[" ", " ", " ", " ", "   ", &format!("\n{margin}")]);
                let written = self.inline(column + 1, 2);
                self.end_line();
                written
            }
        };
        self.anchors.iter_mut().for_each(|anchors| anchors.extend(anchor.clone().map(|name| (name, written.clone()))));
        written
    }

    /// The pairs of a TOML table, or of a table within it that dotted keys make.
    fn pairs(&mut self, prefix: &str, least: usize, depth: usize) -> Map {
        let mut map = Map::default();
        for _ in 0..self.rng.usize(least..4) {
            let (key, spelling) = self.key();
            if depth > 0 && self.chance(5) {
                map.insert(key, self.pairs(&format!("{prefix}{spelling}."), 1, depth - 1).into());
                continue;
            }
            self.gap(0);
            self.write(&["", "", "", "  "]);
            self.out += &format!("{prefix}{spelling}");
            self.write(&[" = ", " = ", "=", "   = "]);
            map.insert(key, self.inline(0, 2));
            self.end_line();
        }
        map
    }

    fn section(&mut self, header: &str, path: &str, depth: usize) -> Value {
        self.write(&["\n", "\n", ""]);
        self.gap(0);
        self.out += header;
        self.end_line();
        self.table(&format!("{path}."), depth)
    }

    fn table(&mut self, prefix: &str, depth: usize) -> Value {
        let (mut map, mut implied) = (self.pairs("", 0, 2), Vec::new());
        for _ in 0..if depth > 0 { self.rng.usize(..3) } else { 0 } {
            let (key, spelling) = self.key();
            let path = format!("{prefix}{spelling}");
            let table = match self.rng.u8(..4) {
                0 => (0..self.rng.usize(1..4))
                    .map(|_| self.section(&format!("[[{path}]]"), &path, depth - 1))
                    .collect::<Vec<_>>()
                    .into(),
                1 => {
                    implied.push((key.clone(), path.clone()));
                    Map::from_iter([self.subtable(&path, depth - 1)]).into()
                }
                _ => self.section(&format!("[{path}]"), &path, depth - 1),
            };
            map.insert(key, table);
        }
        // A table's text may go on after that of others.
        for (key, path) in implied {
            let mut entries: Vec<_> = map
                .get(&key)
                .unwrap()
                .as_map()
                .unwrap()
                .iter()
                .map(|entry| (entry.key.to_string(), entry.value.clone()))
                .collect();
            entries.extend(self.rng.bool().then(|| self.subtable(&path, 0)));
            if self.chance(3) {
                self.out += &format!("[{path}]\n");
                entries.extend(self.pairs("", 0, 0).iter().map(|entry| (entry.key.to_string(), entry.value.clone())));
            }
            map.insert(key, entries.into_iter().collect::<Map>().into());
        }
        map.into()
    }

    fn subtable(&mut self, parent: &str, depth: usize) -> (String, Value) {
        let (key, spelling) = self.key();
        let path = format!("{parent}.{spelling}");
        (key, self.section(&format!("[{path}]"), &path, depth))
    }
}

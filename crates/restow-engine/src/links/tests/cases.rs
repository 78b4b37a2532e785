//! Given files, a move and a page's text: the text expected, or the codes of the errors.

use restow_document::Map;

use super::*;
use crate::links::error::BrokenLink;
use crate::links::relink::Relinked;

/// The page is the first of the files. Each case is also run with CRLF line ends and a byte order mark.
#[track_caller]
fn check(files: &[&str], moves: &[(&str, &str)], cases: &[(&str, &str)]) {
    let relinker = relinker(files, moves);
    let relink = |body: &str| relink(&relinker, files[0], &moved(files[0], moves), body);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (given, expected) in cases {
        assert_eq!(relink(given), *expected, "given {given:?}");
        if !expected.starts_with("link-") {
            assert_eq!(relink(&windows(given)), windows(expected));
        }
    }
}

/// With `old.md` renamed `new.md`, each `@` is a name that must follow, and each `old` one that must not.
#[track_caller]
fn check_renamed(texts: &[&str]) {
    for text in texts {
        check(
            &["page.md", "old.md"],
            &[("old.md", "new.md")],
            &[(&text.replace('@', "old"), &text.replace('@', "new"))],
        );
    }
}

#[test]
fn markdown_links() {
    check_renamed(&[
        "[old.md](@.md) ![old](@.md \"old.md\") [](@.md) [a]( <@.md> 'b' ) [a](./@.md#old) [a](@.md?raw=1#b)",
        "[![a](@.md)](@.md) [a `](old.md)` b](@.md) [a\\](old.md)](@.md) [*a*](@.md '](old.md)')",
        "> [a\n> b](\n> @.md\n> \"c\")\n",
        "[a](/@.md) [a](@) [a](@.html#b) [[1]](@.md) [[[a](@.md)]] [[old]](@.md)",
        "| a | b |\n|---|---|\n| ` | [a](@.md) |\n| `[a](old.md)` | c |\n",
        "# [a](@.md)\n\n- [ ] [a](@.md)\n\n    [b](@.md)\n",
        "a[^1][^2]\n\n[^1]: [a](@.md)\n\n    [b](@.md)\n\n[^2]: old.md\n",
        "!!! note\n\n    [a](@.md)\n\n    === \"Tab\"\n\n        [a](@.md)\n\n            [a](old.md)\n",
        "old.md (old.md) \\[a](old.md) [a] (old.md) [a](https://a.example/old.md) [a](//old.md) [a](#old.md) [b](@.md)",
    ]);
}

#[test]
fn markdown_within_html_counts_where_the_tag_says_so() {
    check_renamed(&[
        "\n<div class=\"a\" markdown=\"1\">\n[a](@.md) <a href=\"@.md\">\n</div>\n\n<div>\n[a](old.md)\n</div>\n",
    ]);
}

#[test]
fn link_from_the_root_holds_when_its_target_moves_into_a_folder_that_is_served_there() {
    let (files, link) = (["content/a.md", "assets/x.png", "pages/b.md"], "![](/assets/x.png) [b](/pages/b.md)");
    check(&files, &[("assets", "static/assets"), ("pages", "content/pages")], &[(link, link)]);
}

#[test]
fn wikilink_cannot_follow_into_a_hidden_folder() {
    check(
        &["page.md", "a.md"],
        &[("a.md", ".trash/a.md")],
        &[("[[a]]", "link-out-of-reach"), ("[a](a.md)", "[a](.trash/a.md)")],
    );
}

#[test]
fn definitions() {
    check_renamed(&[
        "[a]: @.md\n[a]: <@.md#b> 'again'\n[un\\]used]:\n   @.md\n  \"[b]: old.md\"\n\n[a]",
        "> [a]:\n> @.md\n\n- [b]: @.md\n\n1. c\n\n   [two\n   lines]: @.md\n",
        "text\n[a]: old.md\n\n[b]: old.md and more\n\n- c\n  [d]: old.md\n\n```\n[e]: old.md\n```\n[f]: @.md",
    ]);
}

#[test]
fn code_is_left_alone() {
    check_renamed(&[
        "    [a](old.md) [[old]]\n\n~~~\n[a](old.md) [[old]] <a href=\"old.md\">\n~~~\n[[@]]",
        "`[[old]]` ``[a](old.md)`` `<a href=\"old.md\">` `[[` [[@|`b`]] \\[[old]] <code>[[old]]</code> [[@]]",
        "- a\n\n  ```\n  [[old]]\n  ```\n> ```\n> [[old]]\n\n[[@]]",
        "<!-- [[old]] [a](old.md)\n<a href=\"old.md\"> -->\n\n<pre>\n[[old]] <a href=\"@.md\">\n</pre>\n",
        "<script src=\"@.md\">\nlet a = '<img src=\"old.md\">';\n</script>\n",
    ]);
}

#[test]
fn html() {
    check_renamed(&[
        "a <a title='href=\"old.md\"' HREF = '@.md#b'>old.md</a> <img data-src=\"old.md\" src=@.md alt>",
        "<p align=center>\n  <img\n    hidden src=\" @.md \"/>\n  <video poster=\"@.md\"><object data=\"@.md\">\n</p>\n",
        "<source srcset=\"@.md 1x,@.md, https://a.example/a,old.md 3x, @.md\">",
    ]);
}

#[test]
fn wikilinks() {
    check_renamed(&[
        "[[@]] ![[@]] [[@|old]] [[@#old]] [[@#^old|a]] [[ @ | a ]] [[@.md]] [[./@]] [[/@]] [[#old]] [[older]]",
        "| [[@\\|a]] | ![[@#b\\|100]] |\n|---|---|\n",
        "[[@]](2020) [[[@]]] [[a [[@]] [[@|a [b] c]] [[@|[b]]] [a]([[@]]) %% [[@]] %% [[old\n]]",
        "[[old]] [[old]][b] [a](@.md)\n\n[old]: https://a.example\n[b]: https://a.example\n",
    ]);
    let files = ["page.md", "a/b/Cafe\u{301}.md", "a/v1.2.md", "a/pic.png"];
    check(
        &files,
        &[("a", "c")],
        &[
            ("[[CAFÉ]] [[b/café]] [[v1.2]] ![[Pic.png]]", "[[CAFÉ]] [[b/café]] [[v1.2]] ![[Pic.png]]"),
            ("[[A/B/café]] [[./a/v1.2]]", "[[c/B/café]] [[./c/v1.2]]"),
        ],
    );
    check(&files, &[("a/v1.2.md", "d/e/pic.png.md")], &[("[[v1.2]] [[pic.png]]", "[[e/pic.png]] [[pic.png]]")]);
}

#[test]
fn wikilinks_are_lengthened_rather_than_ambiguous() {
    let files = ["p/page.md", "x/a/Note.md", "Other.md"];
    let both = "[[note]] [[Other]]";
    check(&files, &[("Other.md", "y/long/Note.md")], &[(both, "[[a/note]] [[long/Note]]")]);
    check(&files, &[("Other.md", "y/a/Note.md")], &[(both, "[[x/a/note]] [[y/a/Note]]")]);
    check(&files, &[("Other.md", "Note.md")], &[(both, "[[a/note]] [[Note]]")]);
    check(&files, &[("Other.md", "x/a/Note.md"), ("x/a/Note.md", "Other.md")], &[(both, "[[Other]] [[Note]]")]);

    let files = ["a/page.md", "a/deep/index.md", "b/index.md", "c.md"];
    check(&files, &[("c.md", "d.md")], &[("[[index]]", "[[index]]")]);
    check(&files, &[("a", "e")], &[("[[index]]", "[[index]]")]);
    check(&files, &[("a/page.md", "b/page.md")], &[("[[index]]", "[[deep/index]]")]);

    check(&["p.md", "n.md", "o.md"], &[("o.md", "N.md")], &[("[[n]] [[N]] [[o]]", "[[n]] [[n]] [[N]]")]);

    let with_new_file = Relinker::new(site(["p.md", "a/N.md"]), site(["p.md", "a/N.md", "N.md"]), []);
    assert_eq!(relink(&with_new_file, "p.md", "p.md", "[[N]]"), "[[a/N]]");
}

#[test]
fn new_names_stay_text() {
    let given = "[a](o.md) [a](<o.md>) <a href='o.md'> <img srcset=\"o.md 2x\">";
    for (name, markdown, angled, html, bare) in [
        ("a (b)", "a%20(b)", "a (b)", "a%20(b)", "a%20%28b%29"),
        ("a), é", "a%29,%20é", "a), é", "a),%20é", "a%29%2C%20é"),
        ("#1?%20", "%231%3F%2520", "%231%3F%2520", "%231%3F%2520", "%231%3F%2520"),
        ("'\"[<&", "'%22%5B%3C&", "'%22%5B%3C&", "%27%22%5B%3C%26", "%27%22%5B%3C%26"),
        ("&lt;", "%26lt;", "%26lt;", "%26lt;", "%26lt;"),
        ("a:b", "./a:b", "./a:b", "./a:b", "./a:b"),
    ] {
        let expected =
            format!("[a]({markdown}.md) [a](<{angled}.md>) <a href='{html}.md'> <img srcset=\"{bare}.md 2x\">");
        check(&["p.md", "o.md"], &[("o.md", &format!("{name}.md"))], &[(given, &expected)]);
    }
    for name in ["a#b.md", "a|b.md", "a]].md", "a^b.md", "a\nb.md"] {
        check(&["p.md", "o.md"], &[("o.md", name)], &[("[[o]]", "link-unspellable")]);
    }
    check(&["p.md", "o.md"], &[("o.md", "a`b.md")], &[("[[o]]", "[[a`b]]"), ("[[o]] [[p]] `", "link-unspellable")]);
    check(
        &["p.md", "o.md"],
        &[("o.md", "a b.md")],
        &[
            ("{{#include o.md}}", "link-unspellable"),
            ("{{< ref o.md >}}", "link-unspellable"),
            ("{{< ref \"o.md\" >}}", "{{< ref \"a b.md\" >}}"),
        ],
    );
}

#[test]
fn spelling_is_kept() {
    check(
        &["p.md", "d/a_(b) & é.md", "d/Why?.md", "d/1%.md"],
        &[("d", "ü x")],
        &[
            ("[a](d/a\\_\\(b\\)&#32;&amp;%20&eacute;.md#c)", "[a](%C3%BC%20x/a\\_\\(b\\)&#32;&amp;%20&eacute;.md#c)"),
            ("[a](d/a_%28b%29%20%26%20%c3%a9.md)", "[a](%C3%BC%20x/a_%28b%29%20%26%20%c3%a9.md)"),
            ("<a href=\"d/a_(b) &amp; é.md\">", "<a href=\"ü x/a_(b) &amp; é.md\">"),
            (
                "[a](d/Why?.md) [a](d/1%.md) [a](D/why%3F.md)",
                "[a](ü%20x/Why?.md) [a](ü%20x/1%.md) [a](ü%20x/Why%3F.md)",
            ),
        ],
    );
    check(&["p.md", "a.md"], &[("a.md", "A.md")], &[("[a](a.md) [[a]]", "[a](A.md) [[a]]")]);
}

#[test]
fn links_from_a_page_that_moves() {
    check(
        &["a/p.md", "a/q.md", "b/r.md"],
        &[("a/p.md", "b/c/s.md")],
        &[
            (
                "[a](q.md) [a](./q) [a](../b/r.md) [a](p.md#x) [a](#x)",
                "[a](../../a/q.md) [a](../../a/q) [a](../r.md) [a](s.md#x) [a](#x)",
            ),
            (
                "[a](../../up/x.md) [a](../.github/a.yml) [a](../..)",
                "[a](../../../up/x.md) [a](../../.github/a.yml) [a](../../..)",
            ),
            (
                "[a](.) [a](../) [a](/b/r.md) [a](gone.md) [[q]] [[./q]]",
                "[a](../../a) [a](../../) [a](/b/r.md) [a](gone.md) [[q]] [[../../a/q]]",
            ),
        ],
    );
    check(&["a/p.md", "a/q.md"], &[("a", "b")], &[("[a](.//q.md) [a](../a/q.md)", "[a](.//q.md) [a](q.md)")]);
}

#[test]
fn folders_and_their_pages() {
    let files = ["p.md", "a/README.md", "a/x.md", "b/index.md", "b/y.png", "c/d/z.md", "c.md"];
    check(
        &files,
        &[("a", "e/f")],
        &[("[a](a) [a](a/#b) [a](a/index.html)", "[a](e/f) [a](e/f/#b) [a](e/f/index.html)")],
    );
    check(&files, &[("a/README.md", "e.md")], &[("[a](a/) [a](a/index.html)", "[a](a/) [a](e.html)")]);
    check(&files, &[("b/index.md", "e.md")], &[("[a](b/) [a](b/index)", "[a](e.md) [a](e)")]);
    check(&files, &[("b/index.md", "e/index.md")], &[("[a](b/)", "[a](e/)")]);
    check(&files, &[("c", "e")], &[("[a](c/) [a](c) [a](/c/d)", "[a](e/) [a](c) [a](/e/d)")]);
    check(&files, &[("c.md", "c/README.md")], &[("[a](c.html)", "[a](c/index.html)")]);
    check(&files, &[("c/d/z.md", "")], &[("[a](c/d/) [[z]] `[[z]]`", "link-target-removed link-target-removed")]);
}

#[test]
fn markdown_links_by_name_in_a_vault() {
    let given = "![a](my%20pic.png) [a](b/n.md)";
    let moves = [("b/my pic.png", "c/pic.png"), ("b/n.md", "c/n.md")];
    check(&["a/p.md", "b/my pic.png", "b/n.md", ".obsidian/app.json"], &moves, &[(given, "![a](pic.png) [a](c/n.md)")]);
    check(&["a/p.md", "b/my pic.png", "b/n.md"], &moves, &[(given, given)]);
}

#[test]
fn site_generators() {
    check_renamed(&[
        "```\n{{#include @.md:2:4}}\n{{ #rustdoc_include ./@.md:old }} \\{{#include old.md}}\n```\n",
        "[a]({{< ref \"@.md#a\" >}}) {{%relref `@`%}} {{< ref @ >}} {{< ref lang=\"de\" path=\"/@\" >}}",
        "{{</* ref \"old.md\" */>}} `{{< ref \"old.md\" >}}` {{< figure alt=\"a\" src=\"@.md\" >}}",
        "[a]({% link @.md %}) {%- link /@.md -%} {% include_relative @.md %} <a href=\"{% link @.md %}\">",
        "[a]({{ site.baseurl }}/@.html) [a]({{site.baseurl}}/@) [a]({{ '/@.html' | relative_url }})",
    ]);
    let hugo = ["content/a/p.md", "content/b/q.md", "content/b/_index.md", "static/i/x.png"];
    check(
        &hugo,
        &[("content/b", "content/c"), ("static/i", "static/j")],
        &[
            (
                "[a](/b/q/) [a](/b/) [a](../../b/q/) ![a](/i/x.png)",
                "[a](/c/q/) [a](/c/) [a](../../c/q/) ![a](/j/x.png)",
            ),
            (
                "{{< ref \"b/q\" >}} {{< ref \"/b\" >}} {{< ref \"q.md\" >}}",
                "{{< ref \"c/q\" >}} {{< ref \"/c\" >}} {{< ref \"q.md\" >}}",
            ),
        ],
    );
    check(&hugo, &[("content/b/q.md", "content/b/q/index.md")], &[("[a](/b/q/)", "[a](/b/q/)")]);
    check(
        &["p.md", "a/index.md", "index.md"],
        &[("a/index.md", "b.md"), ("index.md", "c/index.md")],
        &[("[a](/a/) [a](/) [a](...)", "[a](/b/) [a](/) [a](...)")],
    );
    check(&hugo, &[("content", "pages")], &[("[a](/b/q/)", "[a](/b/q/)")]);
    check(&hugo, &[("content/a/p.md", "drafts/p.md")], &[("[a](/b/q/)", "[a](/b/q/)")]);
    check(&hugo, &[("static/i/x.png", "x/x.png")], &[("![a](/i/x.png)", "link-out-of-reach")]);
    check(
        &["p.md", "_posts/2020-01-02-a.md"],
        &[("_posts/2020-01-02-a.md", "_posts/b/2020-01-02-c.md")],
        &[("{% post_url 2020-01-02-a %}", "{% post_url b/2020-01-02-c %}")],
    );
}

#[test]
fn links_by_address() {
    let relinker = Relinker::new(
        site([
            "p.md => /blog/p/",
            "a.md => /blog/a/",
            "b.md => /b.html",
            "c.md => https://a.example/c/",
            "d.md => /d/",
        ]),
        site(["p.md => /blog/2020/p/", "x.md => /blog/x y/", "y.md => /b.html", "c.md => /see/", "d.md"]),
        [("a.md".into(), "x.md".into()), ("b.md".into(), "y.md".into())],
    );
    let relink = |body| relink(&relinker, "p.md", "p.md", body);
    assert_eq!(
        relink("[a](/blog/a/#b) [a](/blog/a) [a](../a/) [a](a.md) [a](/b.html) [a](../../b.html) [a](/c/index.html)"),
        "[a](/blog/x%20y/#b) [a](/blog/x%20y) [a](../../x%20y/) [a](x.md) [a](/b.html) [a](../../../b.html) [a](/see/)"
    );
    assert_eq!(relink("[a](/d/)"), "link-out-of-reach");
}

#[test]
fn fields_and_counts() {
    let data = |name: &str| {
        let see =
            vec![format!("[[{name}|a]]").into(), format!("see [a]({name}.md) or [[gone]]").into(), Value::from(1)];
        Value::from(Map::from_iter([("see", see.into()), ("path", "old.md".into())]))
    };
    let relinker = relinker(&["p.md", "old.md"], &[("old.md", "new.md")]);
    let body = "[a](gone.md#b) `[[gone]]` [a](p.md) [a](../outside.md)";
    let expected = Relinked { data: Some(data("new")), body: None, rewritten: 2, already_broken: 2 };
    assert_eq!(relinker.relink("p.md", "p.md", &data("old"), body), Ok(expected));
    assert_eq!(
        site(["p.md", "old.md"]).broken_links("p.md", &data("old"), body),
        [
            BrokenLink { destination: "gone".into(), at: LinkPlace::Field(None) },
            BrokenLink { destination: "gone.md#b".into(), at: LinkPlace::Body(4..13) },
        ]
    );
}

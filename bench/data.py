"""Seeded data. Each text is a function of its number, so a result is checked against a text generated the same way."""

import json
import random
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from measure import require

PER_FOLDER = 1000
SEED = 1


def prose(words: int, count: int) -> list[str]:
    chance = random.Random(SEED + words)
    syllables = ["ta", "re", "mi", "son", "val", "ke", "lo", "dur", "pe", "nis", "or", "an"]
    vocabulary = ["".join(chance.choices(syllables, k=chance.randint(2, 3))) for _ in range(2000)]
    return [" ".join(chance.choices(vocabulary, k=words)) for _ in range(count)]


# The counts are prime, so that the combinations do not repeat.
WORDS, TITLES, SENTENCES = prose(1, 211), prose(4, 1009), prose(11, 997)
PARAGRAPHS = [".\n".join(SENTENCES[at : at + 7]) + ".\n" for at in range(983)]


def folder_in(parent: Path) -> Path:
    """A new folder that is a store of its own, wherever it lies."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / ".obsidian").mkdir()
    return folder


@dataclass(frozen=True)
class Notes:
    """Markdown notes of about 2 KB, a thousand to a folder. The fields say which changes have been made to them."""

    count: int
    # Each note links to three others: by wikilink, by relative path, and by a wikilink with a folder.
    is_linked: bool = False
    per_folder: int = PER_FOLDER
    tags_key: str = "tags"
    # The status of ten notes that are spread evenly.
    rare_status: str = "stale"
    first_folder: str = "f0000"
    # What takes the place of some text of the front matter.
    replaced: tuple[tuple[str, str], ...] = ()

    def folder(self, number: int) -> str:
        return f"f{number // self.per_folder:04}" if number >= self.per_folder else self.first_folder

    def path(self, number: int) -> str:
        return f"{self.folder(number)}/note-{number:07}.md"

    def front_matter(self, number: int) -> str:
        is_rare = number % max(self.count // 10, 1) == 0
        text = (
            f"title: {TITLES[number % 1009]}\n"
            f"id: {number}\n"
            f"date: 20{10 + number % 15}-{1 + number % 12:02}-{1 + number % 28:02}\n"
            f"{self.tags_key}: [{WORDS[number % 211]}, {WORDS[number % 199]}, {WORDS[number % 197]}]  # by hand\n"
            f"status: {self.rare_status if is_rare else 'active'}\n"
            f"author:\n  name: '{WORDS[number % 193]}'\n  team: {WORDS[number % 7]}\n"
            f'summary: "{SENTENCES[number % 997]}"\n'
            f"draft: false\n"
        )
        for old, new in self.replaced:
            text = text.replace(old, new)
        return text

    def links(self, number: int) -> str:
        first, second, third = ((number * prime + 1) % self.count for prime in (7919, 104729, 1299709))
        is_beside = self.folder(second) == self.folder(number)
        relative = f"note-{second:07}.md" if is_beside else f"../{self.path(second)}"
        return f"\nSee [[note-{first:07}]], [this]({relative}) and [[{self.path(third)[:-3]}|that]].\n"

    def body(self, number: int) -> str:
        paragraphs = "\n".join(PARAGRAPHS[number * prime % 983] for prime in (1, 31, 577))
        return f"# {TITLES[number % 1009]}\n\n{paragraphs}{self.links(number) if self.is_linked else ''}"

    def text(self, number: int) -> bytes:
        return f"---\n{self.front_matter(number)}---\n{self.body(number)}".encode()

    def write(self, parent: Path) -> Path:
        root = folder_in(parent)
        self.by_folder(partial(self.write_some, root))
        return root

    def write_some(self, root: Path, numbers: range) -> None:
        (root / self.folder(numbers[0])).mkdir()
        for number in numbers:
            (root / self.path(number)).write_bytes(self.text(number))

    def check(self, root: Path, is_exact: bool = True) -> None:
        """Of a tool that spells the front matter anew, only the keys, the id and the body are asked."""
        self.by_folder(partial(self.check_some, root, is_exact))

    def check_some(self, root: Path, is_exact: bool, numbers: range) -> None:
        for number in numbers:
            found, wanted = (root / self.path(number)).read_bytes(), self.text(number)
            if found != wanted and (is_exact or outline(found) != outline(wanted)):
                require(False, f"{self.path(number)} holds {found!r}, not {wanted!r}")

    def by_folder(self, work: Callable[[range], None]) -> None:
        folders = [range(at, min(at + self.per_folder, self.count)) for at in range(0, self.count, self.per_folder)]
        if self.count <= PER_FOLDER:
            list(map(work, folders))
        else:
            with ProcessPoolExecutor() as pool:
                list(pool.map(work, folders))


def outline(note: bytes) -> tuple[set[bytes], bytes]:
    _, front_matter, body = note.split(b"---\n", 2)
    entries = (line for line in front_matter.splitlines() if line[:1].isalpha())
    return {line if line.startswith(b"id:") else line.partition(b":")[0] for line in entries}, body.strip()


def record(number: int, tags_key: str) -> dict[str, object]:
    return {
        "id": number,
        "title": TITLES[number % 1009],
        "time": f"2024-{1 + number % 12:02}-{1 + number % 28:02}T{number % 24:02}:{number % 60:02}:00Z",
        tags_key: [WORDS[number % prime] for prime in (211, 199, 197)],
        "author": {"name": WORDS[number % 193], "karma": number % 5003},
        "summary": SENTENCES[number % 997],
        "draft": False,
    }


@cache
def block_of_lines(tags_key: str) -> bytes:
    """A megabyte of JSON Lines. A large file repeats it."""
    return "".join(
        json.dumps(record(number, tags_key), separators=(",", ":")) + "\n" for number in range(3800)
    ).encode()


def blocks(size: int) -> int:
    return -(-size // len(block_of_lines("tags")))


def write_lines(parent: Path, size: int) -> Path:
    root = folder_in(parent)
    with (root / "events.jsonl").open("wb") as file:
        file.writelines([block_of_lines("tags")] * blocks(size))
    return root


def check_lines(path: Path, size: int, is_exact: bool = True) -> None:
    """That `tags` is `keywords` in every line. Unless exact, the keys may be in another order."""
    wanted = block_of_lines("keywords")
    with path.open("rb") as file:
        first = file.read(len(wanted))
        is_same = first == wanted or (not is_exact and parsed(first) == parsed(wanted))
        is_whole = all(file.read(len(first)) == first for _ in range(blocks(size) - 1)) and not file.read(1)
    require(is_same and is_whole, f"{path.name} does not hold the lines with the key renamed")


def parsed(lines: bytes) -> list[object]:
    return [json.loads(line) for line in lines.splitlines()]


def document(extension: str, entries: int, tags_key: str) -> Iterator[bytes]:
    """The parts of one JSON, YAML or TOML document with a mapping `items` of entries of about 1 KB."""
    yield {"json": b'{"items": {', "yaml": b"items:\n", "toml": b""}[extension]
    for number in range(entries):
        fields = record(number, tags_key) | {"notes": SENTENCES[number % 983 :][:9]}
        if extension == "json":
            text = f'{"," if number else ""}\n  "n{number}": {json.dumps(fields)}'
        elif extension == "yaml":
            text = f"  n{number}:\n" + "".join(f"    {key}: {json.dumps(value)}\n" for key, value in fields.items())
        else:
            lines = (f"{key} = {json.dumps(value)}\n".replace('": ', '" = ') for key, value in fields.items())
            text = f"[items.n{number}]\n{''.join(lines)}\n"
        yield text.encode()
    yield b"\n}}\n" if extension == "json" else b""


def write_migration_set(root: Path, operations: list[str], collection: str = "") -> None:
    """A migration set for the notes in a folder, with one migration for each operation."""
    files = {
        "restow.yaml": "stores: {notes: {path: ., assume-version: 1}}\n",
        "schemas/1.yaml": f"collections: {{notes: {{files: '**/*.md', {collection}}}}}\n",
    }
    for version, operation in enumerate(operations, 1):
        files[f"migrations/{version + 1}.yaml"] = f"from: {version}\nto: {version + 1}\noperations: [{operation}]\n"
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)

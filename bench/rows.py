"""The benchmark's rows: what each contender is asked, how its result is checked, and the targets."""

import json
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import data
from data import Notes
from measure import CORES, Bench, Job, require
from tools import Command

RENAME = ["--rename", "tags=keywords"]
EDIT_ALL = ["edit", "**/*.md", *RENAME]
SED = ["sed", "-i", "s/^tags:/keywords:/"]
JQ_RENAME = ".keywords = .tags | del(.tags)"
GB = 10**9


def renamed(notes: Notes) -> Notes:
    return replace(notes, tags_key="keywords")


def on_all_cores(command: Command, at_once: int) -> Command:
    """Gives a command the notes below the working directory, so many at a time, on every core."""
    return ["sh", "-c", f'find . -name "*.md" -print0 | xargs -0 -P {CORES} -n {at_once} "$@"', "sh", *command]


def in_batches(command: Command, notes: Notes) -> Command:
    return on_all_cores(command, min(-(-notes.count // CORES), 5000))


def change(parent: Path, before: Notes, command: Command, after: Notes, is_exact: bool = True) -> Job:
    root = before.write(parent)
    return Job(root, command, lambda _: after.check(root, is_exact))


def time_rename(bench: Bench, name: str, parent: Path, notes: Notes, runs: int = 1) -> None:
    bench.time(name, partial(change, parent, notes, bench.tools.restow + EDIT_ALL, renamed(notes)), runs)


def rename_by_all(bench: Bench, parent: Path, notes: Notes, runs: int = 1) -> None:
    time_rename(bench, "restow", parent, notes, runs)
    bench.time("sed -i", partial(change, parent, notes, in_batches(SED, notes), renamed(notes)), runs)
    for name, script in (
        ("gray-matter", bench.tools.gray_matter),
        ("python-frontmatter", bench.tools.python_frontmatter),
    ):
        if script:
            bench.time(name, partial(change, parent, notes, in_batches(script, notes), renamed(notes), False))


def disk(bench: Bench) -> None:
    """rename a key in 100,000 notes of 2 KB, on disk"""
    rename_by_all(bench, bench.disk, Notes(bench.size(100_000, 40)))
    bench.ratio("restow", "sed -i", at_most=1)
    bench.ratio("gray-matter", "restow", at_least=2)
    bench.ratio("python-frontmatter", "restow")
    bench.judge("restow's peak memory in MiB", bench.timings["restow"].peak_mib, at_most=200)


def tmpfs(bench: Bench) -> None:
    """the same on tmpfs"""
    rename_by_all(bench, bench.tmpfs, Notes(bench.size(100_000, 40)))
    bench.ratio("restow", "sed -i")
    bench.ratio("gray-matter", "restow", at_least=2)
    bench.ratio("python-frontmatter", "restow")


def small(bench: Bench) -> None:
    """the same in 2,000 notes, on disk"""
    notes = Notes(bench.size(2000, 10))
    rename_by_all(bench, bench.disk, notes, runs=5)
    if bench.tools.yq:
        yq = on_all_cores([*bench.tools.yq, "--front-matter=process", "-i", '(.tags | key) = "keywords"'], 1)
        bench.time("yq", partial(change, bench.disk, notes, yq, renamed(notes), False))
    bench.ratio("yq", "restow", at_least=20)
    bench.ratio("restow", "sed -i")


def one(bench: Bench) -> None:
    """the same in one note; on tmpfs its syncs cost nothing"""
    time_rename(bench, "on tmpfs", bench.tmpfs, Notes(1), runs=21)
    time_rename(bench, "on disk", bench.disk, Notes(1), runs=21)
    bench.judge("milliseconds without the syncs", bench.timings["on tmpfs"].seconds * 1000, at_most=10)


def require_count(name: str, wanted: int, output: Path) -> None:
    found = json.loads(output.read_bytes())["counts"][name]
    require(found == wanted, f"the count `{name}` is {found}, not {wanted}")


def verify(bench: Bench, root: Path, notes: Notes) -> Job:
    return Job(root, [*bench.tools.restow, "verify", "--json"], partial(require_count, "read", notes.count))


def few(bench: Bench) -> None:
    """change 10 notes among 100,000, and verify them all, on disk"""
    notes = Notes(bench.size(100_000, 40))
    root = notes.write(bench.disk)

    def check_found(output: Path) -> None:
        require(output.read_text().count("status: stale") == 10, "grep did not find ten notes")

    def edit() -> Job:
        nonlocal notes
        old, notes = notes.rare_status, replace(notes, rare_status=notes.rare_status + "r")
        arguments = ["edit", "**/*.md", "--where", f'.status == "{old}"', "--set", f"status={notes.rare_status}"]
        return Job(root, bench.tools.restow + arguments, lambda _: notes.check(root))

    bench.time("grep -r", lambda: Job(root, ["grep", "-r", "^status: stale", "."], check_found), runs=5)
    grep = on_all_cores(["sh", "-c", 'grep "^status: stale" "$@" || true', "sh"], 2000)
    bench.time("grep on all cores", lambda: Job(root, grep, check_found), runs=5)
    bench.time("edit --where", edit, runs=3)
    data.write_migration_set(root, [])
    bench.time("verify", partial(verify, bench, root, notes), runs=5)
    for name in "edit --where", "verify":
        bench.ratio(name, "grep -r", at_most=2)
        bench.ratio(name, "grep on all cores")


def rename_in_lines(bench: Bench, parent: Path, size: int) -> Job:
    root = data.write_lines(parent, size)
    command = [*bench.tools.restow, "edit", "events.jsonl", *RENAME]
    return Job(root, command, lambda _: data.check_lines(root / "events.jsonl", size))


def jsonl(bench: Bench) -> None:
    """rename a key in a 1 GB JSON Lines file, on tmpfs"""
    size = bench.size(GB, 2_000_000)
    restow = bench.time("restow", partial(rename_in_lines, bench, bench.tmpfs, size))
    if bench.tools.jq:
        jq, check = (
            [*bench.tools.jq, "-c", JQ_RENAME, "events.jsonl"],
            partial(data.check_lines, size=size, is_exact=False),
        )
        bench.time("jq on one core", lambda: Job(data.write_lines(bench.tmpfs, size), jq, check))
    bench.ratio("jq on one core", "restow", at_least=5)
    bench.judge("restow's peak memory in MiB", restow.peak_mib, at_most=256)


def jsonl_4gb(bench: Bench) -> None:
    """the same in a 4 GB file, on disk"""
    restow = bench.time("restow", partial(rename_in_lines, bench, bench.disk, bench.size(4 * GB, 4_000_000)))
    bench.judge("restow's peak memory in MiB", restow.peak_mib, at_most=256)


def undo(bench: Bench) -> None:
    """the dry run and the rollback of the rename in 100,000 notes, on disk"""
    notes = Notes(bench.size(100_000, 40))
    edit = bench.tools.restow + EDIT_ALL
    edited: list[Path] = []

    def dry_run() -> Job:
        root = notes.write(bench.disk)

        def check(output: Path) -> None:
            with output.open("rb") as diff:
                added = sum(line.startswith(b"+keywords: ") for line in diff)
            require(added == notes.count, f"the diff adds {added} keys, not {notes.count}")
            notes.check(root)

        return Job(root, [*edit, "--dry-run"], check)

    def run() -> Job:
        job = change(bench.disk, notes, edit, renamed(notes))
        edited.append(job.folder)
        return job

    def rollback() -> Job:
        root = edited.pop(0)
        return Job(root, [*bench.tools.restow, "rollback"], lambda _: notes.check(root))

    bench.time("edit", run)
    bench.time("edit --dry-run", dry_run)
    bench.time("rollback", rollback)
    bench.ratio("edit --dry-run", "edit", at_most=1)
    bench.ratio("rollback", "edit", at_most=1)


def uncached(job: Job) -> Job:
    """Drops a job's notes from the page cache, which may not hold a million."""
    os.sync()
    for path in job.folder.rglob("*.md"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return job


def million(bench: Bench) -> None:
    """the rename in 1,000,000 notes, on disk"""
    tenth, edit = Notes(bench.size(100_000, 10)), bench.tools.restow + EDIT_ALL
    time_rename(bench, "100,000 notes", bench.disk, tenth)
    bench.time("100,000 uncached notes", lambda: uncached(change(bench.disk, tenth, edit, renamed(tenth))))
    time_rename(bench, "1,000,000 notes", bench.disk, Notes(bench.size(1_000_000, 100)))
    bench.ratio("1,000,000 notes", "100,000 notes", at_most=12)
    bench.ratio("1,000,000 notes", "100,000 uncached notes")
    bench.judge("peak memory in MiB", bench.timings["1,000,000 notes"].peak_mib, at_most=1024)


def field_migrations() -> tuple[list[str], tuple[tuple[str, str], ...]]:
    """Twenty operations of the common kinds, and what they do to a note's text."""
    operations = ["{rename: /notes/*/tags, to: keywords}"]
    replaced = [("\ntags:", "\nkeywords:")]
    for old, new in ("summary", "abstract"), ("id", "number"), ("date", "created"), ("author", "owner"):
        operations.append(f"{{rename: /notes/*/{old}, to: {new}}}")
        replaced.append((f"\n{old}:", f"\n{new}:"))
    for at in range(4):
        operations.append(f"{{add: /notes/*/new{at}, value: {at}}}")
        operations.append(f"{{set: /notes/*/new{at}, value: {at + 10}}}")
        operations.append(f"{{rename: /notes/*/new{at}, to: field{at}}}")
    operations += [
        "{rename: /notes/*/owner/team, to: group}",
        "{transform: /notes/*/status, with: upcase}",
        "{remove: /notes/*/draft, where: .draft == false}",
    ]
    added = "".join(f"field{at}: {at + 10}\n" for at in range(4))
    replaced += [("  team:", "  group:"), (": active\n", ": ACTIVE\n"), (": stale\n", ": STALE\n")]
    return operations, (*replaced, ("draft: false\n", added))


def chain(bench: Bench) -> None:
    """a chain of 20 field migrations against one, in 100,000 notes, on disk"""
    notes = Notes(bench.size(100_000, 40))
    operations, replaced = field_migrations()

    def migrate(operations: list[str], after: Notes) -> Job:
        job = change(bench.disk, notes, [*bench.tools.restow, "migrate"], after)
        data.write_migration_set(job.folder, operations)
        return job

    bench.time("1 migration", partial(migrate, operations[:1], renamed(notes)))
    bench.time("20 migrations", partial(migrate, operations, replace(notes, replaced=replaced)))
    bench.ratio("20 migrations", "1 migration", at_most=1.5)


def move(bench: Bench) -> None:
    """move a folder of 1,000 notes in a linked vault of 100,000, on disk"""
    notes = Notes(bench.size(100_000, 40), is_linked=True, per_folder=bench.size(1000, 10))
    command, moved = [*bench.tools.restow, "mv", "f0000", "archive"], replace(notes, first_folder="archive")
    bench.time("mv", partial(change, bench.disk, notes, command, moved))
    time_rename(bench, "edit of every note", bench.disk, notes)
    bench.ratio("mv", "edit of every note", at_most=1)


def document(bench: Bench) -> None:
    """100,000 edits in one document of 100 MB against 10,000 in one of 10 MB, on tmpfs"""

    def edit(extension: str, entries: int) -> Job:
        path = data.folder_in(bench.tmpfs) / f"all.{extension}"
        with path.open("wb") as file:
            file.writelines(data.document(extension, entries, "tags"))

        def check(_: Path) -> None:
            with path.open("rb") as file:
                is_same = all(file.read(len(part)) == part for part in data.document(extension, entries, "keywords"))
                require(is_same and not file.read(1), f"{path.name} does not hold the entries with the key renamed")

        return Job(path.parent, [*bench.tools.restow, "edit", path.name, "--rename", "items/*/tags=keywords"], check)

    for extension in "json", "yaml", "toml":
        bench.time(f"10 MB of {extension}", partial(edit, extension, bench.size(10_000, 10)), runs=3)
        bench.time(f"100 MB of {extension}", partial(edit, extension, bench.size(100_000, 100)))
        bench.ratio(f"100 MB of {extension}", f"10 MB of {extension}", at_most=12)


ROWS: dict[str, Callable[[Bench], None]] = {
    row.__name__.replace("_", "-"): row
    for row in (disk, tmpfs, small, one, few, jsonl, jsonl_4gb, undo, chain, move, document, million)
}

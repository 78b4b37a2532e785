"""Renames `tags` to `keywords` in the front matter of the files given."""

import sys
from pathlib import Path

import frontmatter

for path in map(Path, sys.argv[1:]):
    note = frontmatter.loads(path.read_text(encoding="utf-8"))
    note["keywords"] = note.metadata.pop("tags")
    path.write_text(frontmatter.dumps(note, sort_keys=False) + "\n", encoding="utf-8")

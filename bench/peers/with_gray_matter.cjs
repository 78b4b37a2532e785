// Renames `tags` to `keywords` in the front matter of the files given.
const fs = require("node:fs");
const matter = require("gray-matter");

for (const path of process.argv.slice(2)) {
  // Passing options turns off gray-matter's cache, which would keep every file in memory.
  const note = matter(fs.readFileSync(path, "utf8"), {});
  const { tags, ...rest } = note.data;
  fs.writeFileSync(path, matter.stringify({ content: note.content }, { ...rest, keywords: tags }));
}

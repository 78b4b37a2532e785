from: 2
to: 3
description: notes are named by an id
# The ids, the file names and the links between notes follow from the schema.
operations: []

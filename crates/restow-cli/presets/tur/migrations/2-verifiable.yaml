from: 1
to: 2
description: every memory is Markdown with an id that Tur 0.15.1 verifies

# New ids, titles, file names and links follow from the schema, and need no operation.
preserve:
  - /memories/*/$body
  - /memories/*/tags
  - /memories/*/timestamp
  - /yaml-memories/*/tags
  - /yaml-memories/*/timestamp
  - /concepts/*/$body

operations:
  # A YAML memory gets the keys of a Markdown one, in Tur's order.
  - rename: /yaml-memories/*/type
    to: memory_type
    after: scope
  - add: /yaml-memories/*/type
    value: L1 Memory
    before: id
  - add: /yaml-memories/*/description
    compute: description
    after: type
  - rename: /yaml-memories/*/id
    to: hash
    after: memory_type
  - transform: /yaml-memories/*/memory_type
    with: ascii_upcase
  - transform: /yaml-memories/*/scope
    with: ascii_upcase
  - remove: /yaml-memories/*/links
    where: .links == []
  - remove: /yaml-memories/*/source_session
    where: .source_session == null
  - add: /yaml-memories/*/status
    value: active
    if-exists: keep

  # Then its text becomes the body, in the folder that 0.6 and later have for its state.
  - rename: /yaml-memories/*/content
    to: $body
  - transform: /yaml-memories/*/$body
    with: '"\n\(.)\n"'
  - set: /yaml-memories/*/$file
    compute: markdown_file
  - set: /memories/*/$file
    where: $file != markdown_file
    compute: markdown_file

  # The two links of a supersession are a cycle, which no ids can satisfy. One of them leaves the hashed fields.
  - set: /memories/*/superseded_by
    where: .status == "superseded" and successors != null
    compute: successors
  - remove: /memories/*/links/*
    where: $record.status == "superseded" and is_superseded_by
  - remove: /memories/*/links
    where: .links == []

  # The networkx library renamed this key in 3.6, and Tur silently loads no graph from the old one.
  - rename: /graphs/*/links
    to: edges
    where: has("edges") | not

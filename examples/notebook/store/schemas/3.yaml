collections:
  notes:
    files: "*.md"
    shape: { required: [title] }
    key: /id
    derive:
      # `note_id` is the program's own function, so a migrated note and a new one cannot disagree.
      - { field: /id, compute: .title | note_id, before: title }
    filename: .id + ".md"

collections:
  notes:
    files: "**/*.md"
    shape:
      required: [title]
      properties:
        title: { type: string }
    references:
      - { at: /companions/*, to: notes }

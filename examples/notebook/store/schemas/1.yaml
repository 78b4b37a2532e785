collections:
  notes:
    files: "*.md"
    shape: { required: [title] }

- id: restow-lint
  name: restow lint
  description: Checks the migration set, and replays its fixtures.
  entry: restow lint
  language: python
  pass_filenames: false
  files: (^|/)(restow\.yaml$|schemas/|migrations/|fixtures/)
- id: restow-verify
  name: restow verify
  description: Checks every record against its schema.
  entry: restow verify
  language: python
  pass_filenames: false
  always_run: true

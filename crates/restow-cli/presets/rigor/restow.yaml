# RIGOR process specifications, version 0.1 of the language: one state machine in each file.
# Each has a version of its own, so this set has a schema and no migrations. It serves `apply` and `diff`.
stores:
  specifications:
    path: .
    assume-version: 1

# A ledger whose entries are named by their content. docs/signed-stores.md takes it through its four versions.
stores:
  ledger:
    path: ledger
    assume-version: 1

stores:
  main: { assume-version: 1 }

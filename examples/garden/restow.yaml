stores:
  garden:
    path: notes
    assume-version: 1

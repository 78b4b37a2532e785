# The program gives the path. Its first release wrote no marker.
stores:
  main: { assume-version: 1 }

# A migration set and a marker as the first release wrote and read them. Never change these files.
stores:
  main: { path: "${RESTOW_UNSET:-store}", assume-version: 1, swap: files, locks: ["*.lock"], mixed: false }
read-from: 1

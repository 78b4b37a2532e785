# The memory banks of Tur, from any release to what 0.15.1 verifies.
#
# A bank is two folders, and links cross between them. No release of Tur records a version or converts a file, and
# some of its commands leave a memory that it then calls tampered with. So both stores are `mixed`: each file is
# dated by itself, and every `migrate` looks at all of them.
stores:
  global:
    path: ${TUR_HOME:-${TUR_DATA_DIR:-~/.tur}}
    mixed: true
    locks: personas/*/.locks/*.lock
  local:
    path: ${TUR_PROJECT_DIR:-.}/.tur
    mixed: true
    locks: personas/*/.locks/*.lock

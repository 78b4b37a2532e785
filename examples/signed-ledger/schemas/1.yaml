# An entry's id is the digest of its content, which holds the id of the entry before it.
collections:
  entries:
    files: entries/*.json
    key: /id
    references:
      - { at: /entry/previous, to: entries }
    derive:
      - { field: /id, compute: '"sha256:" + (.entry | jcs | sha256)', before: entry }
    filename: .id[7:23] + ".json"
    merge: { same: .entry, first: .recordedAt }

# An amount has a currency.
collections:
  entries:
    files: entries/*.json
    key: /id
    references:
      - { at: /entry/previous, to: entries }
    derive:
      - { field: /id, compute: '"blake3:" + (.entry | jcs | blake3)', before: entry }
      - field: /signature
        where: has("signer")
        sign: { algorithm: ed25519, signer: .signer, message: "{id, recordedAt} | jcs" }
        without-key: { remove: [/signer, /signature] }
    filename: .id[7:23] + ".json"
    merge: { same: .entry, first: .recordedAt }
    retired: { keys: [cents] }

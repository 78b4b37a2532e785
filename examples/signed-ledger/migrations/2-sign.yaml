from: 1
to: 2
description: entries are signed
operations:
  - add: /entries/*/signer
    compute: .entry.author
  - transform: /entries/*/signer
    map:
      bank: did:key:z6MkiaMbhXHNA4eJVCCj8dbzKzTgYDKf6crKgHVHid1F1WCT
      shop: did:key:z6MktwupdmLXVVqTzCw4i46r4uGyosGXRnR3XjN4Zq7oMMsw

from: 1
to: 2
description: tags become keywords
operations:
  - rename: /notes/*/tags
    to: keywords

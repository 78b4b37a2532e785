from: 1
to: 2
description: every short form
functions: own.jq
preserve: [/notes/*/$body]
operations:
  - { rename: /notes/*/tags, to: keywords, if-exists: merge }
  - { add: /notes/*/day, compute: '"2026-01-02"', as: date, after: id, where: .id != "x" }
  - { set: /notes/*/size, value: { n: 1.50, list: [null, true, "é"] }, before: id }
  - { transform: /notes/*/title, with: shout, may-remove: [gone], through-aliases: true }
  - { transform: /notes/*/keywords/*, map: { sea: ocean } }
  - { remove: /notes/*/draft }

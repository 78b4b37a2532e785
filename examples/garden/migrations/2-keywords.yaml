from: 1
to: 2
description: tags become keywords, and the runner bean gets its full name
operations:
  - rename: /notes/*/tags
    to: keywords
  - remove: /notes/*/draft
    where: .draft == false
  - rename: /notes/plants~1bean
    to: plants~1runner-bean

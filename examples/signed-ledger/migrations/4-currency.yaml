from: 3
to: 4
description: an amount has a currency
operations:
  - rename: /entries/*/entry/cents
    to: amount/minorUnits
  - add: /entries/*/entry/amount/currency
    value: EUR
preserve:
  - /entries/*/recordedAt
  - /entries/*/importedFrom

# Ids, keys, file names and signatures follow from schemas/2.yaml. Only the reshaping is written here.
from: 1
to: 2
description: event types became codes, and the subject in each envelope became a digest
operations:
  - set: /events/*/eventType
    compute: code
  # A response named its revision only in the envelope.
  - add: /events/*/payload/revisionId
    where: is("t:06")
    compute: .target.subject.review.revisionId
    if-exists: keep
  - remove: /events/*/target/subject
  - remove: /state/*
preserve:
  - /events/*/writer
  - /events/*/occurredAt
  - /events/*/assertionMode
  - /events/*/sourceRef
  - /events/*/ingest

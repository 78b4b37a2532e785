# The envelope, which the break left alone. Only the inside of `target` and the spelling of `eventType` changed.
type: object
required: [schema, version, eventId, eventType, idempotencyKey, target, writer, occurredAt, payloadHash, payload]
properties:
  schema: { const: shore.event }
  version: { const: 1 }
  eventType: { type: string }
  target: { type: object, required: [journalId] }
  writer: { type: object, required: [actorId] }
  occurredAt: { type: string }
  assertionMode: { enum: [advisory, operative] }
  signature: { $ref: "#/$defs/signature" }
  payload:
    type: object
    properties:
      attestation: { $ref: "#/$defs/signature" }
$defs:
  signature:
    type: object
    required: [alg, sigVersion]
    properties:
      alg: { const: ed25519 }
      sigVersion: { const: 1 }

type: object
required: [id, timestamp, type, scope, content]
properties:
  id: { type: string }
  timestamp: { type: string }
  type: { enum: [fact, preference, event, axiom, insight] }
  scope: { enum: [universal, user, persona, incarnation] }
  content: { type: string }

type: object
required: [hash, timestamp, memory_type, scope]
properties:
  hash: { type: string }
  timestamp: { type: string }
  memory_type: { type: string }
  scope: { type: string }
  tags: { type: array, items: { type: string } }
  links:
    type: [array, "null"]
    items:
      type: object
      required: [uri]
      properties:
        uri: { type: string }
        relation: { type: [string, "null"] }
  confidence: { type: number, minimum: 0, maximum: 1 }
  superseded_by: { type: array, items: { type: string } }

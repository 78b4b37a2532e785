functions: shared.jq
collections:
  notes:
    files: ["*.md", "!README.md"]
    stores: main
    yaml: "1.2"
    front-matter: yaml
    key: /id
    stamp: /v
    shape: { required: [id] }
    references:
      - { at: /see/*, to: notes, template: "note:{}", dangling: keep }
    rules:
      - { assert: .id | is_name, message: an id is a name }

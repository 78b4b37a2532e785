# Whatever a release of Tur has written or edited. Each id is checked, so that only a genuine memory gets a new one.
functions: tur.jq
collections:
  # From 0.6.
  memories:
    files:
      - personas/*/memories/{active,archive,subsumed}/*.md
      - personas/*/subsumed/*.md
      - "!**/{*.tmp.*,.tmp_*}"
    yaml: pyyaml
    links: false
    key: /hash
    scope: persona
    shape: shapes/memory.yaml
    references:
      - at: /links/*/uri
        where: is_superseded_by | not
        to: [memories, yaml-memories]
        template: tur://memory/{}
        dangling: keep
      - at: /links/*/uri
        where: is_superseded_by
        to: [memories, yaml-memories]
        template: tur://memory/{}
        dangling: keep
        hashed: false
      - { at: /superseded_by, to: memories, template: "tur://memory/{}", dangling: keep, hashed: false }
    derive:
      - field: /hash
        where: .redacted | not
        compute: current_id
        accept: former_id
    rules:
      - assert: .hash as $id | $file | endswith("_\($id).md")
        message: the file's name does not end in the memory's id

  # Up to 0.5. The ids of 0.1 are random, so nothing can be checked of them.
  yaml-memories:
    files:
      - personas/*/memories/*.yaml
      - personas/*/memories/{active,archive,subsumed}/*.yaml
      - personas/*/subsumed/*.yaml
      - "!**/{*.tmp.*,.tmp_*}"
    yaml: pyyaml
    links: false
    key: /id
    scope: persona
    shape: shapes/yaml-memory.yaml
    references:
      - { at: /links/*/uri, to: [memories, yaml-memories], template: "tur://memory/{}", dangling: keep }
    derive:
      - field: /id
        where: .id | is_uuid | not
        compute: .content as $text | .memory_type = .type | parts($text)[:7] | digest
    rules:
      - assert: .id as $id | $file | endswith("_\($id).yaml")
        message: the file's name does not end in the memory's id

  concepts:
    files: ["personas/*/concepts/{active,archive}/*.md", "!**/{*.tmp.*,.tmp_*}"]
    yaml: pyyaml
    links: false
    scope: persona
    references:
      - { at: /sources, to: [memories, yaml-memories], dangling: keep }

  graphs:
    files: personas/*/knowledge_graph.yaml
    yaml: pyyaml
    links: false
    scope: persona
    references:
      - { at: /nodes/*/sources, to: [memories, yaml-memories], dangling: keep }

# What Tur 0.15.1 verifies and loads.
functions: tur.jq
collections:
  memories:
    files: ["personas/*/memories/{active,archive,subsumed}/*.md", "!**/{*.tmp.*,.tmp_*}"]
    yaml: pyyaml
    # Tur ends the front matter at the next three hyphens, wherever they stand.
    escape: "---"
    # It gives no meaning to Markdown links in a text, and the text is hashed.
    links: false
    key: /hash
    # Cloning a persona copies its memories with their ids.
    scope: persona
    shape: shapes/memory.yaml
    # A target may be in another workspace, so a link that leads nowhere is kept.
    references:
      - { at: /links/*/uri, to: memories, template: "tur://memory/{}", dangling: keep }
      - { at: /superseded_by, to: memories, template: "tur://memory/{}", dangling: keep, hashed: false }
    derive:
      # Nothing is left of what a redacted memory's id covered, so it keeps that id.
      - { field: /hash, where: .redacted | not, compute: current_id }
      - { field: /title, compute: '"Memory " + .hash[:8]', after: type }
      - { field: /description, compute: .description | without_fences }
      - { field: /superseded_by, where: .status == "superseded", compute: successors }
    filename: file_name
    # Tur saves an edited memory as Markdown in the store of its scope. If it was YAML or in the other store, the
    # original stays behind, and the edited copy is the later state.
    merge:
      same: '[(.timestamp | isoformat), (.memory_type | ascii_downcase), .tags // []]'
      first: '[(.redacted | not), .status != "superseded", -(.superseded_by | length), .embedding_vector == null]'

  concepts:
    files: ["personas/*/concepts/{active,archive}/*.md", "!**/{*.tmp.*,.tmp_*}"]
    yaml: pyyaml
    escape: "---"
    links: false
    scope: persona
    references:
      - { at: /sources, to: memories, dangling: keep, hashed: false }
    derive:
      - { field: /description, compute: .description | without_fences }

  graphs:
    files: personas/*/knowledge_graph.yaml
    yaml: pyyaml
    links: false
    scope: persona
    detect: has("edges") or (has("links") | not)
    references:
      - { at: /nodes/*/sources, to: memories, dangling: keep }

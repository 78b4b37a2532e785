functions: rigor.jq
collections:
  processes:
    files: "**/*.{yaml,yml}"
    key: /process
    stamp: /spec_version

    shape:
      type: object
      required: [rigor_spec_version, spec_version, process, context, events, initial_state, states]
      additionalProperties: false
      properties:
        rigor_spec_version: { type: [string, number] }
        spec_version: { type: string, pattern: '^\d+\.\d+\.\d+([-+].+)?$' }
        process: { type: string, minLength: 1 }
        context: { $ref: "#/$defs/fields" }
        events:
          type: [object, "null"]
          additionalProperties:
            type: [object, "null"]
            properties:
              payload: { $ref: "#/$defs/fields" }
        initial_state: { type: string }
        states:
          type: object
          additionalProperties:
            type: object
            properties:
              terminal: { type: boolean }
              emit_command: { type: string }
              on:
                type: [object, "null"]
                additionalProperties:
                  type: object
                  required: [to]
                  properties:
                    to: { type: string }
                    update_context: { type: [object, "null"] }
      $defs:
        fields:
          type: [object, "null"]
          additionalProperties: { type: string }

    references:
      - { at: /initial_state, to: ./states }
      - { at: /states/*/on/*/to, to: ./states }
      - { at: /states/*/on/*, by: key, to: ./events }
      - { at: /states/*/on/*/update_context/*, by: key, to: ./context }
      - at: /states/*/on/*/update_context/*
        where: type == "string" and test("^(context|event\\.payload)\\.")
        pattern: '\bcontext\.(\w+)'
        to: ./context

    rules:
      - at: /rigor_spec_version
        assert: tostring | test("^0\\.\\d+$")
        message: only version 0 of the language is known, written as "0.MINOR"
      - { at: /context/*, assert: is_type, message: &type "`{}` must be uuid, string, integer, boolean, datetime, object or array<T>, with ? if it is optional" }
      - { at: /events/*/payload/*, assert: is_type, message: *type }
      - at: /states/*
        assert: field("terminal") != true or (field("on") | isempty(members))
        message: the terminal state `{}` has transitions
      - at: /states/*
        assert: '[field("emit_command"), field("invoke"), field("terminal") | select(.)] | length <= 1'
        message: the state `{}` has more than one of emit_command, invoke and terminal
      - at: /states/*/on
        offenders: misfits($record)
        message: the update of {} does not fit the field's type
      - at: /states
        assert: $record | terminals != []
        message: no state is terminal
      - at: /states
        offenders: $record | .initial_state as $start | states_outside(steps | reachable([$start | values]))
        message: the state `{}` cannot be reached from the initial one
      - at: /states
        offenders: $record | terminals as $ends | if $ends == [] then [] else states_outside(steps | map(reverse) | reachable($ends)) end
        message: no terminal state can be reached from `{}`

    bumps:
      # A field: of the context, or of an event's payload.
      - { at: /context/*, changes: [added, removed], where: .old // .new | is_optional | not, bump: major }
      - { at: /events/*/payload/*, changes: [added, removed], where: .old // .new | is_optional | not, bump: major }
      - { at: /context/*, changes: [added], bump: minor }
      - { at: /events/*/payload/*, changes: [added], bump: minor }
      - { at: /context/*, changes: [changed], where: '"\(.old)?" != .new', bump: major }
      - { at: /events/*/payload/*, changes: [changed], where: '"\(.old)?" != .new', bump: major }
      # All the fields of one at once.
      - { at: /context, where: 'any(.old, .new; has_required_field)', bump: major }
      - { at: /events/*/payload, where: 'any(.old, .new; has_required_field)', bump: major }
      - { at: /events/*/payload, where: '.new | isempty(members) | not', bump: minor }
      - { at: /events/*, changes: [retyped], where: .old | field("payload") | has_required_field, bump: major }
      # States, events and transitions.
      - { at: /events, changes: [retyped], where: ".old != {}", bump: major }
      - { at: /events/*, changes: [added], bump: minor }
      - { at: /events/*, changes: [removed], bump: major }
      - { at: /states/*, changes: [added], bump: minor }
      - { at: /states/*, bump: major }
      - { at: /states/*/on, where: '.old | isempty(members) | not', bump: major }
      - { at: /states/*/on, where: '.new | isempty(members) | not', bump: minor }
      - { at: /states/*/on/*, changes: [added], bump: minor }
      - { at: /states/*/on/*/**, bump: major }
      - { at: /initial_state, bump: major }
      - { at: /process, bump: major }
      - { at: /states, changes: [removed, retyped], bump: major }
      - { at: /events, changes: [removed], bump: major }
      - { at: /*/**, bump: patch }

# Pointbreak 0.10.0: the type is a code, and the envelope holds a digest of the event's subject.
functions: pointbreak.jq
collections:
  events:
    files: events/*.json
    key: /eventId
    shape: event.shape.yaml
    detect: is_old | not
    references:
      # Someone may have pasted an id from another store, and that stays as it is.
      - { at: /payload/supersedesObservationIds, to: /events/*/payload/observationId, dangling: keep }
      - { at: /payload/respondsToObservationIds, to: /events/*/payload/observationId, dangling: keep }
      - { at: /payload/relatedObservationIds, to: /events/*/payload/observationId, dangling: keep }
      - { at: /payload/target/observationId, to: /events/*/payload/observationId, dangling: keep }
      - { at: /payload/replacesAssessmentIds, to: /events/*/payload/assessmentId, dangling: keep }
      - { at: /payload/target/assessmentId, to: /events/*/payload/assessmentId, dangling: keep }
      - { at: /payload/relatedInputRequestIds, to: /events/*/payload/inputRequestId, dangling: keep }
      - { at: /payload/target/inputRequestId, to: /events/*/payload/inputRequestId, dangling: keep }
      - { at: /payload/inputRequestId, where: 'is("t:06")', to: /events/*/payload/inputRequestId, dangling: keep }
      - { at: /payload/targetEventId, where: 'is("t:15")', to: events }
      # An artifact may be missing only if a t:16 says that it was removed on purpose.
      - at: /payload/workObject/objectArtifactContentHash
        to: objects
        dangling: &removed { removed-by: /events/*/payload/contentHash }
      - at: /payload/bodyContentHash
        where: .payload.bodyArtifactPath
        to: notes
        template: "sha256:{}"
        dangling: *removed
      - at: /payload/summaryContentHash
        where: .payload.summaryArtifactPath
        to: notes
        template: "sha256:{}"
        dangling: *removed
      - at: /payload/reasonContentHash
        where: .payload.reasonArtifactPath
        to: notes
        template: "sha256:{}"
        dangling: *removed
    rules:
      - assert: is_known or is_newer
        message: the migration cannot take an event of this type across the break
      - assert: (is_known | not) or is_about_a_review
        message: the migration cannot take an event about a task, or about another event, across the break
      - assert: (is("t:02") | not) or binds_its_object
        message: the object artifact that the event binds is of another revision
      - assert: (is("t:15") | not) or .signature == null
        message: a co-signature has no signature of its own
      - assert: is("t:16") or .payload.contentHash == null
        message: only a removal has a `contentHash`
    derive:
      # Texts, inline or in a note.
      - { field: /payload/bodyContentHash, where: .payload.body and is_known, compute: .payload.body | text_hash }
      - field: /payload/bodyArtifactPath
        where: $value
        compute: .payload.bodyContentHash | note_path
      - { field: /payload/summaryContentHash, where: .payload.summary and is_known, compute: .payload.summary | text_hash }
      - field: /payload/summaryArtifactPath
        where: $value
        compute: .payload.summaryContentHash | note_path
      - { field: /payload/reasonContentHash, where: .payload.reason and is_known, compute: .payload.reason | text_hash }
      - field: /payload/reasonArtifactPath
        where: $value
        compute: .payload.reasonContentHash | note_path
      # Ids that the break leaves alone.
      - { field: /payload/workObject/revision/id, where: .payload.workObject.revision.gitProvenance, compute: revision_id }
      - field: /payload/engagementId
        where: is("t:02") and .payload.workObject.revision and (.payload.workObject.supersedes | length == 0)
        compute: engagement_id
      - field: /payload/refAssociationId
        where: is("t:08")
        compute: link_id("assoc-ref:"; {refName, headOid})
      - field: /payload/refWithdrawalId
        where: is("t:09")
        compute: link_id("withdraw-ref:"; {refAssociationId})
      - field: /payload/commitAssociationId
        where: is("t:10")
        compute: link_id("assoc-commit:"; .commit | {commitOid})
      - field: /payload/commitWithdrawalId
        where: is("t:11")
        compute: link_id("withdraw-commit:"; {commitAssociationId})
      # Lists of ids are written sorted and without repeats. One that is stored otherwise is no damage.
      - { field: /payload/supersedesObservationIds, where: $value, compute: $value | unique, accept: $value }
      - { field: /payload/respondsToObservationIds, where: $value, compute: $value | unique, accept: $value }
      - { field: /payload/relatedObservationIds, where: $value, compute: $value | unique, accept: $value }
      - { field: /payload/replacesAssessmentIds, where: $value, compute: $value | unique, accept: $value }
      - { field: /payload/relatedInputRequestIds, where: $value, compute: $value | unique, accept: $value }
      # Ids that digest the subject's id.
      - { field: /target/subjectId, where: is_known, compute: subject_id, after: journalId }
      - { field: /payload/observationId, where: 'is("t:03")', compute: observation_id(new_place) }
      - { field: /payload/assessmentId, where: 'is("t:04")', compute: assessment_id(new_place) }
      - { field: /payload/inputRequestId, where: 'is("t:05")', compute: input_request_id(new_place) }
      - { field: /payload/inputRequestResponseId, where: 'is("t:06")', compute: response_id }
      - { field: /payload/validationCheckId, where: 'is("t:12")', compute: validation_id(new_place) }
      # A t:15 co-signs another event, and its key holds the attestation.
      - { field: /payload/targetEventRecordHash, where: 'is("t:15")', compute: cosigned | record_hash }
      - field: /payload/attestation/sig
        where: is("t:15")
        sign: { algorithm: ed25519, signer: .payload.attestingSigner, message: cosigned_message }
        without-key: drop
      # The envelope.
      - { field: /idempotencyKey, where: is_known, compute: 'code + ":" + key_rest(.target.subjectId)' }
      - { field: /eventId, compute: '"evt:" + (.idempotencyKey | text_hash)' }
      - { field: /payloadHash, compute: .payload | value_hash }
      - field: /signature/sig
        where: has("signature")
        sign: { algorithm: ed25519, signer: signer, message: message(signer) }
        without-key: { remove: [/signer, /signature] }
    filename: (.eventId | hex_digits) + ".json"
    # Both programs may have recorded one fact. Times compare as text, so that an event of 0.10.0 outlives an old one
    # and its co-signatures stay valid.
    merge: { same: .payloadHash, first: .occurredAt }
    retired:
      keys: [subject]
      values:
        - review_initialized
        - work_object_proposed
        - review_observation_recorded
        - review_assessment_recorded
        - input_request_opened
        - input_request_responded
        - review_note_imported
        - revision_ref_associated
        - revision_ref_withdrawn
        - revision_commit_associated
        - revision_commit_withdrawn
        - validation_check_recorded
        - task_checkpoint_captured
        - task_observation_recorded
        - event_signature_recorded
        - artifact_removed
    free-text:
      - /payload/title
      - /payload/body
      - /payload/summary
      - /payload/reason
      - /payload/tags
      - /payload/confidence
      - /payload/checkName
      - /payload/command
      - /payload/sourceFingerprint
      - /payload/refName
      - /payload/target/filePath
      - /payload/workObject/summary
      - /payload/workObject/revision/gitProvenance
      - /target/trackId
      - /writer
      - /sourceRef

  objects:
    files: artifacts/objects/*.json
    key: /contentHash
    derive:
      - { field: /snapshot/object_id, compute: object_id }
      - { field: /contentHash, compute: '{schema, version, snapshot} | value_hash' }
    filename: (.contentHash | hex_digits) + ".json"

  notes:
    files: artifacts/notes/*.json
    filename: (.body | sha256) + ".json"

  # A cache of counts, which every write of the program rebuilds.
  state:
    files: state.json

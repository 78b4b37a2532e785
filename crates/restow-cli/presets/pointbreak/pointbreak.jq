# The recipes of both versions. Unless a comment says otherwise, `.` is an event.

## Digests

def text_hash: "sha256:" + sha256;
def value_hash: sorted_json | text_hash;
def hex_digits: .[-64:];

## Event types

def codes: {
  work_object_proposed: "t:02",
  review_observation_recorded: "t:03",
  review_assessment_recorded: "t:04",
  input_request_opened: "t:05",
  input_request_responded: "t:06",
  revision_ref_associated: "t:08",
  revision_ref_withdrawn: "t:09",
  revision_commit_associated: "t:10",
  revision_commit_withdrawn: "t:11",
  validation_check_recorded: "t:12",
  event_signature_recorded: "t:15",
  artifact_removed: "t:16"
};
def code: .eventType | if startswith("t:") then . else codes[.] // . end;
def type_name: code as $code | first(codes | to_entries[] | select(.value == $code) | .key);
def is($wanted): code == $wanted;
def is_known: code | IN("t:02", "t:03", "t:04", "t:05", "t:06", "t:08", "t:09", "t:10", "t:11", "t:12", "t:15", "t:16");
# The break does not concern these types. Only their envelope is checked.
def is_newer: .eventType | test("^t:[0-9]{2}$") and . >= "t:17";
def is_old: .target | has("subject");
def mode: .assertionMode // "advisory";

## Subjects

# Null for an event about the journal.
def review_target:
  code as $code
  | if $code == "t:02" then {kind: "revision", revisionId: .payload.workObject.revision.id}
    elif $code == "t:06" then {
      kind: "input_request",
      revisionId: (.payload.revisionId // .target.subject.review.revisionId),
      inputRequestId: .payload.inputRequestId
    }
    elif $code == "t:15" or $code == "t:16" then null
    else .payload.target end;

def is_about_a_review:
  (.target.subject | type != "object" or has("review"))
  and (is("t:15") or is("t:16")
    or (review_target.kind | IN("revision", "file", "range", "observation", "input_request", "assessment")))
  and (.payload.workObject.kind | IN(null, "revision"));

def subject: review_target | if . then {review: .} else "journal" end;
def subject_id: review_target | if . then "subject:" + (del(.kind) | value_hash) end;

## Content ids that the break changes. `place` is old_place or new_place.

def old_place: {trackId: .target.trackId, revisionId: .payload.target.revisionId, target: .payload.target};
def new_place: {trackId: .target.trackId, subjectId: .target.subjectId};

def sorted: . // [] | sort;
def present: with_entries(select(.value != null));
def content_id($prefix; $context; material):
  $prefix + ({writerActorId: .writer.actorId} + $context + (.payload | material) | value_hash);

def observation_id(place): content_id("obs:"; place;
  {title, bodyContentHash, confidence}
  + ({tags, supersedesObservationIds} | map_values(sorted))
  + ({bodyContentType} | present)
  + ({respondsToObservationIds} | present | map_values(sorted)));

def assessment_id(place): content_id("assess:"; place;
  {assessment, summaryContentHash}
  + ({replacesAssessmentIds, relatedObservationIds, relatedInputRequestIds} | map_values(sorted))
  + ({summaryContentType} | present));

def input_request_id(place): content_id("input-request:"; place + {assertionMode: mode};
  {reasonCode, title, bodyContentHash} + ({bodyContentType} | present));

def response_id: content_id("input-request-response:"; {};
  {inputRequestId, outcome, reasonContentHash} + ({reasonContentType} | present));

def validation_id(place): content_id("validation:"; place;
  {checkName, command, status, exitCode, trigger, sourceFingerprint, summaryContentHash, startedAt, completedAt}
  + ({logArtifactContentHashes} | map_values(sorted))
  + ({summaryContentType} | present));

def own_id:
  .payload[{
    "t:03": "observationId",
    "t:04": "assessmentId",
    "t:05": "inputRequestId",
    "t:06": "inputRequestResponseId",
    "t:12": "validationCheckId"
  }[code]];

## Content ids that stay

def revision_id:
  "rev:" + ({schema: "shore.revision-identity", version: 1} + (.payload.workObject.revision | {objectId, gitProvenance})
    | value_hash);
def engagement_id: "engagement:" + (.payload.workObject.revision.id | text_hash);
def link_id($prefix; material): $prefix + (.payload | {revisionId: .target.revisionId} + material | value_hash);

# `.` is an object artifact.
def object_id:
  .snapshot.files
  | map({path: .new_path, old_path, status, is_binary, is_submodule, is_mode_only, synthetic,
         rows: [.hunks[].rows[] | {kind, text}]})
  | "obj:" + ({schema: "shore.object-identity", version: 1, files: sort_by(.path, .old_path)} | value_hash);

## Artifacts

# `.` is the hash of a text.
def note_path: "artifacts/notes/" + hex_digits + ".json";

# An object whose content was removed on purpose is null.
def binds_its_object:
  .payload.workObject as $work
  | follow($work.objectArtifactContentHash)
  | . == null or .snapshot.object_id == $work.revision.objectId;

## Idempotency keys

def tail_prefix:
  if is("t:06") then .payload.inputRequestId else .payload.target.revisionId + ":" + .target.trackId end + ":";

# The event's own content id, unless the caller chose a key. That text is stored nowhere else.
def tail:
  own_id as $id
  | $old
  | if .idempotencyKey == null then $id
    else
      . as $event
      | .idempotencyKey
      | ltrimstr(if startswith("t:") then $event | code else $event | type_name end + ":" + ($event | tail_prefix))
      | if . == ($event | own_id) then $id end
    end;

# What follows the type. `revision` is how a proposal names its revision.
def key_rest(revision):
  code as $code
  | .payload as $payload
  | if $code == "t:02" then revision
    elif $code == "t:08" then "\($payload.target.revisionId):\($payload.refName)@\($payload.headOid)"
    elif $code == "t:09" then $payload.refAssociationId
    elif $code == "t:10" then "\($payload.target.revisionId):\($payload.commit.commitOid)"
    elif $code == "t:11" then $payload.commitAssociationId
    elif $code == "t:15" then "\($payload.targetEventRecordHash):\($payload.attestingSigner):\($payload.attestation.sig)"
    elif $code == "t:16" then $payload.contentHash
    else tail_prefix + tail end;

## Signatures

# An actor that is a did:key signs as itself.
def signer: .signer // .writer.actorId;

def message($signer):
  {schema, version, eventType, eventId, payloadHash, target, actorId: .writer.actorId, signer: $signer, occurredAt,
   assertionMode: mode}
  | sorted_json
  | "DSSEv1 39 application/vnd.shore.event-tbs.v1+json \(utf8bytelength) \(.)";

def record_hash:
  {schema, version, eventId, eventType, idempotencyKey, target, writer, occurredAt, payloadHash, assertionMode: mode,
   payload}
  | value_hash;

def cosigned: follow(.payload.targetEventId) // error("the event that it co-signs is not in the store");
def cosigned_message: .payload.attestingSigner as $signer | cosigned | message($signer);

def members: if type == "object" then to_entries[] else empty end;
def field($name): if type == "object" then .[$name] else null end;

def is_type: type == "string" and (rtrimstr("?") | IN("uuid", "string", "integer", "boolean", "datetime", "object")
  or (startswith("array<") and endswith(">") and (.[6:-1] | is_type)));
def is_optional: type == "string" and endswith("?");
def has_required_field: any(members; .value | is_optional | not);

# Each transition as [state, next state].
def steps: [.states | members | .key as $from | .value | field("on") | members | [$from, (.value | field("to") | values)] | select(length == 2)];
def terminals: [.states | members | select(.value | field("terminal") == true) | .key];
def states_outside($names): ($names | map({key: tostring, value: true}) | from_entries) as $in | [.states | members | .key | select($in[.] | not)];

# Whether this value can be written to a field of some type. $payload holds the fields of the event.
def fits($declared; $payload; $context):
  ($declared | rtrimstr("?")) as $type
  | def is_of_type: type == "string" and rtrimstr("?") == $type;
  if . == null then $declared | is_optional
  elif . == "now" then $type == "datetime"
  elif . == "increment" then $type == "integer"
  elif type == "boolean" then $type == "boolean"
  elif type == "number" then $type == "integer" and . == floor
  elif type == "object" then $type == "object"
  elif type == "array" then ($type | startswith("array<")) and all(.[]; fits($type[6:-1]; $payload; $context))
  elif startswith("event.payload.") then ltrimstr("event.payload.") as $name | $payload | field($name) | is_of_type
  elif startswith("context.") then
    ltrimstr("context.") as $rest
    | if $context | field($rest) then $context[$rest] | is_of_type
      else $type == "integer" and test("^context\\.\\w+(\\s*[-+*/%]\\s*(-?\\d+|(context|event\\.payload)\\.\\w+))+$")
        and all(scan("(context|event\\.payload)\\.(\\w+)"); .[1] as $name
          | if .[0] == "context" then $context else $payload end | field($name) | is_of_type)
      end
  elif $type == "uuid" then test("^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$")
  elif $type == "datetime" then test("^\\d{4}-\\d{2}-\\d{2}")
  else $type == "string"
  end;

# In a state's `on`, the events whose transition has an update that does not fit, each with the field.
def misfits($process):
  [ members | .key as $event | .value | field("update_context") | members | .key as $name
    | ($process | field("context") | field($name)) as $declared
    | select($declared | type == "string")
    | select(.value | fits($declared; $process | field("events") | field($event) | field("payload"); $process.context) | not)
    | "`\($name)` on `\($event)`" ];

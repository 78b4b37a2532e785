# ---- How Python prints values. Tur hashes these forms.

def hex($digits): [range($digits - 1; -1; -1) as $at | (. / pow(16; $at) | floor) % 16 | "0123456789abcdef"[.:. + 1]] | add;

def python_escape:
  {"\t": "\\t", "\n": "\\n", "\r": "\\r", "\\": "\\\\"}[.]
  // (explode[0] | if . < 256 then "\\x" + hex(2) elif . < 65536 then "\\u" + hex(4) else "\\U" + hex(8) end);

def python_string:
  if . == null then "None"
  elif test("^[ -&(-\\[\\]-~]*\\z") then "'\(.)'"
  else
    gsub("(?<c>[\\\\\\p{C}\\p{Z}])"; .c | if . != " " then python_escape end)
    | if contains("'") and (contains("\"") | not) then "\"\(.)\"" else "'\(gsub("'"; "\\'"))'" end
  end;

def python_links:
  map("{'uri': \(.uri | python_string), 'relation': \(.relation | python_string)}") | "[\(join(", "))]";

# For a number from 0 to 1.
def python_float: fabs | if . == floor then "\(.).0" else tostring end;

# Six digits of fraction or none, and a zone as +HH:MM.
def isoformat:
  if test("^[0-9-]{10}T[0-9:]{8}(\\.[0-9]{6})?$") and (endswith(".000000") | not) then .
  else
    (capture("^(?<day>.{10})[Tt ](?<time>[0-9:]{8})(\\.(?<fraction>[0-9]+))?(?<zone>Z|[+-][0-9]{2}:[0-9]{2})?$")
      // error("`\(.)` is no timestamp"))
    | (.fraction + "000000")[:6] as $fraction
    | "\(.day)T\(.time)\(if $fraction == "000000" then "" else ".\($fraction)" end)"
      + if .zone == "Z" then "+00:00" else .zone end
  end;

# ---- What Tur makes of a text when it reads it.

def with_line_feeds: gsub("\r\n?"; "\n");

def trimmed:
  trim | if test("[\r\u001c-\u001f]") then with_line_feeds | gsub("\\A[\\s\u001c-\u001f]+|[\\s\u001c-\u001f]+\\z"; "") end;

# In bits a character.
def entropy: length as $all | explode | group_by(.) | map(length / $all | -. * log2) | add;

def secret_patterns:
  "(?i)(?:api_key|access_token|secret_key|private_key|password|auth_token|client_secret)\\s*[:=]\\s*[\"']?[\\w.-]{16,}[\"']?",
  "(?i)(?:apikey|accesstoken|secretkey|privatekey|authtoken|clientsecret)\\s*[:=]\\s*[\"']?[\\w.-]{16,}[\"']?",
  "\\bghp_[0-9a-zA-Z]{36}\\b",
  "\\bgho_[0-9a-zA-Z]{36}\\b",
  "\\bgithub_pat_\\w{82}\\b",
  "\\bsk-[a-zA-Z0-9]{48}\\b",
  "\\bsk-proj-[\\w-]{48,}\\b",
  "\\bAIza[0-9A-Za-z_-]{30,40}\\b",
  "\\bAKIA[0-9A-Z]{16}\\b",
  "\\bxox[baprs]-[0-9a-zA-Z]{10,48}\\b",
  "(?i)\\bbearer\\s+[\\w.-]{20,}\\b",
  "-----BEGIN [A-Z ]+ PRIVATE KEY-----[\\s\\S]*?-----END [A-Z ]+ PRIVATE KEY-----",
  "-----BEGIN [A-Z ]+ PRIVATE KEY-----";

# From 0.12, Tur masks what looks like a credential before it hashes. The first test only saves time.
def masked:
  if test("[^\\x00-*,:-<>-@\\[-^`{-~]{15}|-----BEGIN") then
    reduce secret_patterns as $pattern (.; gsub($pattern; "[REDACTED: SECRET PATTERN]"))
    | reduce (scan("[A-Za-z0-9_+/=-]{20,}") | select(entropy >= 4.5)) as $token (
        .; split($token) | join("[REDACTED: HIGH-ENTROPY TOKEN]"))
  end;

# ---- Ids.

def is_uuid: type == "string" and test("^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$");

# What is hashed. Releases from 0.2 take the first 7 parts, those from 0.7 take 11, and those from 0.13 take all.
def parts($text): [
  (.timestamp | isoformat), (.memory_type | ascii_downcase), (.scope | ascii_downcase), (.tags // [] | sort | join(",")),
  $text, (.links | if . then sort_by(.uri) | python_links else "[]" end), .source_session,
  .core_type, .derived_principle, .ethical_covenant, if has("status") then .status else "active" end,
  (.confidence | if . then python_float else "1.0" end), (.provenance | if . then [.git_sha, .context_ref] | join("|") end)
];

def digest: join("|") | sha256;

def current_id: parts($body | trimmed | masked) | digest;

# ---- Ids that a genuine Markdown memory may have instead.

def names_memory: .uri | startswith("tur://memory/");
def is_superseded_by: .relation == "superseded_by" and names_memory;

# The memory as it may have been before Tur approved or superseded it, or made it supersede another: all keep the id.
def before_edits:
  def appended: .links[-1] | . and (is_superseded_by or (.relation == "supersedes" and names_memory));
  recurse(select(appended) | .links |= .[:-1])
  | .,
    (select((.memory_type | ascii_downcase) == "core" and .status == "active") | .status = "pending_approval"),
    (select(.status == "superseded" and any($record.links[(.links | length):][]?; is_superseded_by))
      | .status = ("active", "pending_approval", "falsified"));

# An id covers the text as it was given, and Tur reads it differently. An edit saves it as read, without the white space
# that was around it, so the usual kinds of that are tried.
def texts_as_given:
  $body
  | (., with_line_feeds | ltrimstr("\n") | rtrimstr("\n")),
    (trimmed | ., masked, ("", " ", "\n") + . + ("", " ", "\n", "\n\n", "\r\n"));

# A recipe counts only if the memory has no field that its releases did not know, and which it would leave unchecked.
def ids($text):
  parts($text)
  | ., (select(.[11:] == ["1.0", null]) | .[:11], (select(.[7:11] == [null, null, null, "active"]) | .[:7]))
  | digest;

# The stored id, if anything explains it. A random one is that of a memory of 0.1, which an edit copies.
def former_id:
  .hash as $id
  | if ($id | is_uuid) or any(texts_as_given as $text | before_edits | ids($text); . == $id) then $id else current_id end;

# ---- Files and the fields that are not hashed.

def persona: $file | split("/")[1];

def file_name: .timestamp as $at | [
  ($at[:10] | split("-") | join("")), ($at[11:19] | split(":") | join("")), (.memory_type | ascii_downcase), .hash + ".md"
] | join("_");

# A memory's state is its folder.
def markdown_file:
  ($file | split("/")) as $steps
  | ($steps[-2] | if . == "memories" then "active" end) as $state
  | "personas/\(persona)/memories/\($state)/\($steps[-1] | sub("\\.[a-z]+$"; ".md"; "i"))";

def description:
  (.memory_type | (.[:1] | ascii_upcase) + .[1:]) as $type
  | .content
  | if . != "" then "\($type): \(.[:100] | sub("[\n-\r\u001c-\u001e\u0085\u2028\u2029].*"; ""; "p"))" end;

def without_fences: if type == "string" and contains("---") then gsub("-{3,}"; "--") end;

# The URIs of the memories that supersede this one, whether or not they have left `links`.
def successors:
  reduce (.links[]? | select(is_superseded_by) | .uri) as $uri (.superseded_by; if any(.[]?; . == $uri) then . else . + [$uri] end);

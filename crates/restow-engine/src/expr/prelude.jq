# The built-in functions that are written in jq. Each may call those above it and those in builtins/.

def select(f): if f then . else empty end;
def error(message): message | error;
def map(f): [.[] | f];
def map_values(f): .[] |= f;

def values: select(. != null);
def nulls: select(. == null);
def booleans: select(type == "boolean");
def numbers: select(type == "number");
def strings: select(type == "string");
def arrays: select(type == "array");
def objects: select(type == "object");
def iterables: select(type | . == "array" or . == "object");
def scalars: select(type | . != "array" and . != "object");
def abs: if type == "number" and . < 0 then -. end;
def toarray: if type != "array" then [.] end;

def range($from; $to): range($from; $to; 1);
def range($to): range(0; $to; 1);
def recurse: ..;
def recurse(f; condition): recurse(f | select(condition));
def repeat(f): recurse(f);
def while(condition; next): select(condition) | recurse(next; condition);
def until(condition; next): recurse(select(condition | not) | next) | select(condition);
def first: .[0];
def last: .[-1];
def nth($n): .[$n];
def nth($n; f): if $n < 0 then error("nth takes no negative index") else first(skip($n; f)) end;
def isempty(f): first((f | false), true);
def any(f; condition): isempty(f | select(condition)) | not;
def all(f; condition): isempty(f | select(condition | not));
def any(condition): any(.[]; condition);
def all(condition): all(.[]; condition);
def any: any(.);
def all: all(.);
def IN(f): . as $x | any(f; . == $x);
def IN(source; f): any(source; IN(f));
def INDEX(f; key): reduce f as $x ({}; .[$x | key | tostring] = $x);
def INDEX(key): INDEX(.[]; key);
def in(container): . as $key | container | has($key);
def inside(container): . as $part | container | contains($part);

def getpath($path): reduce $path[] as $step (.; .[$step]);
def paths: skip(1; path(..));
def paths(condition): skip(1; path_value(..)) | select(.[1] | condition) | .[0];
def leaf_paths: paths(scalars);
def del(f): delpaths([path(f)]);
def pick(f): reduce path_value(f) as [$path, $x] (null; setpath($path; $x));
def with_entries(f): to_entries | map(f) | from_entries;
def walk(f): def w: if type == "object" then map_values(w) elif type == "array" then map(w) end | f; w;

def add(f): reduce f as $x (null; . + $x);
def add: add(.[]);
def sort_by(f): _sort(map([f]));
def group_by(f): _group(map([f]));
def unique_by(f): group_by(f) | map(.[0]);
def min_by(f): sort_by(f)[0];
def max_by(f): sort_by(f)[-1];
def sort: _sort(.);
def unique: _group(.) | map(.[0]);
def min: sort[0];
def max: sort[-1];
def keys: keys_unsorted | sort;
def flatten($depth):
  def items($depth): .[] | if type == "array" and $depth > 0 then items($depth - 1) end;
  if $depth < 0 then error("flatten takes no negative depth") else [items($depth)] end;
def flatten: flatten(infinite);
def transpose: [range(map(length) | max // 0) as $i | map(.[$i])];
def combinations: if length == 0 then [] else .[0][] as $x | [$x] + (.[1:] | combinations) end;
def combinations($n): . as $items | [range($n) | $items] | combinations;
def index($part): indices($part)[0];
def rindex($part): indices($part)[-1];

def trimstr($part): ltrimstr($part) | rtrimstr($part);
def test($regex): test($regex; null);
def match($regex; $flags): _match($regex; $flags)[];
def match($regex): match($regex; null);
def capture($regex; $flags): _capture($regex; $flags)[];
def capture($regex): capture($regex; null);
def scan($regex; $flags): match($regex; "g" + $flags) | if .captures == [] then .string else [.captures[].string] end;
def scan($regex): scan($regex; null);
def splits($regex; $flags): split($regex; $flags)[];
def splits($regex): splits($regex; null);
def sub($regex; new; $flags): _sub($regex; $flags; new);
def sub($regex; new): _sub($regex; null; new);
def gsub($regex; new; $flags): _sub($regex; "g" + $flags; new);
def gsub($regex; new): _sub($regex; "g"; new);

def todate: strftime("%Y-%m-%dT%H:%M:%SZ");
def todateiso8601: todate;
def fromdateiso8601: fromdate;

def @text: tostring;
def @json: tojson;
def @html: tostring | gsub("(?<c>[<>&'\"])"; {"<": "&lt;", ">": "&gt;", "&": "&amp;", "'": "&#39;", "\"": "&quot;"}[.c]);
def _cells(f): map(if type == "string" then f end);
def @csv: _cells("\"" + (split("\"") | join("\"\"")) + "\"") | join(",");
def @tsv: _cells(gsub("(?<c>[\\\\\t\r\n])"; {"\\": "\\\\", "\t": "\\t", "\r": "\\r", "\n": "\\n"}[.c])) | join("\t");
def @sh: toarray | _cells("'" + (split("'") | join("'\\''")) + "'") | map(if . == null then "null" end) | join(" ");

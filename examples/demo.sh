#!/bin/sh
# Migrates a scratch copy of the garden example, shows the diff, and rolls it back.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -R "$examples/garden" "$scratch/garden"

restow() {
    printf '\n$ restow %s\n' "$*"
    if [ -n "${RESTOW:-}" ]; then
        "$RESTOW" -C "$scratch/garden" "$@"
    else
        cargo run --quiet --manifest-path "$examples/../Cargo.toml" --package restow-cli -- -C "$scratch/garden" "$@"
    fi
}

restow migrate --dry-run
restow migrate --yes
restow verify
restow rollback --yes
diff -r -x .restow "$examples/garden" "$scratch/garden"
printf '\nThe copy is byte for byte as it was.\n'

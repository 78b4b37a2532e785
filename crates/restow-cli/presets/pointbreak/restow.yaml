# Takes a Pointbreak (earlier Shoreline) event store across the break of July 2026, for pointbreak 0.10.0.
#
#   restow --preset pointbreak migrate --signing-keys ~/.shore/keys
#
# First move .git/shore to .git/pointbreak, or name the store with --store main=PATH.
# Afterwards run `pointbreak change migrate`, the program's own one-time step.
stores:
  main:
    path: .git/pointbreak
    assume-version: 1
    # Clones that ran different builds sync their events into one store.
    mixed: true

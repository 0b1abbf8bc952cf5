#!/bin/sh
# Sets a member's data aside, and on the first member puts the restored data in its place. It can be repeated.
#
# Run with -euo pipefail. Needs ID and RESTORED_HERE.

refuse() { echo "$*" >&2; exit 1; }
if [ "$RESTORED_HERE" = true ] && [ ! -d "restored-$ID" ] && ! { [ -d "replaced-$ID" ] && [ -d data ]; }; then
  refuse "the unpacked snapshot is no longer on the volume; restore again with a new id"
fi
if [ ! -e "replaced-$ID" ]; then
  mkdir -p data
  mv data "replaced-$ID"
fi
if [ -d "restored-$ID" ]; then mv "restored-$ID" data; fi
rm -rf restored-*
sync

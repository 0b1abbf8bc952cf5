#!/bin/sh
# Defragments one member at a time. A full etcd also refuses the write with which the API server starts a compaction,
# so it is compacted here then. The last line that it prints is etcd's revision.
#
# Run with -euo pipefail. Needs DEFRAGMENT_SECONDS, ENDPOINT and MEMBERS (client URLs, with spaces).

field() { sed -n "s/^\"$1\" : //p" | sed -n 1p; }
cluster() { etcdctl --endpoints="$ENDPOINT" --command-timeout=2m "$@"; }
revision_at() { etcdctl --endpoints="$1" --command-timeout=10s get health --write-out=fields | field Revision; }

alarms=$(cluster alarm list)
if echo "$alarms" | grep -q CORRUPT; then
  echo "etcd reports corrupt data, which defragmenting cannot fix: $alarms" >&2
  exit 1
fi
if [ -n "$alarms" ]; then
  answer=$(cluster compact --physical "$(revision_at "$ENDPOINT")" 2>&1) || echo "$answer" | grep -q 'has been compacted' || { echo "$answer" >&2; exit 1; }
fi
for member in $MEMBERS; do
  for other in $MEMBERS; do
    revision_at "$other" >/dev/null || { echo "$other is down, and pausing another member would cost the quorum" >&2; exit 1; }
  done
  etcdctl --endpoints="$member" --command-timeout="${DEFRAGMENT_SECONDS}s" defrag
done
[ -z "$alarms" ] || cluster alarm disarm
revision_at "$ENDPOINT"

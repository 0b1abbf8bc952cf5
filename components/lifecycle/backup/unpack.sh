#!/bin/sh
# Makes a one-member cluster of the snapshot, beside the data in use. The new revision comes from the clock, at 100,000
# a second: a fixed bump would take clients backwards when a second restore follows the first.
#
# Run with -euo pipefail. Needs ID, SNAPSHOT_FILE, MEMBER and PEER_URL.

field() { sed -n "s/^\"$1\" : //p" | sed -n 1p; }
refuse() { echo "$*" >&2; exit 1; }
[ ! -e "replaced-$ID" ] || refuse "the volume shows that a restore with id $ID has run; choose a new id"
rm -rf unpacking "restored-$ID"
now=$(date +%s)
revision=$(etcdutl snapshot status "$SNAPSHOT_FILE" --write-out=fields 2>/dev/null | field Revision) || refuse "it is damaged: etcd cannot read it; choose another snapshot"
bump=$((now * 100000 - revision))
[ $bump -gt 0 ] || bump=1000000000
answer=$(etcdutl snapshot restore "$SNAPSHOT_FILE" --data-dir=unpacking --bump-revision=$bump --mark-compacted \
  --name="$MEMBER" --initial-cluster="$MEMBER=$PEER_URL" --initial-advertise-peer-urls="$PEER_URL" --initial-cluster-token="$ID-$now" 2>&1) ||
  { rm -rf unpacking; refuse "it could not be unpacked, as it is damaged or the disk is full: $(echo "$answer" | tail -n 1)"; }
mv unpacking "restored-$ID"
sync

#!/bin/sh
# Leaves `snapshot.db`, `manifest`, `name` and `history` in the working folder.
#
# A history is one unbroken life of a database: an empty etcd, a restored one and another shoot's each have their own.
#
# Run with -euo pipefail. Needs ENDPOINT and FINGERPRINTS.

field() { sed -n "s/^\"$1\" : //p" | sed -n 1p; }
refuse() { echo "$*" >&2; exit 1; }
cluster() { etcdctl --endpoints="$ENDPOINT" --command-timeout="$TIMEOUT" "$@"; }
TIMEOUT=30s

# An empty etcd has no marker, and a restored one has a new cluster id. A full one cannot store a marker, and deletes nothing.
marker=$(cluster get /seedbed/history --print-value-only)
if [ -z "$marker" ]; then
  marker=$(head -c 32 /dev/urandom | sha256sum | cut -c -64)
  cluster put /seedbed/history "$marker" >/dev/null || true
fi
id=$(cluster get /seedbed/history --write-out=fields | field ClusterID)
echo "$id $marker" | sha256sum | cut -c -12 >history

TIMEOUT=30m
date -u +%Y-%m-%dT%H-%M-%SZ >name
cluster snapshot save snapshot.db 2>log || refuse "$(tail -n 2 log)"
revision=$(etcdutl snapshot status snapshot.db --write-out=fields | field Revision)
sent=$(tail -c 32 snapshot.db | od -An -v -tx1 | tr -d ' \n')
[ "$(head -c -32 snapshot.db | sha256sum | cut -c -64)" = "$sent" ] || refuse "the snapshot was damaged on its way from etcd"

# Only keys in use are recorded, so that a snapshot from the middle of a rotation outlives it. In doubt, all are.
used=$(cluster get /registry/secrets/ --prefix --rev="$revision" --print-value-only |
  { grep -ao 'k8s:enc:[a-z]*:v1:key[0-9]*:' || [ $? = 1 ]; } | cut -d: -f5 | sort -u) || used=$(echo "$FINGERPRINTS" | tr ' ' '\n' | cut -d: -f1)
active=$(echo "$FINGERPRINTS" | cut -d: -f1)
echo "sha256 $(sha256sum snapshot.db | cut -c -64)" >manifest
for key in $FINGERPRINTS; do
  for name in $active $used; do
    case $key in "$name":*) echo "key $key" >>manifest; break ;; esac
  done
done

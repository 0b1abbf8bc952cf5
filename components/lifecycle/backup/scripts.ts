/**
 * A snapshot is two objects. `<name>.db` is etcd's own file. `<name>.<history>.manifest` is written first, and holds
 * the file's SHA-256 and the encryption keys that it needs.
 *
 * A history is one unbroken life of a database: an empty etcd, a restored one and another shoot's each have their own.
 * Retention counts and deletes within the running history only.
 */
import { FIELD_FUNCTION } from "../../kubernetes/etcd";

const REFUSE_FUNCTION = `refuse() { echo "$*" >&2; exit 1; }`;

/** Leaves `snapshot.db`, `manifest`, `name` and `history` in the working folder. */
export const SAVE_SCRIPT = String.raw`
${FIELD_FUNCTION}
${REFUSE_FUNCTION}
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
`;

export const UPLOAD_SCRIPT = String.raw`
${REFUSE_FUNCTION}
name=$(cat name)
history=$(cat history)
manifest=$name.$history.manifest

rclone copyto manifest "$FOLDER/$manifest"
if [ "$(rclone lsf "$FOLDER/" --include "/$name.*")" != "$manifest" ]; then
  rclone deletefile "$FOLDER/$manifest"
  refuse "another snapshot is already named $name"
fi
rclone copyto snapshot.db "$FOLDER/$name.db"
echo "saved $name"

# A manifest without its file is what a failed upload left. It does not count, and goes once it is older than all that are kept.
rclone lsf "$FOLDER/" >listing
grep -qxF "$name.db" listing || refuse "the bucket does not list $name, so nothing is deleted"
kept=0
for old in $(sed -n "s/\.$history\.manifest$//p" listing | sort -r); do
  if [ $kept -lt "$KEEP" ] || [ "$old" = "$name" ] || [ "$old" = "$PINNED" ]; then
    if grep -qxF "$old.db" listing; then kept=$((kept + 1)); fi
  else
    if grep -qxF "$old.db" listing; then rclone deletefile "$FOLDER/$old.db"; fi
    rclone deletefile "$FOLDER/$old.$history.manifest"
    echo "deleted $old"
  fi
done
echo "snapshots in the bucket:"
rclone lsf "$FOLDER/" --include '/*.db' | sed 's/\.db$//'
`;

/** Leaves `snapshot.db` in the working folder, if it is whole and the shoot has its keys. */
export const DOWNLOAD_SCRIPT = String.raw`
${REFUSE_FUNCTION}
rclone lsf "$FOLDER/" >listing 2>log || refuse "the bucket cannot be read; check etcd.backup.s3 and the credentials: $(tail -n 1 log)"
if ! grep -qxF "$SNAPSHOT.db" listing; then
  newest=$(sed -n 's/\.db$//p' listing | sort -r | sed -n 1,5p | xargs)
  [ -n "$newest" ] || refuse "the bucket has no snapshots of this shoot; check etcd.backup.s3"
  refuse "the bucket has no such snapshot; the newest are $newest"
fi
manifest=$(sed -n "/^$SNAPSHOT\..*\.manifest$/p" listing | sed -n 1p)
[ -n "$manifest" ] || refuse "its manifest is missing from the bucket, so it cannot be checked; choose another snapshot"
rclone cat "$FOLDER/$manifest" >manifest
keys=$(sed -n 's/^key //p' manifest)
[ -n "$keys" ] || refuse "its manifest is damaged; choose another snapshot"
for key in $keys; do
  case " $FINGERPRINTS " in
    *" $key "*) ;;
    *) refuse "it needs encryption key $key, and the shoot has only $FINGERPRINTS. It is another shoot's, or older than a rotation; choose a newer snapshot" ;;
  esac
done
rclone copyto "$FOLDER/$SNAPSHOT.db" snapshot.db 2>log || refuse "it is damaged, or could not be downloaded: $(tail -n 1 log)"
grep -qxF "sha256 $(sha256sum snapshot.db | cut -c -64)" manifest || refuse "it is damaged: its SHA-256 is not the one recorded; choose another snapshot"
`;

/**
 * Makes a one-member cluster of the snapshot, beside the data in use. The new revision comes from the clock, at 100,000
 * a second: a fixed bump would take clients backwards when a second restore follows the first.
 */
export const UNPACK_SCRIPT = String.raw`
${FIELD_FUNCTION}
${REFUSE_FUNCTION}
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
`;

/** Sets a member's data aside, and on the first member puts the restored data in its place. It can be repeated. */
export const SWAP_SCRIPT = String.raw`
${REFUSE_FUNCTION}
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
`;

#!/bin/sh
# Leaves `snapshot.db` in the working folder, if it is whole and the shoot has its keys.
#
# Run with -euo pipefail. Needs FOLDER, SNAPSHOT and FINGERPRINTS.

refuse() { echo "$*" >&2; exit 1; }
rclone lsf "$FOLDER/" >listing 2>log || refuse "the bucket cannot be read; check etcd.backup.s3 and the credentials: $(tail -n 1 log)"
if ! grep -qxF "$SNAPSHOT.db" listing; then
  newest=$(sed -n 's/\.db$//p' listing | sort -r | sed -n 1,5p | xargs)
  [ -n "$newest" ] || refuse "the bucket has no snapshots of this shoot; check etcd.backup.s3"
  refuse "the bucket has no such snapshot; the newest are $newest"
fi
manifest=$(sed -n "/^$SNAPSHOT\..*\.manifest$/p" listing | sed -n 1p)
[ -n "$manifest" ] || refuse "its manifest is missing from the bucket, so it cannot be checked; choose another snapshot"
# shellcheck disable=SC2094 # What is read is in the bucket.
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

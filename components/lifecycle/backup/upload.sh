#!/bin/sh
# Stores what save.sh left as two objects. `<name>.db` is etcd's own file. `<name>.<history>.manifest` is written first,
# and holds the file's SHA-256 and the encryption keys that it needs.
#
# Retention counts and deletes within the running history only.
#
# Run with -euo pipefail. Needs FOLDER, KEEP and PINNED.

refuse() { echo "$*" >&2; exit 1; }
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
# shellcheck disable=SC2013 # A name is a timestamp, with no spaces.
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

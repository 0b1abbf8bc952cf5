#!/usr/bin/env bash
# Runs Pulumi with a copy in place of the committed stack file, which Pulumi would write its salt into.
# Usage: pulumi.sh COMMITTED COPY PULUMI [ARGUMENT]...
set -euo pipefail
committed=$1 copy=$2
shift 2
# A run that starts Pulumi again has the copy mounted already.
[[ -e $committed && ! $committed -ef $copy ]] || exec "$@"

if ! cmp -s "$committed" "$copy.source"; then
  salt=$(grep -s '^encryptionsalt:' "$copy" || true)
  { grep -v '^encryptionsalt:' "$committed" || true; [[ -z $salt ]] || echo "$salt"; } >"$copy.$$"
  mv "$copy.$$" "$copy"
  cat "$committed" >"$copy.source"
fi

# Only Pulumi sees this mount. git and editors keep seeing the committed file.
# shellcheck disable=SC2016 # The inner shell expands these.
exec unshare --mount --propagation slave sh -c 'mount --bind "$1" "$2" && shift 2 && exec "$@"' - "$copy" "$committed" "$@"

#!/bin/sh
# The functions by which start.sh finds out whether its data is old, as after a storage snapshot was put back.
#
# A shoot's revision never falls, since whatever replaces its data sets it by the clock. So data is old if a higher
# revision is known off the volume: to the witness, to the run that put the shoot to sleep, or to the bucket.
#
# Needs what start.sh needs, and WITNESS_URL, TRIAL_URL, LOSS_REPORT, BUCKET_SECONDS and KEEP_REPLACED_SECONDS.

# shellcheck disable=SC2154 # start.sh sets `self` and `others`.

last_seen() {
  { timeout 3 wget -qO- "${WITNESS_URL-}" || true; echo; cat "${PAST-}/revision" || true; echo; echo 0; } 2>/dev/null |
    sed -n '/^[0-9][0-9]*$/p' | sort -n | tail -1
}

# Runs etcd where only its peers reach it. The database file alone lags behind the log, and one member behind the others.
open_trial() {
  for flag; do
    shift
    case $flag in --listen-client-urls=* | --listen-metrics-urls=*) ;; *) set -- "$@" "$flag" ;; esac
  done
  etcd "$@" --listen-client-urls="$TRIAL_URL" --log-level=warn 2>"$NOTICES/trial" &
  trial=$!
}
close_trial() { kill "$trial" 2>/dev/null || true; wait "$trial" 2>/dev/null || true; }
in_trial() { timeout 3 etcdctl --endpoints="$TRIAL_URL" "$@" 2>/dev/null; }
trial_revision() { in_trial get health --write-out=fields | sed -n 's/^"Revision" : //p' | grep .; }
trial_runs() { kill -0 "$trial" 2>/dev/null; }
fail_as_trial() { tail -n 20 "$NOTICES/trial" >&2; exit 1; }
await_trial() { until trial_revision >/dev/null; do trial_runs || fail_as_trial; sleep 0.2; done; }

# The agent beside it answers. A store that is down must not keep etcd down, least of all one that has a witness.
await_bucket() {
  [ -e "$NOTICES/asked" ] || return 0
  end=$(($(date +%s) + (seen > 0 ? BUCKET_SECONDS / 4 : BUCKET_SECONDS)))
  until [ -s "$NOTICES/stored" ] || [ "$(date +%s)" -gt $end ]; do sleep 0.2; done
  rm -f "$NOTICES/asked" "$NOTICES/failure"
  [ -s "$NOTICES/stored" ] || echo "the bucket does not answer, so the data is not compared with the backups"
}

# Takes etcd's flags. Moves `data` to `outdated` if the whole cluster is old, and aside if only this member is.
check_age() {
  if [ -n "$others" ] && entry=$(own_entry); then
    # The others have gone on without it.
    [ -n "$entry" ] || { set_aside data; return; }
    # They vouch for the data, and Raft ends a member that has forgotten what it once had. A learner has no vote.
    if [ ! -e "$NOTICES/ran" ] || [ "${entry##* }" = true ]; then return 0; fi
  fi
  seen=$(last_seen)
  if [ "${HAS_BACKUPS-}" = true ]; then touch "$NOTICES/asked"; elif [ "$seen" = 0 ]; then return; fi
  open_trial "$@"
  await_bucket
  stored=$(cat "$NOTICES/stored" 2>/dev/null || echo 0)
  end=$(($(date +%s) + 10))
  # Asked last, so that no write of a cluster that serves can have reached the others first.
  until own=$(trial_revision); do
    if ! trial_runs; then
      { grep -q 'is out of range\|permanently removed' "$NOTICES/trial" && own_entry >/dev/null; } || fail_as_trial
      set_aside data
      return
    fi
    if [ -n "$others" ] && [ "$(date +%s)" -gt $end ]; then
      # Those that found the cluster old took its quorum with them.
      if any_is_outdated; then own=-1 && break; fi
      # Neither a learner nor a stranger would ever get an answer.
      if entry=$(own_entry) && [ "${entry##* }" != false ]; then
        close_trial
        [ -n "$entry" ] || set_aside data
        return
      fi
    fi
    sleep 0.2
  done
  close_trial
  [ "$own" -lt "$seen" ] || [ "$own" -lt "$stored" ] || return 0
  [ ! -e outdated ] || set_aside outdated
  mv data outdated
}

any_is_outdated() {
  for other in $others; do says outdated "$other" && return; done
  return 1
}

revision_in() { etcdutl snapshot status "$1/member/snap/db" --write-out=fields 2>/dev/null | sed -n 's/^"Revision" : //p'; }

# Takes etcd's flags. Makes `data` from `outdated`, or from nothing. As in a restore, the revision jumps forward and is
# marked compacted, so that every client lists afresh.
renew() {
  rm -rf renewing
  alone="--initial-cluster=$POD_NAME=$self"
  source=outdated
  if [ ! -d outdated ]; then
    source=renewing/empty
    open_trial "$@" --data-dir=$source "$alone"
    await_trial
    in_trial put /seedbed/emptied "$(date -u +%FT%TZ)" >/dev/null
    close_trial
  fi
  revision=$(revision_in $source)
  bump=$((($(date +%s) + 1) * 100000 - revision))
  etcdutl snapshot restore $source/member/snap/db --skip-hash-check --data-dir=renewing/data --mark-compacted \
    --bump-revision=$((bump > 0 ? bump : 1000000000)) --name="$POD_NAME" "$alone" --initial-advertise-peer-urls="$self" \
    --initial-cluster-token="renewed-$(date +%s)" 2>"$NOTICES/trial" || fail_as_trial
  [ $source != outdated ] || report_loss "$@"
  sync
  has_data || { rm -rf data && mv renewing/data data; }
  rm -rf renewing
}

# No pod of a shoot may call the seed's API, so the report goes where the shoot's own API will serve it.
report_loss() {
  now=$(date -u +%FT%TZ)
  message="etcd was found with old data at $now, as from a storage snapshot, and no backup could give it newer. Writes after revision $revision are lost"
  metadata="\"name\":\"$LOSS_REPORT\",\"namespace\":\"kube-system\",\"creationTimestamp\":\"$now\",\"uid\":\"$(cat /proc/sys/kernel/random/uuid)\""
  open_trial "$@" --data-dir=renewing/data --quota-backend-bytes=-1
  await_trial
  in_trial alarm disarm >/dev/null
  in_trial put "/registry/configmaps/kube-system/$LOSS_REPORT" \
    "{\"apiVersion\":\"v1\",\"kind\":\"ConfigMap\",\"metadata\":{$metadata},\"data\":{\"message\":\"$message\"}}" >/dev/null
  close_trial
  echo "$message" >"$NOTICES/restored"
}

set_aside() { mv "$1" "$(mktemp -d "replaced-$(date +%s)-XXXXXX")"; }

# Data that was set aside goes after a while, or at once, the oldest first, if a defragmentation or a restore would lack
# room. The folder stays, as it tells that a restore has run. A rename sets a folder's ctime, and not its mtime.
tidy() {
  stat -c '%Z %n' replaced-* 2>/dev/null | sort -n | while read -r since folder; do
    [ -n "$(ls -A "$folder/" 2>/dev/null)" ] || continue
    free=$(df -Pk . | awk 'END { print $4 }')
    [ $(($(date +%s) - since)) -ge "$KEEP_REPLACED_SECONDS" ] || [ "$free" -lt $(($(du -sk data | cut -f1) * 5 / 4)) ] || continue
    echo "deleting the data in $folder"
    rm -rf "${folder:?}"/*
  done
}

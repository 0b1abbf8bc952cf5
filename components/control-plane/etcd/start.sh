#!/bin/sh
# Starts a member; the arguments are etcd's flags. One of three that has no data joins the running cluster as a learner,
# which has no vote until it has caught up. That one path serves a new cluster, growth, a wiped volume and a restore.
#
# The founder acts only when all others say that they have no data either. Silence is not enough: they may merely be
# down, and the shoot would then be served by two clusters. It starts a new cluster only if a run has said that there
# has never been one. Otherwise the data is lost, and it waits: for the agent beside it to restore a backup, or for a person.
# Data that has come back old counts as lost, except that the founder goes on with it if no backup is newer.
#
# Run with -euo pipefail, after age.sh. Needs POD_NAME, FOUNDER, MEMBERS (name=peer URL, with commas), ENDPOINT, PEER_PORT, NOTICES,
# PAST (a folder with `new`, `founded`, `revision` and `abandon`, where those apply) and HAS_BACKUPS.

# shellcheck disable=SC2153 # MEMBERS comes from the environment, and is not `members`.
self=$(echo "$MEMBERS" | tr , '\n' | sed -n "s/^$POD_NAME=//p")
others=$(echo "$MEMBERS" | tr , '\n' | sed "/^$POD_NAME=/d; s/^[^=]*=//")
cluster() { etcdctl --endpoints="$ENDPOINT" "$@"; }
own_entry() { cluster --command-timeout=3s member list 2>/dev/null | sed -n "\|, $self, |p"; }
has_data() { ls data/member/wal/*.wal >/dev/null 2>&1; }

# started.sh makes an Event of it.
told=
tell() {
  [ "$1" != "$told" ] || return 0
  told=$1
  echo "$1" | tee "$NOTICES/event"
}

says() { [ "$(timeout 5 wget -qO- "$(echo "$2" | sed s/^https/http/)/$1" 2>/dev/null)" = "$2" ]; }
say_empty() { for peer; do says empty "$peer" || return 1; done; }

# A voter that has forgotten its log could lose committed writes, so it never comes back under its old id.
enrol() {
  entry=$(own_entry) || return 1
  [ -z "$entry" ] || cluster member remove "$(echo "$entry" | cut -d, -f1)" || return 1
  members=$(cluster member add "$POD_NAME" --learner --peer-urls="$self" | sed -n 's/^ETCD_INITIAL_CLUSTER="\(.*\)"$/\1/p')
}

promote() {
  until entry=$(own_entry) && echo "$entry" | grep -q 'false$'; do
    [ -z "$entry" ] || cluster member promote "$(echo "$entry" | cut -d, -f1)" 2>/dev/null || true
    sleep 1
  done
}

# A file that is missing allows nothing, so deleting ConfigMaps cannot empty a shoot. They reach a running pod late, hence `ran`.
is_new() { [ -e "$PAST/new" ] && [ ! -e "$PAST/founded" ] && [ ! -e "$NOTICES/ran" ] && [ ! -d outdated ]; }

# Each loss has a name of its own, so that a setting that was left in the config excuses no later one.
is_abandoned() {
  [ -s loss ] || echo "loss-$(head -c 16 /dev/urandom | sha256sum | cut -c -8)" >loss
  [ "$(cat "$PAST/abandon" 2>/dev/null)" = "$(cat loss)" ]
}

has_nothing_newer() { [ -d outdated ] && { [ "$HAS_BACKUPS" = false ] || [ -e "$NOTICES/nothing-newer" ]; }; }

ask_for_data() {
  lost="$POD_NAME has lost its data"
  ways="Put its volume back, restore a snapshot with etcd.restore, or start empty with etcd.abandonLostData: $(cat loss)"
  if [ -d outdated ]; then
    lost="$lost, as its volume came back old"
    ways="Restore a snapshot with etcd.restore, or go on with the old data with etcd.abandonLostData: $(cat loss)"
  fi
  if [ "$HAS_BACKUPS" = false ]; then
    tell "$lost and has no backups. It stays down, since nodes that found the shoot empty would stop every pod. $ways"
  elif [ ! -e "$NOTICES/wanted" ]; then
    [ ! -e data ] || rmdir data 2>/dev/null || set_aside data
    # The agent restores only what is past this revision.
    if [ -d outdated ]; then revision_in outdated || true; fi >"$NOTICES/wanting"
    mv "$NOTICES/wanting" "$NOTICES/wanted"
    tell "$lost, and is being restored from the bucket"
  elif [ -s "$NOTICES/failure" ]; then
    tell "$lost, and keeps trying to restore it: $(tr '\n' ' ' <"$NOTICES/failure" | cut -c -500). $ways"
  fi
}

mkdir -p "$NOTICES"
(cd "$NOTICES" && rm -f wanted failure asked stored nothing-newer outdated)
trap 'exit 1' TERM
if has_data; then check_age "$@"; fi
renews=false
if ! has_data; then
  if [ -n "$others" ]; then
    echo "$self" >"$NOTICES/empty"
    [ ! -d outdated ] || echo "$self" >"$NOTICES/outdated"
    httpd -f -p "$PEER_PORT" -h "$NOTICES" &
    notice=$!
  fi
  until has_data; do
    # shellcheck disable=SC2086 # Each of the others is an argument of its own.
    if [ "$POD_NAME" = "$FOUNDER" ] && say_empty $others; then
      if is_new && [ "$(cat "$PAST/new")" = first ]; then
        echo "no member has data: starting a new cluster"
        set -- "$@" --initial-cluster-state=new --initial-cluster="$POD_NAME=$self"
        break
      elif is_new || has_nothing_newer || is_abandoned; then
        echo "going on without the data that was lost"
        rm -f "$NOTICES/wanted"
        renews=true
        break
      fi
      ask_for_data
    # Peers turn a member away until its name leads to it, which asking itself finds out.
    elif say_empty "$self" && enrol; then
      rm -rf data
      set -- "$@" --initial-cluster-state=existing --initial-cluster="$members"
      break
    else
      # Another member may have got its data back, and a restore would make a second cluster.
      rm -f "$NOTICES/wanted"
      told=
      echo "$POD_NAME has no data, and waits until a cluster with a quorum admits it"
    fi
    sleep 1
  done
  if [ -n "$others" ]; then
    kill "$notice"
    wait "$notice" || true
  fi
fi
if [ $renews = true ]; then renew "$@"; fi
[ ! -d outdated ] || set_aside outdated
if has_data && [ -s "$NOTICES/restored" ]; then tell "$(cat "$NOTICES/restored")"; fi
rm -f loss "$NOTICES/wanted" "$NOTICES/restored"
touch "$NOTICES/ran"
[ -z "$others" ] || promote &
# Only a start sets data aside, or follows a restore that has.
[ -z "$(ls -d replaced-*/* 2>/dev/null)" ] || while :; do tidy || true; sleep 60; done &
exec etcd "$@"

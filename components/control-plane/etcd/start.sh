#!/bin/sh
# Starts a member; the arguments are etcd's flags. One of three that has no data joins the running cluster as a learner,
# which has no vote until it has caught up. That one path serves a new cluster, growth, a wiped volume and a restore.
#
# The founder acts only when all others say that they have no data either. Silence is not enough: they may merely be
# down, and the shoot would then be served by two clusters. It starts a new cluster if there has never been one. Otherwise
# the data is lost, and it waits: for the agent beside it to restore a backup, or for a person.
#
# Run with -euo pipefail. Needs POD_NAME, FOUNDER, MEMBERS (name=peer URL, with commas), ENDPOINT, PEER_PORT, NOTICES,
# PAST (a folder with `founded`, `finished` and `abandon`, where those apply) and HAS_BACKUPS.

# shellcheck disable=SC2153 # MEMBERS comes from the environment, and is not `members`.
self=$(echo "$MEMBERS" | tr , '\n' | sed -n "s/^$POD_NAME=//p")
others=$(echo "$MEMBERS" | tr , '\n' | sed "/^$POD_NAME=/d; s/^[^=]*=//")
cluster() { etcdctl --endpoints="$ENDPOINT" "$@"; }
own_entry() { cluster member list 2>/dev/null | sed -n "\|, $self, |p"; }
has_data() { ls data/member/wal/*.wal >/dev/null 2>&1; }

# started.sh makes an Event of it.
told=
tell() {
  [ "$1" != "$told" ] || return 0
  told=$1
  echo "$1" | tee "$NOTICES/event"
}

say_empty() {
  for peer; do
    [ "$(timeout 5 wget -qO- "$(echo "$peer" | sed s/^https/http/)/empty" 2>/dev/null)" = "$peer" ] || return 1
  done
}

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

# Each loss has a name of its own, so that a setting that was left in the config excuses no later one.
may_start_empty() {
  [ -e "$PAST/founded" ] || [ -e "$PAST/finished" ] || return 0
  [ -s loss ] || echo "loss-$(head -c 16 /dev/urandom | sha256sum | cut -c -8)" >loss
  [ "$(cat "$PAST/abandon" 2>/dev/null)" = "$(cat loss)" ]
}

ask_for_data() {
  lost="$POD_NAME has lost its data"
  ways="Put its volume back, restore a snapshot with etcd.restore, or start empty with etcd.abandonLostData: $(cat loss)"
  if [ "$HAS_BACKUPS" = false ]; then
    tell "$lost and has no backups. It stays down, since nodes that found the shoot empty would stop every pod. $ways"
  elif [ ! -e "$NOTICES/wanted" ]; then
    [ ! -e data ] || rmdir data 2>/dev/null || mv data "replaced-$(date +%s)"
    touch "$NOTICES/wanted"
    tell "$lost, and is being restored from the bucket"
  elif [ -s "$NOTICES/failure" ]; then
    tell "$lost, and keeps trying to restore it: $(tr '\n' ' ' <"$NOTICES/failure" | cut -c -500). $ways"
  fi
}

mkdir -p "$NOTICES"
rm -f "$NOTICES/wanted" "$NOTICES/failure"
if ! has_data; then
  trap 'exit 1' TERM
  if [ -n "$others" ]; then
    echo "$self" >"$NOTICES/empty"
    httpd -f -p "$PEER_PORT" -h "$NOTICES" &
    notice=$!
  fi
  until has_data; do
    # shellcheck disable=SC2086 # Each of the others is an argument of its own.
    if [ "$POD_NAME" = "$FOUNDER" ] && say_empty $others; then
      if may_start_empty; then
        echo "no member has data: starting a new cluster"
        set -- "$@" --initial-cluster-state=new --initial-cluster="$POD_NAME=$self"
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
if has_data && [ -s "$NOTICES/restored" ]; then tell "$(cat "$NOTICES/restored")"; fi
rm -f loss "$NOTICES/wanted" "$NOTICES/restored"
[ -z "$others" ] || promote &
exec etcd "$@"

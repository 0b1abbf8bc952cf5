#!/bin/sh
# Starts one of three members; the arguments are etcd's flags. One without data joins the running cluster as a learner,
# which has no vote until it has caught up. That one path serves a new cluster, growth, a wiped volume and a restore.
#
# The founder starts a cluster only when both others say that they have no data either. Silence is not enough: they
# may merely be down, and the shoot would then be served by two clusters, one of them empty.
#
# Run with -euo pipefail. Needs POD_NAME, FOUNDER, MEMBERS (name=peer URL, with commas), ENDPOINT, PEER_PORT and NOTICES.

# shellcheck disable=SC2153 # MEMBERS comes from the environment, and is not `members`.
self=$(echo "$MEMBERS" | tr , '\n' | sed -n "s/^$POD_NAME=//p")
others=$(echo "$MEMBERS" | tr , '\n' | sed "/^$POD_NAME=/d; s/^[^=]*=//")
cluster() { etcdctl --endpoints="$ENDPOINT" "$@"; }
own_entry() { cluster member list 2>/dev/null | sed -n "\|, $self, |p"; }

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

if ! ls data/member/wal/*.wal >/dev/null 2>&1; then
  trap 'exit 1' TERM
  mkdir -p "$NOTICES"
  echo "$self" >"$NOTICES/empty"
  httpd -f -p "$PEER_PORT" -h "$NOTICES" &
  notice=$!
  while true; do
    # shellcheck disable=SC2086 # Each of the others is an argument of its own.
    if [ "$POD_NAME" = "$FOUNDER" ] && say_empty $others; then
      echo "no member has data: starting a new cluster"
      set -- "$@" --initial-cluster-state=new --initial-cluster="$POD_NAME=$self"
      break
    # Peers turn a member away until its name leads to it, which asking itself finds out.
    elif say_empty "$self" && enrol; then
      rm -rf data
      set -- "$@" --initial-cluster-state=existing --initial-cluster="$members"
      break
    fi
    echo "$POD_NAME has no data, and waits until a cluster with a quorum admits it"
    sleep 1
  done
  kill $notice
  wait $notice || true
fi
promote &
exec etcd "$@"

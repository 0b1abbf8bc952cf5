#!/usr/bin/env bash
# Plugs a worker into its shoot's segment. Runs in the seed's network namespace.
# Usage: connect.sh WORKER_PID BRIDGE POD_RANGE [GATEWAY/PREFIX ADDRESS/PREFIX]..., with a pair for each IP family.
set -euo pipefail
pid=$1 bridge=$2 pods=$3
shift 3
on_worker() { nsenter --target "$pid" --net "$@"; }

if ! ip link show "$bridge" &>/dev/null; then
  # A fixed hardware address: by default a bridge borrows a port's, and changes it when that worker leaves.
  ip link add "$bridge" address 02:00:00:00:00:01 up type bridge
fi
ip link add "worker$pid" master "$bridge" up type veth peer name eth0 netns "$pid"
on_worker ip link set eth0 up

while (($# > 0)); do
  ip address replace "$1" dev "$bridge"
  on_worker ip address add "$2" dev eth0
  on_worker ip route add default via "${1%/*}"
  shift 2
done

# Each worker answers ARP for its own pods, so pods on different workers meet without anyone keeping routes.
on_worker ip route add "$pods" dev eth0
on_worker sh -c 'echo 1 >/proc/sys/net/ipv4/conf/eth0/proxy_arp'
on_worker ip ntable change name arp_cache dev eth0 proxy_delay 0

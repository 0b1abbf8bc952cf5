#!/usr/bin/env bash
# Plugs a worker into its shoot's segment. Runs in the seed's network namespace.
# Usage: connect.sh WORKER_PID BRIDGE GATEWAY ADDRESS POD_RANGE
set -euo pipefail
pid=$1 bridge=$2 gateway=$3 address=$4 pods=$5

if ! ip link show "$bridge" &>/dev/null; then
  # A fixed hardware address: by default a bridge borrows a port's, and changes it when that worker leaves.
  ip link add "$bridge" address 02:00:00:00:00:01 type bridge
  ip address add "$gateway/24" dev "$bridge"
  ip link set "$bridge" up
fi
ip link add "worker$pid" master "$bridge" up type veth peer name eth0 netns "$pid"

nsenter --target "$pid" --net bash -euo pipefail <<WORKER
ip address add $address/24 dev eth0
ip link set eth0 up
ip route add default via $gateway
# Each worker answers ARP for its own pods, so pods on different workers meet without anyone keeping routes.
ip route add $pods dev eth0
echo 1 >/proc/sys/net/ipv4/conf/eth0/proxy_arp
ip ntable change name arp_cache dev eth0 proxy_delay 0
WORKER

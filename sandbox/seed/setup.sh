#!/usr/bin/env bash
# The seed's network and advertised size. Usage: setup.sh ADDRESS/PREFIX SERVICES LOAD_BALANCERS CPUS MEMORY_GIB
set -euo pipefail
address=$1 services=$2 load_balancers=$3 cpus=$4 memory_gib=$5

# There is no default route, so an attempt to leave the sandbox fails at once.
ip link add node type bridge
ip address add "$address" dev node
ip link set node up
ip route add "$services" dev node
# Local, so that an address which kube-proxy does not forward yet refuses connections instead of hanging.
ip route add local "$load_balancers" dev lo src "${address%/*}"
nft --file firewall.nft

# The kubelet has no setting for its capacity: it counts what these files show. Containers mount their own /proc and /sys.
# The real processors are listed under several NUMA nodes, since the kubelet would fail to pin its pods to invented ones.
if [[ -d /sys/devices/system/node ]]; then
  processors=(/sys/devices/system/cpu/cpu[0-9]*)
  mount -t tmpfs tmpfs /sys/devices/system/node
  for ((node = 0; node * ${#processors[@]} < cpus; node++)); do
    mkdir "/sys/devices/system/node/node$node"
    ln -s "${processors[@]}" "/sys/devices/system/node/node$node"
  done
fi
sed "s/^MemTotal:.*/MemTotal: $((memory_gib * 1024 * 1024)) kB/" /proc/meminfo >/run/meminfo
mount --bind /run/meminfo /proc/meminfo

#!/usr/bin/env bash
# Process 1 of a machine, started in fresh namespaces. Usage: init.sh DIRECTORY
# DIRECTORY holds: hostname, cgroups, packages (a link), etc/, bin/, services/ and, optionally, setup.
set -euo pipefail

# The cgroup namespace is entered last, so that its root is the machine's own cgroup.
if [[ ${2:-} != joined ]]; then
  while read -r _ cgroup; do echo 0 >"$cgroup/cgroup.procs"; done <"$1/cgroups"
  exec unshare --cgroup bash "$0" "$1" joined
fi

# /proc is still the host's, so this is the pid by which the host knows us.
read -r host_pid _ </proc/self/stat

mount_files() {
  # Private first, so that nothing reaches the host; then shared, as the kubelet's volumes need.
  mount --make-rprivate /
  mount --make-rshared /
  cd "$1"
  mount -t tmpfs -o mode=755 tmpfs /run
  mkdir /run/machine /run/packages
  mount --no-canonicalize --bind . /run/machine
  cd /run/machine
  mount --bind packages/usr /run/packages

  # Node programs write to fixed paths. A layer in memory keeps those writes from the host.
  for path in /etc /opt /var/lib /usr; do
    local lower=$path layer=/run/layers$path
    [[ $path != /usr ]] || lower=/run/packages:/usr
    mkdir -p "$layer"/{upper,work}
    mount -t overlay -o "lowerdir=$lower,upperdir=$layer/upper,workdir=$layer/work" overlay "$path"
  done
  for path in /var/lib/{kubelet,containerd,cni} /var/log /etc/{kubernetes,cni}; do
    mkdir -p "disk$path" "$path"
    mount --bind "disk$path" "$path"
  done
  cp -r --remove-destination etc/. /etc/
}

mount_kernel() {
  mount -t proc proc /proc
  mount -t sysfs sysfs /sys
  # The kubelet sets these unless they already have its values, and they are not namespaced.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    local standin
    standin=$(mktemp -p /run)
    echo "${setting#*=}" >"$standin"
    [[ ! -e /proc/sys/${setting%=*} ]] || mount --bind "$standin" "/proc/sys/${setting%=*}"
  done
}

mount_legacy_cgroups() {
  mount -t tmpfs -o mode=755 tmpfs /sys/fs/cgroup
  while IFS=' ' read -r controllers _; do
    local name=${controllers#name=} options=$controllers
    [[ $controllers != name=* ]] || options=none,$controllers
    mkdir "/sys/fs/cgroup/$name"
    mount -t cgroup -o "$options" cgroup "/sys/fs/cgroup/$name"
    [[ $name != *,* ]] || for alias in ${name//,/ }; do ln -s "$name" "/sys/fs/cgroup/$alias"; done
  done <cgroups
  # The daemons get the weight of the pods, and the machine that of eight busy threads on the host.
  mkdir /sys/fs/cgroup/cpu/daemons
  echo 0 >/sys/fs/cgroup/cpu/daemons/cgroup.procs
  echo 32768 >/sys/fs/cgroup/cpu/daemons/cpu.shares
  echo 8192 >/sys/fs/cgroup/cpu/cpu.shares
}

mount_unified_cgroup() {
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  # A cgroup can hand controllers down only once it holds no process itself.
  mkdir /sys/fs/cgroup/daemons
  echo 0 >/sys/fs/cgroup/daemons/cgroup.procs
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control; done
  echo 1250 >/sys/fs/cgroup/daemons/cpu.weight
}

supervise() {
  while :; do
    "$1" >>"logs/${1##*/}.log" 2>&1 || true
    sleep 1
  done
}

mount_files "$1"
mount_kernel
if grep -q '^unified ' cgroups; then mount_unified_cgroup; else mount_legacy_cgroups; fi

cat hostname >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv6/conf/all/forwarding
# No address is given out twice here, and asking the neighbours would delay each by a second.
echo 0 >/proc/sys/net/ipv6/conf/default/accept_dad
ip link set lo up
for name in ip{,6}tables{,-save,-restore}; do ln -s /usr/sbin/xtables-nft-multi "bin/$name"; done
[[ ! -e setup ]] || ./setup

for service in services/*; do supervise "$service" & done
echo "$host_pid" >booted
wait

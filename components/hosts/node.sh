#!/usr/bin/env bash
# All that Seedbed does on a host, as root. Calls of these functions are appended to it.
# A copy stays on the host, where `bash /opt/seedbed/node.sh reset` takes everything away again.
set -euo pipefail
umask 022
export LC_ALL=C PATH=/opt/seedbed/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
own=/opt/seedbed
staged=$own/staged
pki=/var/lib/kubelet/pki
manifests=/etc/kubernetes/manifests

fail() {
  echo "$*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

architecture() { uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/'; }

# Prints the socket of a container runtime that Seedbed did not install.
other_runtime() {
  [[ ! -e $own/runtime ]] || return 1
  local socket
  for socket in /run/crio/crio.sock /run/cri-dockerd.sock /run/containerd/containerd.sock; do
    [[ ! -S $socket ]] || { echo "$socket" && return; }
  done
  has containerd && echo /run/containerd/containerd.sock
}

with_own_runtime() { other_runtime >/dev/null || "$@"; }

listed() { [[ ! -e $own/$1 ]] || cat "$own/$1"; }

# Reading

fact() { printf '%s %s\n' "$1" "${2:-}"; }

# Never the key that is in the same file.
certificates() { [[ ! -e $1 ]] || sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$1" | base64 -w0; }

answers() { timeout 5 bash -c "exec 3<>\"/dev/tcp/\$0/\$1\"" "$1" "$2" 2>/dev/null; }

reach() { answers "$1" "$2" || fact unreachable "$1 port $2"; }

probe_runtime() {
  local socket settings
  socket=$(other_runtime) || return 0
  fact runtime "$socket"
  [[ -S $socket ]] || fact runtimeIsStopped yes
  [[ $socket == */containerd.sock ]] && has containerd || return 0
  settings=$(containerd config dump 2>/dev/null) || return 0
  grep -qi 'SystemdCgroup *= *true' <<<"$settings" || fact cgroupDriver cgroupfs
  ! grep -q '^disabled_plugins.*cri' <<<"$settings" || fact runtimeLacksCRI yes
  grep -q 'bin_dir.*/opt/cni/bin' <<<"$settings" || fact runtimeLacksCNI yes
}

probe() {
  local file
  fact time "$(date +%s)"
  fact architecture "$(architecture)"
  [[ ! -d /run/systemd/system ]] || fact systemd yes
  [[ ! -e /etc/machine-id ]] || fact machineID "$(</etc/machine-id)"
  [[ ! -e /sys/fs/cgroup/cgroup.controllers ]] || fact cgroupV2 yes
  fact addresses "$(hostname -I)"
  ! grep -qs '^nameserver 127.0.0.53' /etc/resolv.conf || fact usesResolved yes
  if [[ -e /etc/kubernetes/kubelet.conf ]] || answers 127.0.0.1 10250; then fact hasKubelet yes; fi
  ! systemctl -q is-active kubelet 2>/dev/null || fact kubeletRuns yes
  fact installed "$($own/bin/kubelet --version 2>/dev/null | sed 's/^Kubernetes v//')"
  probe_runtime
  fact cgroupDriver "$(sed -n 's/^cgroupDriver: *//p' /var/lib/kubelet/config.yaml 2>/dev/null)"
  fact trust "$(certificates /etc/kubernetes/pki/ca.crt)"
  fact client "$(certificates $pki/kubelet-client-current.pem)"
  fact serving "$(certificates $pki/serving.pem)"
  fact applied "$(listed applied.json)"
  listed settings | while read -r file; do [[ ! -e $file ]] || fact file "$(sha256sum "$file")"; done
}

# Writing

# One writer at a time, as a killed run's commands go on.
begin() {
  exec 9>/run/seedbed.lock
  flock -w 600 9
  mkdir -p $own/bin $staged
}

use_proxy() { export http_proxy=$1 https_proxy=$1 no_proxy=$2; }

# Red Hat's systems always have their CAs, in another place.
need_cas() { ! has apt-get || need_packages update-ca-certificates:ca-certificates:; }

# Usage: need_packages COMMAND:DEBIAN_PACKAGE:RED_HAT_PACKAGE...
need_packages() {
  local entry program deb rpm debs=() rpms=()
  for entry; do
    IFS=: read -r program deb rpm <<<"$entry"
    has "$program" || { debs+=("$deb") && rpms+=("$rpm"); }
  done
  ((${#debs[@]} > 0)) || return 0
  if has apt-get; then
    apt-get -qq update >&2 || true
    DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${debs[@]}" >&2
  elif has dnf; then
    dnf -q -y install "${rpms[@]}" >&2
  else
    fail "it lacks ${debs[*]}, and has neither apt-get nor dnf; install them"
  fi
}

# Usage: verify NAME PUBLISHED_NAME. NAME.sum has one checksum, or a list of them.
verify() {
  local wanted found
  wanted=$(tr -d '\r*' <"$staged/$1.sum" | awk -v name="${2//@ARCH@/$(architecture)}" 'length($1) == 64 && (NF == 1 || $2 == name) { print $1; exit }')
  read -r found _ < <(sha256sum "$staged/$1")
  [[ $found != "$wanted" ]] || return 0
  rm -f "$staged"/*
  fail "$1 has the checksum $found, and its source lists ${wanted:-none}; check nodeSettings.downloads"
}

# Usage: download NAME URL
download() {
  local url=${2//@ARCH@/$(architecture)}
  curl --fail --silent --show-error --location --globoff --retry 3 --connect-timeout 20 --output "$staged/$1" --url "$url" ||
    fail "$url could not be downloaded; check nodeSettings.downloads and httpProxy"
}

# Usage: note LIST PATH. What was there before is kept, for `reset` to put back.
note() {
  ! grep -qsxF -- "$2" "$own/$1" || return 0
  if [[ -e $2 && ! -e $own/before$2 ]]; then
    install -d -m 700 $own/before
    mkdir -p "$(dirname "$own/before$2")"
    cp -a "$2" "$own/before$2"
  fi
  echo "$2" >>"$own/$1"
}

# Usage: write PATH MODE BASE64
write() {
  mkdir -p "$(dirname "$1")"
  (umask 077 && base64 -d <<<"$3" >"$1.new")
  chmod "$2" "$1.new"
  mv -f "$1.new" "$1"
}

put() {
  note settings "$1"
  write "$1" 644 "$2"
}

# Usage: drop LIST PATH
drop() {
  rm -f "$2"
  [[ ! -e $own/before$2 ]] || mv "$own/before$2" "$2"
  grep -vxF -- "$2" "$own/$1" >"$own/$1.new" || true
  mv "$own/$1.new" "$own/$1"
}

# Usage: place FILE TARGET. Leaves a target alone that is somebody else's.
place() {
  [[ ! -e $2 ]] || grep -qsxF -- "$2" $own/programs || return 0
  mkdir -p "$(dirname "$2")"
  note programs "$2"
  mv -f "$1" "$2"
}

unpack() {
  rm -rf $own/unpacked && mkdir $own/unpacked
  tar --extract --gzip --no-same-owner --file "$staged/$1" --directory $own/unpacked
}

install_programs() {
  local file
  if ! other_runtime >/dev/null; then
    touch $own/runtime
    unpack containerd
    chmod 755 $staged/runc
    mv -f $own/unpacked/bin/* $staged/runc $own/bin/
  fi
  unpack cni
  for file in "$own"/unpacked/*; do [[ ! -x $file ]] || place "$file" "/opt/cni/bin/${file##*/}"; done
  for file in kubeadm kubelet $([[ ! -e $own/bin/ctr ]] || echo ctr); do
    ln -sf "$own/bin/$file" $staged/link
    place $staged/link "/usr/local/bin/$file"
  done
  chmod 755 $staged/kube{adm,let}
  # The kubelet comes last, as its version stands for all.
  mv -f $staged/kube{adm,let} $own/bin/
  rm -rf $own/unpacked "${staged:?}"/*
}

put_client_certificate() {
  write $pki/kubelet-client-issued.pem 600 "$1"
  ln -sfn $pki/kubelet-client-issued.pem $pki/kubelet-client-current.pem
  rm -f $pki/kubelet-client-2*.pem /etc/kubernetes/bootstrap-kubelet.conf
}

put_serving_certificate() { write $pki/serving.pem 600 "$1"; }

# The kubelet does not start on a checkpoint of another policy.
forget_pinned_cores() { rm -f /var/lib/kubelet/{cpu,memory}_manager_state; }

load_settings() {
  # A kernel may have them built in.
  modprobe -qa overlay br_netfilter 2>/dev/null || true
  /lib/systemd/systemd-sysctl /etc/sysctl.d/90-kubernetes.conf
  systemctl daemon-reload
}

# Containers outlive both this and the kubelet's restart.
restart_runtime() {
  systemctl -q enable containerd
  systemctl restart containerd
}

restart_kubelet() {
  mkdir -p $manifests
  systemctl -q enable kubelet
  systemctl stop kubelet
  # So that no report of the old kubelet has the new one's second.
  sleep 1
  restarted_at=$(date +%s)
  systemctl start kubelet
}

# Must come last: once a killed run's connection is gone, printing ends the script.
report_restart() { fact restartedAt "$restarted_at"; }

# For user data, on an image that has the programs already.
end_if_prepared() { ! has kubeadm || ! has kubelet || exit 0; }

kubelet_log() { journalctl --unit kubelet --lines 8 --output cat --no-pager | cut -c1-400; }

# Packages and containerd's data stay, and so do the rules of kube-proxy and the network plugin, until the next boot.
reset() {
  local file list socket
  [[ -d $own ]] || return 0
  begin
  systemctl -q disable --now kubelet 2>/dev/null || true
  socket=$(other_runtime) || socket=/run/containerd/containerd.sock
  # kubeadm would delete the user's static pods.
  [[ -e $manifests.kept || ! -d $manifests ]] || mv $manifests $manifests.kept
  ! has kubeadm || kubeadm reset --force --skip-phases remove-etcd-member --cri-socket "unix://$socket" >&2
  [[ ! -e $manifests.kept ]] || mv -T $manifests.kept $manifests
  systemctl stop kubepods.slice 2>/dev/null || true
  rm -f /etc/cni/net.d/{10-calico.conflist,calico-kubeconfig}
  [[ ! -e $own/runtime ]] || systemctl -q disable --now containerd 2>/dev/null || true
  # Those were the files of a node that had joined by hand.
  rm -rf $own/before/{etc/kubernetes,var/lib/kubelet}
  for list in settings programs; do
    for file in $(listed $list); do drop $list "$file"; done
  done
  systemctl daemon-reload
  rm -rf $own
}

"$@"

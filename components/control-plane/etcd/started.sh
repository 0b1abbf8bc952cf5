#!/bin/sh
# A member's startup probe. The kubelet makes an Event of what a failed probe prints, which lets start.sh raise one
# without a credential for the seed. It waits instead of failing often, since a pod gets only a few Events.
#
# Run with -euo pipefail. Needs NOTICES and HEALTH_URL.

for _ in $(seq 40); do
  is_ready=true
  timeout 2 wget -q -O /dev/null "$HEALTH_URL" 2>/dev/null || is_ready=false
  if mv "$NOTICES/event" "$NOTICES/told" 2>/dev/null; then
    cat "$NOTICES/told"
    exit 1
  fi
  [ $is_ready = false ] || exit 0
  sleep 0.25
done
echo "etcd is not ready yet"
exit 1

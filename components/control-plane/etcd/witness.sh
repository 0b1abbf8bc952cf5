#!/bin/sh
# Serves the highest revision that any member has had, as the file `revision`.
#
# Run with -euo pipefail, in an empty folder. Needs PORT and METRICS_URLS (with spaces).

trap 'exit 0' TERM
[ -s revision ] || echo 0 >revision
httpd -f -p "$PORT" &
while :; do
  for url in $METRICS_URLS; do
    now=$(timeout 2 wget -qO- "$url" 2>/dev/null | grep '^etcd_debugging_mvcc_current_revision ' | awk '{ printf "%.0f", $2 }') || continue
    [ "$now" -gt "$(cat revision)" ] || continue
    echo "$now" >next
    mv next revision
  done
  sleep 2 &
  wait $!
done

#!/bin/busybox sh
# shellcheck shell=dash
# Process 1 gets only the signals that it handles, so a bare sleep would hold every pod for its whole grace period.
trap 'exit 0' INT TERM
while :; do
  /bin/busybox sleep inf &
  wait
done

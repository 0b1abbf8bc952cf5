#!/bin/sh
# Tells HAProxy what its config cannot ask: how many clients it has files for, and where to listen. Usage: start.sh COMMAND...
# shellcheck disable=SC3045 # BusyBox's shell has this.
files=$(ulimit -Hn)
[ "$files" != unlimited ] && [ "$files" -lt 66000 ] || files=66000
# A client takes two. The rest is for DNS, and for the probes, which a full router must still answer.
export CONNECTIONS=$(((files - 400) / 2))
# A kernel without IPv6 refuses to bind it, so both families are asked for only where the pod has both.
export LISTEN=::
[ "$POD_IPS" != "$POD_IP" ] || LISTEN=$POD_IP
exec "$@"

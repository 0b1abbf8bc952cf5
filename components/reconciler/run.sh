#!/bin/sh
# Becomes `seedbed reconcile`, so that the pod's SIGTERM reaches it.
set -eu
cd "repository/$PROJECT"

# The project is a copy of Seedbed itself, or has installed it.
[ -e bin/seedbed.js ] && command=bin/seedbed.js || command=node_modules/seedbed/bin/seedbed.js
exec node "$command" reconcile "$@"

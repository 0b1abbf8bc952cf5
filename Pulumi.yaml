name: seedbed
description: Kubernetes clusters whose control planes are pods on a cluster you already have
requiredPulumiVersion: ">=3.208.0" # the first with Stash, which holds the keys
main: program.js
runtime:
  name: nodejs
  options:
    # The sources are compiled in memory on each run, so there is no build that could be stale.
    typescript: false

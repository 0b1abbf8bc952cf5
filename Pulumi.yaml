name: seedbed
description: Kubernetes clusters whose control planes are pods on a cluster you already have
main: index.ts
runtime:
  name: nodejs
  options:
    # tsx loads the sources themselves, so there is no build that could be stale.
    typescript: false
    nodeargs: --require tsx/cjs

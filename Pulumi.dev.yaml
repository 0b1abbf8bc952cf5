# The stack that `npm start` deploys on the sandbox.
config:
  seedbed:seed:
    kubeconfig: .sandbox/seed.kubeconfig
    imageRegistry: sandbox.local
    system:
      reserveExcessCapacity:
        replicas: 1
        configs: [{ resources: { cpu: 100m, memory: 128Mi } }]
  seedbed:shoots:
    demo:
      version: "1.34.3"
      deletionProtection: false
      kubeProxy:
        conntrackMaxPerCore: 0 # the limit is the whole machine's, so the sandbox leaves it alone
      addons:
        networkPlugin: none # the sandbox's worker brings the bridge plugin

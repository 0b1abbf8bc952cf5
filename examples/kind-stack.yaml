# A shoot on kind or k3s on this computer. It is workerless, since no node could reach 127.0.0.1.
config:
  seedbed:seed:
    context: kind-seed # for k3s: default
    system: { reserveExcessCapacity: { enabled: false } }
  seedbed:shoots:
    demo:
      version: "1.34.3"
      workerless: true
      deletionProtection: false
      endpoint: { serviceType: NodePort, host: 127.0.0.1, nodePort: 30443 }

# A seed for those who are not root on Linux. The README has the commands.
apiVersion: kind.x-k8s.io/v1alpha4
kind: Cluster
name: seed
nodes:
  - role: control-plane
    # Carries the shoot's `endpoint: {serviceType: NodePort, host: 127.0.0.1, nodePort: 30443}` to this computer.
    extraPortMappings:
      - { containerPort: 30443, hostPort: 30443, listenAddress: 127.0.0.1 }

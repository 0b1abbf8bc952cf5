# A shoot with machines on a KubeVirt cluster. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init kubevirt`, and replace each credential:
#   pulumi config set --secret --path credentials.web.kubeconfig < host.kubeconfig
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      cloud:
        provider: kubevirt
        namespace: web
        infraStorageClassName: ceph-block
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            virtualMachine:
              template:
                cpus: "2"
                memory: 8Gi
                primaryDisk:
                  osImage: https://images.example.com/ubuntu-24.04.qcow2
                  size: 30Gi
                  storageClassName: ceph-block
  seedbed:credentials:
    web:
      kubeconfig: "{kind: Config, clusters: [replace-me]}"

# A shoot with machines on vSphere. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init vsphere`, and replace each credential:
#   pulumi config set --secret --path credentials.web.username
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      networks:
        nodes: 10.250.0.0/16
      cloud:
        provider: vsphere
        endpoint: https://vcenter.example.com
        datacenter: main
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            templateVMName: ubuntu-24.04
            cluster: compute
            folder: /main/vm/web
            datastore: shared
            cpus: 2
            memoryMB: 8192
            diskSizeGB: 50
  seedbed:credentials:
    web:
      username: replace-me@vsphere.local
      password: replace-me

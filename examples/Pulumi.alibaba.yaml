# A shoot with machines on Alibaba Cloud. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init alibaba`, and replace each credential:
#   pulumi config set --secret --path credentials.web.accessKeyID
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      networks:
        nodes: 10.250.0.0/16
      cloud:
        provider: alibaba
        regionID: eu-central-1
        vpcID: vpc-gw80123456789abcdef
        zoneID: eu-central-1a
        vSwitchID: vsw-gw80123456789abcdef
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            instanceType: ecs.g7.large
  seedbed:credentials:
    web:
      accessKeyID: replace-me
      accessKeySecret: replace-me
      storageAccessKeyID: replace-me-too # kept inside the shoot, so a user for disks alone
      storageAccessKeySecret: replace-me-too

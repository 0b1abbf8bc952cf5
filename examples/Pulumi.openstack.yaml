# A shoot with machines on OpenStack. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init openstack`, and replace each credential:
#   pulumi config set --secret --path credentials.web.applicationCredentialID
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      networks:
        nodes: 10.250.0.0/16
      cloud:
        provider: openstack
        authURL: https://keystone.example.com:5000/v3
        region: RegionOne
        network: web
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            flavor: m1.large
            image: ubuntu-24.04
            availabilityZone: nova
            securityGroups: [web-nodes]
  seedbed:credentials:
    web:
      applicationCredentialID: replace-me
      applicationCredentialSecret: replace-me

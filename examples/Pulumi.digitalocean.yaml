# A shoot with machines on DigitalOcean. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init digitalocean`, and replace each credential:
#   pulumi config set --secret --path credentials.web.token
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      cloud:
        provider: digitalocean
        region: fra1
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            size: s-2vcpu-4gb
  seedbed:credentials:
    web:
      token: replace-me
      storageToken: replace-me-too # kept inside the shoot, so one for volumes alone

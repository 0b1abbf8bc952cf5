# A shoot with machines on Hetzner Cloud. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init hetzner`, and replace each credential:
#   pulumi config set --secret --path credentials.web.token
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      networks:
        nodes: 10.250.0.0/16
      cloud:
        provider: hetzner
        location: fsn1
        network: web
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            serverType: cx33
  seedbed:credentials:
    web:
      token: replace-me

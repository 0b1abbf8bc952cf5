# A shoot with machines on Google Cloud. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init gcp`, and replace each credential:
#   pulumi config set --secret --path credentials.web.serviceAccount < key.json
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      networks:
        nodes: 10.250.0.0/16
      cloud:
        provider: gcp
        projectID: example-web
        zone: europe-west3-a
        network: web
        subnetwork: web-nodes
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            machineType: e2-standard-2
  seedbed:credentials:
    web:
      serviceAccount: '{"type": "service_account", "private_key": "replace-me"}'

# A shoot with machines on Azure. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init azure`, and replace each credential:
#   pulumi config set --secret --path credentials.web.clientID
config:
  seedbed:seed:
    kubeconfig: seed.kubeconfig
  seedbed:shoots:
    web:
      version: "1.34.3"
      networks:
        nodes: 10.250.0.0/16
      cloud:
        provider: azure
        location: westeurope
        resourceGroup: web
        vnetName: web
        subnetName: nodes
        securityGroupName: web-nodes
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            vmSize: Standard_D2s_v5
            osDiskSize: 50
            assignPublicIP: true
  seedbed:credentials:
    web:
      clientID: replace-me
      clientSecret: replace-me
      tenantID: replace-me
      subscriptionID: replace-me

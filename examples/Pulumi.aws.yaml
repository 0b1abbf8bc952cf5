# A shoot with machines on AWS. docs/clouds.md says what must exist there first.
# Copy this file next to Pulumi.yaml, run `pulumi stack init aws`, and replace each credential:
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
        provider: aws
        region: eu-central-1
        vpcId: vpc-0123456789abcdef0
        subnetId: subnet-0123456789abcdef0 # tag it kubernetes.io/cluster/shoot--aws--web, for load balancers
      workers:
        default:
          minimum: 2
          maximum: 5
          machine:
            instanceType: m6i.large
            availabilityZone: eu-central-1a
            securityGroupIDs: [sg-0123456789abcdef0]
            instanceProfile: web-nodes # its role needs no permissions
  seedbed:credentials:
    web:
      accessKeyID: replace-me
      secretAccessKey: replace-me

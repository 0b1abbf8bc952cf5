name: hello-shoot
description: A shoot from a YAML program, with a ConfigMap inside it
runtime: yaml

config:
  kubeconfig: { type: string }
  version: { type: string, default: "1.34.3" }

variables:
  seed:
    kubeconfig: ${kubeconfig}
    system: { reserveExcessCapacity: { enabled: false } }

resources:
  system:
    type: seedbed:SeedSystem
    properties:
      seed: ${seed}

  web:
    type: seedbed:Shoot
    properties:
      seed: ${seed}
      version: ${version}
      workerless: true
      deletionProtection: false
    options:
      dependsOn: ["${system}"]

  inside:
    type: pulumi:providers:kubernetes
    properties:
      kubeconfig: ${web.kubeconfig}
      clusterIdentifier: web # so that a renewed certificate replaces nothing

  greeting:
    type: kubernetes:core/v1:ConfigMap
    properties:
      metadata: { name: greeting }
      data: { from: yaml }
    options:
      provider: ${inside}

outputs:
  endpoint: ${web.endpoint}
  kubeconfig: ${web.kubeconfig}

config:
  seedbed:seed: { monitoring: true, system: { enabled: false } }
  seedbed:shootDefaults:
    version: "1.36.3"
    endpoint: { sourceRanges: [203.0.113.0/24] }
    cloud: { provider: hetzner, network: shoots }
    workers: { default: { minimum: 1, maximum: 3, machine: { serverType: cx33 } } }
    kubeAPIServer:
      oidc: { issuerURL: "https://login.example.com", clientID: kubernetes, groupsClaim: groups }
    access: { admins: { groups: ["oidc:platform"] }, viewers: { groups: ["oidc:engineers"] } }

config:
  seedbed:extends: [staging.yaml]
  seedbed:reconcile: { wave: 3, policyConfig: production }
  seedbed:shootDefaults:
    highAvailability: zone
    maintenance: { start: "0 3 * * *", duration: 2h, timeZone: Europe/Berlin }
    etcd: { backup: { keep: { hourly: 48, daily: 14, weekly: 8 } } }
    workers: { default: { minimum: 3, maximum: 12, machine: { serverType: cx43 } } }
    kubeAPIServer: { auditPolicy: { rules: [{ level: Metadata }] } }

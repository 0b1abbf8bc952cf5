config:
  seedbed:extends: [base.yaml]
  seedbed:seed: { context: seed-eu, zones: [eu-a, eu-b, eu-c] }
  seedbed:shootDefaults: { cloud: { location: fsn1 } }

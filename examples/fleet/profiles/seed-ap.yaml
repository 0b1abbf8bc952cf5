config:
  seedbed:extends: [base.yaml]
  seedbed:seed: { context: seed-ap, zones: [ap-a, ap-b, ap-c] }
  seedbed:shootDefaults: { cloud: { location: sin } }

config:
  seedbed:extends: [base.yaml]
  seedbed:seed: { context: seed-us, zones: [us-a, us-b, us-c] }
  seedbed:shootDefaults: { cloud: { location: ash } }

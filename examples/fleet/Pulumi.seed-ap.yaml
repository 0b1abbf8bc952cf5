config:
  seedbed:extends: [profiles/seed-ap.yaml]
  seedbed:seed: { system: { enabled: true } }

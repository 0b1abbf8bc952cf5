config:
  seedbed:extends: [profiles/seed-us.yaml]
  seedbed:seed: { system: { enabled: true } }

config:
  seedbed:extends: [profiles/seed-eu.yaml]
  seedbed:seed: { system: { enabled: true } }

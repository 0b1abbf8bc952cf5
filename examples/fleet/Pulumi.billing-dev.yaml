config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/development.yaml]
  seedbed:shoots:
    billing: { endpoint: { host: billing.dev.example.com } }
  seedbed:credentials:
    billing: { token: replace-me }

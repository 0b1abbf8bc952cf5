config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/development.yaml]
  seedbed:shoots:
    data: { endpoint: { host: data.dev.example.com } }
  seedbed:credentials:
    data: { token: replace-me }

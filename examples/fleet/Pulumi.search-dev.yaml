config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/development.yaml]
  seedbed:shoots:
    search: { endpoint: { host: search.dev.example.com } }
  seedbed:credentials:
    search: { token: replace-me }

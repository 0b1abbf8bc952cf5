config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/development.yaml]
  seedbed:shoots:
    maps: { endpoint: { host: maps.dev.example.com } }
  seedbed:credentials:
    maps: { token: replace-me }

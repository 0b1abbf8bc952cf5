config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/development.yaml]
  seedbed:shoots:
    media: { endpoint: { host: media.dev.example.com } }
  seedbed:credentials:
    media: { token: replace-me }

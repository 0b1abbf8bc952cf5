config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/development.yaml]
  seedbed:shoots:
    chat: { endpoint: { host: chat.dev.example.com } }
  seedbed:credentials:
    chat: { token: replace-me }

config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/development.yaml]
  seedbed:shoots:
    mail: { endpoint: { host: mail.dev.example.com } }
  seedbed:credentials:
    mail: { token: replace-me }

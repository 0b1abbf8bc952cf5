config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/production.yaml]
  seedbed:shoots:
    chat: { endpoint: { host: chat.prod.example.com } }
  seedbed:credentials:
    chat: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

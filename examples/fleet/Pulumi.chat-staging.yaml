config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/staging.yaml]
  seedbed:shoots:
    chat: { endpoint: { host: chat.staging.example.com } }
  seedbed:credentials:
    chat: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/production.yaml]
  seedbed:shoots:
    media: { endpoint: { host: media.prod.example.com } }
  seedbed:credentials:
    media: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/production.yaml]
  seedbed:shoots:
    data: { endpoint: { host: data.prod.example.com } }
  seedbed:credentials:
    data: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

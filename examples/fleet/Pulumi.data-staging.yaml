config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/staging.yaml]
  seedbed:shoots:
    data: { endpoint: { host: data.staging.example.com } }
  seedbed:credentials:
    data: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/staging.yaml]
  seedbed:shoots:
    media: { endpoint: { host: media.staging.example.com } }
  seedbed:credentials:
    media: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

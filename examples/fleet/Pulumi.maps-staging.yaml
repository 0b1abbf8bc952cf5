config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/staging.yaml]
  seedbed:shoots:
    maps: { endpoint: { host: maps.staging.example.com } }
  seedbed:credentials:
    maps: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

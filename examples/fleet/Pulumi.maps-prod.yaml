config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/production.yaml]
  seedbed:shoots:
    maps: { endpoint: { host: maps.prod.example.com } }
  seedbed:credentials:
    maps: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

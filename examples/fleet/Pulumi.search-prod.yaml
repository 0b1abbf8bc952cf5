config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/production.yaml]
  seedbed:shoots:
    search: { endpoint: { host: search.prod.example.com } }
  seedbed:credentials:
    search: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

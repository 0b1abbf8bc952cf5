config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/staging.yaml]
  seedbed:shoots:
    search: { endpoint: { host: search.staging.example.com } }
  seedbed:credentials:
    search: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/staging.yaml]
  seedbed:shoots:
    web: { endpoint: { host: web.staging.example.com } }
  seedbed:credentials:
    web: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/staging.yaml]
  seedbed:shoots:
    billing: { endpoint: { host: billing.staging.example.com } }
  seedbed:credentials:
    billing: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

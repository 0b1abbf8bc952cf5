config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/production.yaml]
  seedbed:shoots:
    billing: { endpoint: { host: billing.prod.example.com } }
  seedbed:credentials:
    billing: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/production.yaml]
  seedbed:shoots:
    web: { endpoint: { host: web.prod.example.com } }
  seedbed:credentials:
    web: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

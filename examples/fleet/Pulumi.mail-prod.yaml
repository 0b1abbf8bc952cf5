config:
  seedbed:extends: [profiles/seed-us.yaml, profiles/production.yaml]
  seedbed:shoots:
    mail: { endpoint: { host: mail.prod.example.com } }
  seedbed:credentials:
    mail: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

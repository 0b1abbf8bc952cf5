config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/production.yaml]
  seedbed:shoots:
    shop: { endpoint: { host: shop.prod.example.com } }
  seedbed:credentials:
    shop: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

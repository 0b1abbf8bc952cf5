config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/staging.yaml]
  seedbed:shoots:
    shop: { endpoint: { host: shop.staging.example.com } }
  seedbed:credentials:
    shop: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

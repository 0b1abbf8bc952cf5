config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/development.yaml]
  seedbed:shoots:
    shop: { endpoint: { host: shop.dev.example.com } }
  seedbed:credentials:
    shop: { token: replace-me }

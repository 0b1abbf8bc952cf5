config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/staging.yaml]
  seedbed:shoots:
    games: { endpoint: { host: games.staging.example.com } }
  seedbed:credentials:
    games: { token: replace-me, s3AccessKeyID: replace-me, s3SecretAccessKey: replace-me }

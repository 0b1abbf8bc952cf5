config:
  seedbed:extends: [profiles/seed-ap.yaml, profiles/development.yaml]
  seedbed:shoots:
    games: { endpoint: { host: games.dev.example.com } }
  seedbed:credentials:
    games: { token: replace-me }

config:
  seedbed:extends: [profiles/seed-eu.yaml, profiles/development.yaml]
  seedbed:shoots:
    web: { endpoint: { host: web.dev.example.com }, hibernation: null } # awake, so that every change is tried here first
  seedbed:credentials:
    web: { token: replace-me }

config:
  seedbed:extends: [base.yaml]
  seedbed:reconcile: { wave: 1 }
  seedbed:shootDefaults:
    version: "1.37.2"
    hibernation: { schedules: [{ sleep: "0 20 * * 1-5", wake: "0 7 * * 1-5", timeZone: Europe/Berlin }] }

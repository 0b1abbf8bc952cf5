config:
  seedbed:extends: [base.yaml]
  seedbed:reconcile: { wave: 2 }
  seedbed:shootDefaults:
    etcd: { backup: { s3: { endpoint: "https://s3.example.com", bucket: etcd } } }

config:
  seedbed:extends: [base.yaml]
  seedbed:reconcile: { wave: 2 }
  seedbed:shootDefaults:
    etcd:
      backup:
        s3: { endpoint: "https://s3.example.com", bucket: etcd }
        recipients: [] # put the public key from `age-keygen` here, unless the state has a backup of its own

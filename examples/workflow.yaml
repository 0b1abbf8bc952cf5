# Copy to .github/workflows/ in a repository like examples/fleet.
name: clusters
on:
  pull_request:
  push: { branches: [main] }
  schedule: [{ cron: "7,37 * * * *" }] # schedules, renewals and repairs happen only in a pass

permissions: { contents: read }

jobs:
  # Needs no credential, so it is safe on anyone's pull request.
  check:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22, cache: npm }
      - run: npm ci --ignore-scripts --script-shell=true
      - run: npx seedbed check Pulumi.*.yaml

  reconcile:
    needs: check
    if: ${{ github.event_name != 'pull_request' && !failure() && !cancelled() }}
    runs-on: ubuntu-latest
    concurrency: reconcile
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 22, cache: npm }
      - uses: pulumi/actions@v6
      # A package's script could change the code that the next step runs with the keys.
      - run: npm ci --ignore-scripts --script-shell=true
      - env:
          SEEDS: ${{ secrets.SEEDS_KUBECONFIG }} # one context for each seed
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: |
          install -D -m 600 <(echo "$SEEDS") ~/.kube/config
          exec node_modules/.bin/seedbed reconcile --all

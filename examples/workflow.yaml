# Copy to .github/workflows/. Every Pulumi.<stack>.yaml but dev's is a stack; those named seed-* are deployed first.
name: clusters
on:
  pull_request:
  push: { branches: [main] }
  schedule: [{ cron: "17 4 * * 2" }] # certificates are renewed only by a run

permissions: { contents: read }

jobs:
  stacks:
    runs-on: ubuntu-latest
    outputs:
      seeds: ${{ steps.list.outputs.seeds }}
      shoots: ${{ steps.list.outputs.shoots }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          stacks=$(printf '%s\n' Pulumi.*.yaml | jq -Rn '[inputs | ltrimstr("Pulumi.") | rtrimstr(".yaml")] - ["dev"]')
          echo "seeds=$(jq -c 'map(select(startswith("seed-")))' <<<"$stacks")" >>"$GITHUB_OUTPUT"
          echo "shoots=$(jq -c 'map(select(startswith("seed-") | not))' <<<"$stacks")" >>"$GITHUB_OUTPUT"

  seeds:
    needs: stacks
    if: needs.stacks.outputs.seeds != '[]' # an empty matrix is an error
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: { stack: "${{ fromJSON(needs.stacks.outputs.seeds) }}" }
    concurrency: stack-${{ matrix.stack }}
    steps: &deploy
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20, cache: npm }
      - uses: pulumi/actions@v6
      - run: npm ci
      - env:
          STACK: ${{ matrix.stack }}
          COMMAND: ${{ github.event_name == 'pull_request' && 'preview' || 'up --yes' }}
          SEEDS: ${{ secrets.SEEDS_KUBECONFIG }} # one context for each seed
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
        run: |
          install -D -m 600 <(echo "$SEEDS") ~/.kube/config
          read -ra command <<<"$COMMAND"
          pulumi "${command[@]}" --stack "$STACK" --policy-pack policy --diff

  shoots:
    needs: [stacks, seeds]
    if: ${{ !failure() && !cancelled() && needs.stacks.outputs.shoots != '[]' }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      max-parallel: 10
      matrix: { stack: "${{ fromJSON(needs.stacks.outputs.shoots) }}" }
    concurrency: stack-${{ matrix.stack }}
    steps: *deploy

# One batch over four runners.
name: Migrate the packages
on: workflow_dispatch
permissions:
  contents: read

jobs:
  migrate:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [0, 1, 2, 3]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: your-org/agentao@v2.0.0
      - name: Run this shard
        env:
          SHARD: ${{ strategy.job-index }}/${{ strategy.job-total }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
        run: agentao batch migrate.yaml --params packages.csv --shard "$SHARD" --max-time 50m --out results
      # Hidden files are not uploaded, so the copies of interrupted tasks stay behind.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.shard }}
          path: results

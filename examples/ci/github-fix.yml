# Repairs failing tests and opens a pull request. The job with the model has no token that can write, and the job with
# the token gets only the patch. The repository's settings must allow Actions to create pull requests.
name: Fix the tests
on: workflow_dispatch
permissions:
  contents: read

jobs:
  fix:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: your-org/agentao@v0.5.0
        with:
          prompt: The tests fail. Find the cause and fix it.
          auto: true
          verify: make test
          protect: tests/**
          patch: fix.patch
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          OPENAI_MODEL: ${{ vars.OPENAI_MODEL }}
      - uses: actions/upload-artifact@v4
        with:
          name: patch
          path: fix.patch

  propose:
    needs: fix
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: patch
          path: ${{ runner.temp }}
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          [ -s "$RUNNER_TEMP/fix.patch" ] || exit 0
          git switch --create "fix-tests-$GITHUB_RUN_ID"
          git apply --index "$RUNNER_TEMP/fix.patch"
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message 'Fix the failing tests'
          git push --set-upstream origin HEAD
          gh pr create --fill

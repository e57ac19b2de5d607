name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: The tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(jq -r .version deno.json)"
      - run: scripts/deno task release
      - name: Test the Linux binary as it is shipped
        run: |
          tar -xzf dist/release/*-x86_64-unknown-linux-gnu.tar.gz -C "$RUNNER_TEMP" --strip-components 1
          AGENTAO_TEST_PROGRAM="[\"$RUNNER_TEMP/agentao\"]" scripts/deno test -A --no-check --parallel tests/e2e
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist/release

  start:
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - uses: actions/download-artifact@v5
        with:
          name: release
      - name: The binary edits files and runs a sandboxed command
        shell: bash
        env:
          TARGET: ${{ matrix.target }}
        run: |
          name="agentao-${GITHUB_REF_NAME#v}-$TARGET"
          if [ -f "$name.zip" ]; then unzip -q "$name.zip"; else tar -xzf "$name.tar.gz"; fi
          program="$PWD/$name/agentao"
          if [ "$RUNNER_OS" = Windows ]; then program=$(cygpath -m "$program.exe"); fi
          AGENTAO_TEST_PROGRAM="[\"$program\"]" deno test -A --no-check tests/e2e/platform_test.ts

  publish:
    needs: [check, start]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
      - run: sha256sum --check SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}

name: CI

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@4b73464bb391d4059bd26b0524d20df3927bd417 # v6.3.0
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - name: Check that the archive of the last release holds that commit's source
        run: |
          make release-source RELEASE_SOURCE="$RUNNER_TEMP/release.tar.gz"
          cmp <(gzip -dc "$RUNNER_TEMP/release.tar.gz") <(gzip -dc test/compat/testdata/release.tar.gz)
      - run: make lint-workflows
      - name: Allow the user namespace in which the image test runs the agent
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

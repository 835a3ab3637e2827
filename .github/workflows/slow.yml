# These tests wait on real timers, make load or build images, so they hold up no pull request.
name: Slow tests

on:
  schedule:
    - cron: "43 3 * * *"
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test-slow:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@4b73464bb391d4059bd26b0524d20df3927bd417 # v6.3.0
        with:
          go-version: "1.26"
          check-latest: true
          cache-dependency-path: "**/go.sum"
      - name: Allow the user namespace in which the image test runs the agent
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make test-slow

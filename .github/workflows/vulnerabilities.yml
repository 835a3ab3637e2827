# This is apart from CI, since its result changes when the code does not.
name: Vulnerabilities

on:
  schedule:
    - cron: "17 5 * * *"
  pull_request:
    paths: [go.mod, go.sum]
  workflow_call:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@4b73464bb391d4059bd26b0524d20df3927bd417 # v6.3.0
        with:
          go-version: "1.26"
          check-latest: true
      - run: make vuln

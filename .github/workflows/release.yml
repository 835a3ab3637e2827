name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yml
  slow:
    uses: ./.github/workflows/slow.yml
  vulnerabilities:
    uses: ./.github/workflows/vulnerabilities.yml

  publish:
    needs: [ci, slow, vulnerabilities]
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write # For the release and its files.
      packages: write # For the image.
    defaults:
      run:
        shell: bash # Naming it turns on pipefail.
    env:
      VERSION: ${{ github.ref_name }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@4b73464bb391d4059bd26b0524d20df3927bd417 # v6.3.0
        with:
          go-version: "1.26"
          check-latest: true
          cache: false # What is published takes nothing from an earlier run.
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Push the image
        run: make image IMAGE="ghcr.io/${GITHUB_REPOSITORY,,}:$VERSION" | tee "$RUNNER_TEMP/image.log"
      - name: Build the archives, and an install.yaml that names the image by its digest
        run: make dist IMAGE="$(sed -n 's/^Pushed //p' "$RUNNER_TEMP/image.log")"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: >-
          gh release create "$VERSION" --draft --verify-tag --generate-notes --notes "Built with $(go env GOVERSION)."
          dist/*.tar.gz dist/install.yaml dist/checksums.txt

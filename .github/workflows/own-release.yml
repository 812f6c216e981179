name: Release
on:
  push:
    tags: ["yardrt-v[0-9]*"] # The example's tags. Tags like v1.0 are wheelyard's own.
permissions: {}
jobs:
  release:
    uses: $/.github/workflows/release.yml
    permissions: { attestations: write, contents: write, id-token: write, pull-requests: read }
    with:
      project: examples/runtime
      identity-provider: ${{ vars.WHEELYARD_IDENTITY_PROVIDER }}
      github-release: true
      attest: ${{ !github.event.repository.private }} # A private one needs GitHub Enterprise Cloud.
      to: ${{ vars.EXAMPLE_RELEASE_TO }}

name: Release
on:
  push:
    tags: ["yardrt-v[0-9]*"] # The example's tags. Tags like v1.0 are wheelyard's own.
permissions: {}
jobs:
  release:
    uses: $/.github/workflows/release.yml
    permissions: { contents: read, id-token: write }
    with:
      project: examples/runtime
      identity-provider: ${{ vars.WHEELYARD_IDENTITY_PROVIDER }}
      to: ${{ vars.EXAMPLE_RELEASE_TO }}

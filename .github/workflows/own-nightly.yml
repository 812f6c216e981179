name: Nightly
on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
permissions: {}
jobs:
  nightly:
    if: vars.WHEELYARD_IDENTITY_PROVIDER != '' # Skipped until the bucket is set up.
    uses: $/.github/workflows/nightly.yml
    permissions: { contents: read, id-token: write, issues: write, pull-requests: write }
    with:
      project: examples/runtime
      report-failures: true
      identity-provider: ${{ vars.WHEELYARD_IDENTITY_PROVIDER }}
      to: ${{ vars.EXAMPLE_NIGHTLY_TO }}

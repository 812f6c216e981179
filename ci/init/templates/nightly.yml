name: Nightly
on:
  schedule:
    - cron: "23 2 * * *"
  workflow_dispatch:
permissions: {}
jobs:
  nightly:
    if: vars.WHEELYARD_IDENTITY_PROVIDER != '' # Skipped until the bucket is set up.
    uses: __REPOSITORY__/.github/workflows/nightly.yml@__REF__
    permissions: { contents: read, id-token: write, issues: write, pull-requests: write }
    with:
      project: __PROJECT__
      report-failures: true
      identity-provider: ${{ vars.WHEELYARD_IDENTITY_PROVIDER }}

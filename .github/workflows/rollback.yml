name: Rollback issues

on:
  push:
    branches: [main]
  workflow_dispatch:
    inputs:
      since:
        description: Catch up from a date, or an age such as "3 days"
        required: true

permissions: {}

# No concurrency group: one would cancel a waiting run, and lose its rollbacks.
jobs:
  rollback:
    name: File rollback issues
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read # The commits.
      issues: write # The issue.
      pull-requests: write # The comment that links to it.
    steps:
      # Only for the action below.
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: ./.github/actions/rollback
        with:
          since: ${{ inputs.since }}

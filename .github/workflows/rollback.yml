name: Reusable rollback issues

# No concurrency group: one would cancel a waiting run, and lose its rollbacks.
on:
  workflow_call:
    inputs:
      since:
        description: Catch up from a date, or an age such as "3 days", instead of reading a push.
        type: string
      label:
        description: The label of the issues.
        type: string
        default: rollback
      patterns:
        description: Extra rollback patterns, one regular expression per line, each with a group named pr or commit.
        type: string

permissions: {}

jobs:
  rollback:
    name: File rollback issues
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read # To read the commits.
      issues: write # To file the issue.
      pull-requests: write # To link to the issue from the pull request.
    steps:
      - uses: $/.github/actions/rollback
        with:
          since: ${{ inputs.since }}
          label: ${{ inputs.label }}
          patterns: ${{ inputs.patterns }}

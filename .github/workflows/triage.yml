name: Reusable triage

on:
  workflow_call:
    inputs:
      project:
        description: The project's folder in the repository.
        type: string
        default: .
    secrets:
      token:
        description: A token that can read the organization's teams, to request their review.
        required: false

permissions: {}

jobs:
  triage:
    name: Triage
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read # To read the config.
      issues: write # To reply to an issue.
      pull-requests: write # To add labels and reviewers.
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          # Whatever the event, a pull request's own files must not reach a job that can write.
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: $/.github/actions/setup
      - name: Triage
        shell: bash
        working-directory: ${{ inputs.project }}
        env:
          GITHUB_TOKEN: ${{ secrets.token || github.token }}
        run: wheelyard github.triage

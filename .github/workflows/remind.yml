name: Reusable reminders

on:
  workflow_call:
    inputs:
      project:
        description: The project's folder in the repository.
        type: string
        default: .

permissions: {}

jobs:
  remind:
    name: Remind
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read # To read the config.
      pull-requests: write # To post reminders.
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
      - uses: $/.github/actions/setup
      - name: Remind
        shell: bash
        working-directory: ${{ inputs.project }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: wheelyard github.remind

name: wheelyard rollback issues
description: Files one issue for each pull request that a push rolls back.

inputs:
  since:
    description: Catch up from a date, or an age such as "3 days", instead of reading a push.
  label:
    description: The label of the issues.
    default: rollback
  patterns:
    description: Extra rollback patterns, one regular expression per line, each with a group named pr or commit.
  token:
    description: A token that can read contents, and write issues and pull requests.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install wheelyard
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/wheelyard"
        "$RUNNER_TEMP/wheelyard/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
    - name: Look for rollbacks
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        LABEL: ${{ inputs.label }}
        PATTERNS: ${{ inputs.patterns }}
        SINCE: ${{ inputs.since }}
      run: >-
        "$RUNNER_TEMP/wheelyard/bin/wheelyard" github.rollback --label="$LABEL"
        ${PATTERNS:+"--pattern=$PATTERNS"} ${SINCE:+"--since=$SINCE"}

name: wheelyard bisect
description: After a failed build, finds its culprit, and uploads that with the error for `github.failure`.

inputs:
  project:
    description: The project's folder in the workspace.
    default: .
  name:
    description: A name for the job that failed.
    required: true
  good:
    description: The last commit that passed. Without one, only the error is uploaded.
  flag:
    description: The flag that selects the job's builds, or its sanitizer.

runs:
  using: composite
  steps:
    - name: Find the culprit
      if: inputs.good != ''
      continue-on-error: true # It fails unless it finds one commit.
      shell: bash
      working-directory: ${{ inputs.project }}
      env:
        JOB_FLAG: ${{ inputs.flag }}
        JOB_GOOD: ${{ inputs.good }}
      run: |
        mkdir -p "$RUNNER_TEMP/failure"
        wheelyard bisect --good="$JOB_GOOD" --format=json -- build --test --nightly "$JOB_FLAG" \
          > "$RUNNER_TEMP/failure/bisect.json"
    - name: Upload the report
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
      with:
        name: failure-${{ inputs.name }}
        path: ${{ runner.temp }}/failure
        if-no-files-found: ignore
        overwrite: true
        retention-days: 14

name: Set up wheelyard
description: Installs wheelyard, and restores its toolchains and caches.

inputs:
  project:
    description: The project's folder in the workspace.
    default: .
  cache:
    description: A cache name, shared by jobs that build the same targets. Without one, nothing is cached.

runs:
  using: composite
  steps:
    - name: Install wheelyard
      id: install
      shell: bash
      # Only `wheelyard` is added to the PATH, so that the job's own Python stays first.
      run: | # zizmor: ignore[github-env] The path is the runner's own.
        python3 -m venv "$RUNNER_TEMP/wheelyard"
        "$RUNNER_TEMP/wheelyard/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../../.."
        install -D "$RUNNER_TEMP/wheelyard/bin/wheelyard" "$RUNNER_TEMP/wheelyard/path/wheelyard"
        echo "$RUNNER_TEMP/wheelyard/path" >> "$GITHUB_PATH"
        echo "recipes=$(git hash-object "$GITHUB_ACTION_PATH/../../../toolchains/recipes.py")" >> "$GITHUB_OUTPUT"
    - name: Restore the toolchains
      if: inputs.cache != ''
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ~/.cache/wheelyard/toolchains
          ~/.cache/wheelyard/uv
        key: "wheelyard-toolchains-${{ runner.arch }}-${{ inputs.cache }}\
          -${{ steps.install.outputs.recipes }}\
          -${{ hashFiles(format('{0}/wheelyard.lock', inputs.project)) }}\
          -${{ hashFiles(format('{0}/pyproject.toml', inputs.project), format('{0}/**/*.patch', inputs.project)) }}"
        restore-keys: "wheelyard-toolchains-${{ runner.arch }}-${{ inputs.cache }}\
          -${{ steps.install.outputs.recipes }}\
          -${{ hashFiles(format('{0}/wheelyard.lock', inputs.project)) }}-"
    - name: Restore the results of builds, wheel tests and lint
      if: inputs.cache != ''
      uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: |
          ~/.cache/wheelyard/actions
          ~/.cache/wheelyard/wheel-tests
          ~/.cache/wheelyard/lint
        key: "wheelyard-results-${{ runner.arch }}-${{ inputs.cache }}\
          -${{ hashFiles(format('{0}/wheelyard.lock', inputs.project)) }}-${{ github.sha }}"
        restore-keys: "wheelyard-results-${{ runner.arch }}-${{ inputs.cache }}\
          -${{ hashFiles(format('{0}/wheelyard.lock', inputs.project)) }}-"

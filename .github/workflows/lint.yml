name: Lint

on: pull_request

permissions: {}

concurrency:
  group: lint-${{ github.ref }}
  cancel-in-progress: true

jobs:
  lint:
    name: Lint the changed files
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0 # The merge base.
          persist-credentials: false
      - name: Install the project
        run: python3 -m venv .venv && .venv/bin/pip install -qe .
      - name: Lint
        run: .venv/bin/wheelyard lint --dependents --format github

name: Reusable presubmit

# These jobs run a fork's code, so they get no secrets, no cloud credentials and no write access.
on:
  workflow_call:
    inputs:
      project:
        description: The project's folder in the repository.
        type: string
        default: .
      runner:
        description: The label of the runners that run Bazel.
        type: string
        default: ubuntu-24.04
      to:
        description: The destination whose last release the API is compared with. Default, the config's.
        type: string
      lint-requirements:
        description: The packages that the linted code imports, as lines of a requirements file.
        type: string

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      groups: ${{ steps.matrix.outputs.groups }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
      - name: Group the builds
        id: matrix
        working-directory: ${{ inputs.project }}
        run: wheelyard matrix --grouped --format json

  test:
    name: Test ${{ matrix.name }}
    needs: plan
    runs-on: ${{ inputs.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.groups) }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          lfs: true
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
        with:
          project: ${{ inputs.project }}
          cache: ${{ matrix.name }}
      - name: Test
        working-directory: ${{ inputs.project }}
        env:
          JOB_ONLY: ${{ matrix.only }}
        run: wheelyard test --only="$JOB_ONLY"
      - name: Compare the API with the last release
        continue-on-error: true # A pull request may break the API before the version is raised.
        working-directory: ${{ inputs.project }}
        env:
          JOB_ONLY: ${{ matrix.only }}
          JOB_AT: ${{ inputs.to }}
        run: wheelyard releases.compare --anonymous --only="$JOB_ONLY" ${JOB_AT:+--at="$JOB_AT"}
      - name: Upload the logs
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: logs-test-${{ matrix.name }}
          path: ${{ inputs.project }}/wheelyard-artifacts
          overwrite: true
          retention-days: 14

  check:
    name: Check
    runs-on: ${{ inputs.runner }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
        with:
          project: ${{ inputs.project }}
          cache: check
      - name: Check
        working-directory: ${{ inputs.project }}
        run: wheelyard check

  lint:
    name: Lint
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0 # To find the merge base.
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
        with:
          project: ${{ inputs.project }}
          cache: lint
      - name: Install the linted code's requirements
        if: inputs.lint-requirements != ''
        working-directory: ${{ inputs.project }}
        env:
          REQUIREMENTS: ${{ inputs.lint-requirements }}
        run: |
          python3 -m venv .venv
          printenv REQUIREMENTS > .venv/requirements.txt
          .venv/bin/pip install --quiet --requirement .venv/requirements.txt
      - name: Lint
        working-directory: ${{ inputs.project }}
        run: wheelyard lint --dependents --format github

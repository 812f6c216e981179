name: Reusable nightly

on:
  workflow_call:
    inputs:
      project:
        description: The project's folder in the repository.
        type: string
        default: .
      to:
        description: Where to publish, instead of the config's destination.
        type: string
      identity-provider:
        description: The full name of a Google Cloud workload identity provider.
        type: string
      service-account:
        description: A service account to impersonate. Without one, the workload identity needs the bucket role.
        type: string
      runner:
        description: The label of the runners that build.
        type: string
        default: ubuntu-24.04
      publish-runner:
        description: The label of the runners that access the destination.
        type: string
        default: ubuntu-24.04
      gpu-runner:
        description: The label of a runner with a GPU. Without one, the wheels are not tested on a GPU.
        type: string
      gpu-builds:
        description: A glob that selects the builds whose groups are tested on the GPU runner.
        type: string
        default: "*_x86_64"
      cache:
        description: Use Actions caches, which any workflow of the default branch can write.
        type: boolean
        default: true
      public-symbols:
        description: Let a public repository's artifacts hold symbols that are not published with the wheels.
        type: boolean
        default: false
      sanitizers:
        description: A JSON list of sanitizers to test with, such as ["address", "undefined"].
        type: string
        default: "[]"
      report-failures:
        description: "Bisect a failure, and keep an issue for it. The caller must grant `issues: write` and `pull-requests: write`."
        type: boolean
        default: false
      keep:
        description: Keep this many of the newest nightlies.
        type: number
        default: 10
      keep-days:
        description: Also keep the nightlies that were published within this many days.
        type: number
        default: 30

jobs:
  release:
    name: Release
    uses: $/.github/workflows/release.yml
    permissions:
      contents: read
      id-token: write # To publish.
    with:
      nightly: true
      project: ${{ inputs.project }}
      to: ${{ inputs.to }}
      identity-provider: ${{ inputs.identity-provider }}
      service-account: ${{ inputs.service-account }}
      runner: ${{ inputs.runner }}
      publish-runner: ${{ inputs.publish-runner }}
      gpu-runner: ${{ inputs.gpu-runner }}
      gpu-builds: ${{ inputs.gpu-builds }}
      cache: ${{ inputs.cache }}
      public-symbols: ${{ inputs.public-symbols }}
      bisect: ${{ inputs.report-failures }}

  # A finding fails the run, but holds no nightly back.
  sanitize:
    name: Sanitize ${{ matrix.sanitizer }}
    needs: release
    if: ${{ !cancelled() && needs.release.result == 'success' && inputs.sanitizers != '[]' }}
    runs-on: ${{ inputs.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        sanitizer: ${{ fromJSON(inputs.sanitizers) }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: 0 # To get the tags.
          lfs: true
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
        with:
          project: ${{ inputs.project }}
          cache: ${{ inputs.cache && matrix.sanitizer || '' }}
      - name: Test with the sanitizer
        shell: bash
        working-directory: ${{ inputs.project }}
        env:
          JOB_SANITIZER: ${{ matrix.sanitizer }}
          WHEELYARD_FAILURE_FILE: ${{ runner.temp }}/failure/error.json
        run: wheelyard build --test --nightly --sanitize="$JOB_SANITIZER"
      - if: failure() && inputs.report-failures
        uses: $/.github/actions/bisect
        with:
          project: ${{ inputs.project }}
          name: sanitize-${{ matrix.sanitizer }}
          good: ${{ needs.release.outputs.previous }}
          flag: --sanitize=${{ matrix.sanitizer }}

  prune:
    name: Prune
    needs: release
    # The default condition would also skip this job when the release skipped its GPU job.
    if: ${{ !cancelled() && needs.release.result == 'success' }}
    runs-on: ${{ inputs.publish-runner }}
    timeout-minutes: 30
    permissions:
      contents: read
      id-token: write # To delete old nightlies.
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          path: source # The config says whether there are symbols to prune elsewhere.
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
      - if: inputs.identity-provider != ''
        uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          workload_identity_provider: ${{ inputs.identity-provider }}
          service_account: ${{ inputs.service-account }}
      - name: Prune
        shell: bash
        working-directory: source/${{ inputs.project }}
        env:
          AT: ${{ needs.release.outputs.destination }}
          DAYS: ${{ inputs.keep-days }}
          KEEP: ${{ inputs.keep }}
        run: wheelyard releases.prune --at="$AT" --keep="$KEEP" --older-than="$DAYS" --yes

  # It has the caller's permissions, and checks out nothing. Naming any here would fail every caller that lacks them.
  report: # zizmor: ignore[excessive-permissions]
    name: Report
    needs: [release, sanitize, prune]
    if: ${{ !cancelled() && inputs.report-failures }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: $/.github/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: failure-*
          path: ${{ runner.temp }}/failures
      - name: Update the issue
        shell: bash
        env:
          GITHUB_TOKEN: ${{ github.token }}
          JOB_PASSED: >-
            ${{ needs.release.result == 'success' && needs.prune.result == 'success'
            && (needs.sanitize.result == 'success' || inputs.sanitizers == '[]') && '--passed' || '' }}
        run: wheelyard github.failure --reports="$RUNNER_TEMP/failures" ${JOB_PASSED:+"$JOB_PASSED"}

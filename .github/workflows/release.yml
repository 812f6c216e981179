name: Reusable release

# No concurrency group: one would cancel a waiting release, and publishers may safely race.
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
      include:
        description: A glob of the artifacts in which your own jobs left more wheels or sdists of this release.
        type: string
      nightly:
        description: Build a .dev version, and publish it to the nightly destination.
        type: boolean
        default: false
      cache:
        description: Use Actions caches, which any workflow of the default branch can write.
        type: boolean
        default: false
      public-symbols:
        description: Let a public repository's artifacts hold symbols that are not published with the wheels.
        type: boolean
        default: false
      bisect:
        description: When a build fails, look for its culprit since the last version at the destination.
        type: boolean
        default: false
      github-release:
        description: "Make the GitHub Release. The caller must grant `contents: write`."
        type: boolean
        default: false
      github-files:
        description: Attach the wheels and sdists to the GitHub Release.
        type: boolean
        default: false
      attest:
        description: "Attest the provenance of the published files. The caller must grant `attestations: write`."
        type: boolean
        default: false
    outputs:
      previous:
        description: The commit of the last version that was published there before.
        value: ${{ jobs.plan.outputs.previous }}
      destination:
        description: Where the release was published.
        value: ${{ jobs.plan.outputs.destination }}

defaults:
  run:
    shell: bash

# The JOB_ prefix avoids clashes with variables, such as VERSION, that a project's build reads.
env:
  JOB_NIGHTLY: ${{ inputs.nightly && '--nightly' || '' }}
  JOB_TO: ${{ inputs.to }}

# Jobs with cloud credentials run none of the project's code. The other jobs have no credentials.
jobs:
  plan:
    name: Plan
    runs-on: ${{ inputs.publish-runner }}
    timeout-minutes: 15
    permissions:
      contents: read
      id-token: write # To read and test the destination.
    outputs:
      version: ${{ steps.preflight.outputs.version }}
      destination: ${{ steps.preflight.outputs.destination }}
      previous: ${{ steps.preflight.outputs.previous }}
      symbols: ${{ steps.preflight.outputs.symbols }}
      groups: ${{ steps.matrix.outputs.groups }}
      gpu-groups: ${{ steps.gpu-matrix.outputs.groups }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          path: source # Keeps the credentials file out of the checkout, which it would make dirty.
          fetch-depth: 0 # To get the tags.
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
      - if: inputs.identity-provider != ''
        uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          workload_identity_provider: ${{ inputs.identity-provider }}
          service_account: ${{ inputs.service-account }}
      - name: Run the preflight checks
        id: preflight
        working-directory: source/${{ inputs.project }}
        run: wheelyard preflight ${JOB_NIGHTLY:+"$JOB_NIGHTLY"} ${JOB_TO:+"--to=$JOB_TO"}
      - name: Keep private symbols out of public artifacts
        if: >-
          steps.preflight.outputs.symbols != ''
          && steps.preflight.outputs.symbols != steps.preflight.outputs.destination
          && !github.event.repository.private && !inputs.public-symbols
        run: |
          echo "::error::publish.symbols names its own destination, but symbols reach it through artifacts," \
            "which anyone can download from a public repository. To allow that, set the input public-symbols."
          exit 1
      - name: Group the builds
        id: matrix
        working-directory: source/${{ inputs.project }}
        run: wheelyard matrix --grouped --format json
      - name: Select the groups to test on a GPU
        id: gpu-matrix
        if: inputs.gpu-runner != ''
        working-directory: source/${{ inputs.project }}
        env:
          JOB_ONLY: ${{ inputs.gpu-builds }}
        run: wheelyard matrix --grouped --only="$JOB_ONLY" --format json

  build:
    name: Build ${{ matrix.name }}
    needs: plan
    runs-on: ${{ inputs.runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false # So that only the failed jobs need to run again.
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.groups) }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          fetch-depth: ${{ inputs.bisect && '0' || '1' }}
          lfs: true
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
        with:
          project: ${{ inputs.project }}
          cache: ${{ inputs.cache && matrix.name || '' }}
      - name: Test and build
        working-directory: ${{ inputs.project }}
        env:
          JOB_ONLY: ${{ matrix.only }}
          JOB_VERSION: ${{ needs.plan.outputs.version }}
          WHEELYARD_FAILURE_FILE: ${{ runner.temp }}/failure/error.json
        run: >-
          wheelyard build --test --only="$JOB_ONLY" --out="$RUNNER_TEMP/wheels"
          ${JOB_VERSION:+"--as-version=$JOB_VERSION"}
      - name: Upload the wheels
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: wheels-${{ matrix.name }}
          path: ${{ runner.temp }}/wheels
          compression-level: 0
          if-no-files-found: error
          overwrite: true
          retention-days: 30 # As long as GitHub lets a failed job run again.
      # The wheels' artifact leaves this hidden folder out, so no job that takes wheels gets symbols.
      - name: Upload the symbols
        if: needs.plan.outputs.symbols != ''
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: symbols-${{ matrix.name }}
          path: ${{ runner.temp }}/wheels/.symbols
          include-hidden-files: true
          if-no-files-found: ignore # Pure wheels have none.
          overwrite: true
          retention-days: 30 # As long as GitHub lets a failed job run again.
      - name: Upload the logs
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: logs-build-${{ matrix.name }}
          path: |
            ${{ inputs.project }}/wheelyard-artifacts
            ${{ !github.event.repository.private && !inputs.public-symbols && '!**/*.debug' || '' }}
          overwrite: true
          retention-days: 14
      - if: failure() && inputs.bisect
        uses: $/.github/actions/bisect
        with:
          project: ${{ inputs.project }}
          name: build-${{ matrix.name }}
          good: ${{ needs.plan.outputs.previous }}
          flag: --only=${{ matrix.only }}

  gpu:
    name: Try ${{ matrix.name }} on a GPU
    if: inputs.gpu-runner != ''
    needs: [plan, build]
    runs-on: ${{ inputs.gpu-runner }}
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        include: ${{ fromJSON(needs.plan.outputs.gpu-groups) }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          lfs: true
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: wheels-${{ matrix.name }}
          path: ${{ runner.temp }}/wheels
      - name: Test the wheels
        working-directory: ${{ inputs.project }}
        env:
          WHEELYARD_FAILURE_FILE: ${{ runner.temp }}/failure/error.json
        run: wheelyard try "$RUNNER_TEMP/wheels"
      - name: Upload the wheels with their updated records
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: wheels-${{ matrix.name }}
          path: ${{ runner.temp }}/wheels
          compression-level: 0
          if-no-files-found: error
          overwrite: true
          retention-days: 30 # As long as GitHub lets a failed job run again.
      - name: Upload the logs
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7
        with:
          name: logs-gpu-${{ matrix.name }}
          path: ${{ inputs.project }}/wheelyard-artifacts
          overwrite: true
          retention-days: 14
      - if: failure() && inputs.bisect
        uses: $/.github/actions/bisect
        with:
          name: gpu-${{ matrix.name }}

  publish:
    name: Publish
    needs: [plan, build, gpu]
    # Without this, a skipped GPU job would skip this one too.
    if: >-
      !cancelled() && needs.build.result == 'success'
      && (needs.gpu.result == 'success' || inputs.gpu-runner == '')
    runs-on: ${{ inputs.publish-runner }}
    timeout-minutes: 60
    permissions:
      contents: read
      id-token: write # To publish.
    outputs:
      version: ${{ steps.publish.outputs.version }}
      checksums: ${{ steps.publish.outputs.checksums }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          path: source
          fetch-depth: 0
          persist-credentials: false
          submodules: recursive
      - uses: $/.github/actions/setup
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: wheels-*
          path: ${{ runner.temp }}/wheels
      - if: needs.plan.outputs.symbols != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: symbols-*
          path: ${{ runner.temp }}/wheels/.symbols
      - if: inputs.include != ''
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: ${{ inputs.include }}
          path: ${{ runner.temp }}/included
          merge-multiple: true
      - if: inputs.identity-provider != ''
        uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          workload_identity_provider: ${{ inputs.identity-provider }}
          service_account: ${{ inputs.service-account }}
      - name: Publish
        id: publish
        working-directory: source/${{ inputs.project }}
        env:
          JOB_INCLUDE: ${{ inputs.include }}
        run: >-
          wheelyard release --built="$RUNNER_TEMP/wheels" ${JOB_INCLUDE:+"--include=$RUNNER_TEMP/included"}
          ${JOB_NIGHTLY:+"$JOB_NIGHTLY"} ${JOB_TO:+"--to=$JOB_TO"}

  # It has the caller's permissions. Naming any here would fail every caller that lacks them.
  announce: # zizmor: ignore[excessive-permissions]
    name: Announce
    needs: [plan, publish]
    if: ${{ !cancelled() && needs.publish.result == 'success' && (inputs.github-release || inputs.attest) }}
    runs-on: ${{ inputs.publish-runner }}
    timeout-minutes: 60
    steps:
      - name: List the published files
        if: inputs.attest
        env:
          JOB_CHECKSUMS: ${{ needs.publish.outputs.checksums }}
        run: printf '%s\n' "$JOB_CHECKSUMS" > "$RUNNER_TEMP/SHA256SUMS"
      - if: inputs.attest
        uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-checksums: ${{ runner.temp }}/SHA256SUMS
      - if: inputs.github-release
        uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with:
          path: source
          fetch-depth: 0
          persist-credentials: false
      - if: inputs.github-release
        uses: $/.github/actions/setup
      - if: inputs.github-release && inputs.identity-provider != ''
        uses: google-github-actions/auth@7c6bc770dae815cd3e89ee6cdf493a5fab2cc093 # v3.0.0
        with:
          workload_identity_provider: ${{ inputs.identity-provider }}
          service_account: ${{ inputs.service-account }}
      - name: Make the GitHub Release
        if: inputs.github-release
        working-directory: source/${{ inputs.project }}
        env:
          GITHUB_TOKEN: ${{ github.token }}
          JOB_AT: ${{ needs.plan.outputs.destination }}
          JOB_FILES: ${{ inputs.github-files && '--files' || '' }}
          JOB_VERSION: ${{ needs.publish.outputs.version }}
        run: wheelyard github.release "$JOB_VERSION" --at="$JOB_AT" ${JOB_FILES:+"$JOB_FILES"}

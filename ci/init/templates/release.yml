name: Release
on:
  push:
    tags: ["v[0-9]*"]
permissions: {}
jobs:
__JOBS__  release:
__NEEDS__    uses: __REPOSITORY__/.github/workflows/release.yml@__REF__
    permissions: { attestations: write, contents: write, id-token: write, pull-requests: read }
    with:
      project: __PROJECT__
__INCLUDE__      identity-provider: ${{ vars.WHEELYARD_IDENTITY_PROVIDER }}
      github-release: true
      attest: ${{ !github.event.repository.private }} # A private one needs GitHub Enterprise Cloud.

  # PyPI does not accept a reusable workflow as a trusted publisher, so this job is here.
  # Register this file and the environment on PyPI, then set the variable WHEELYARD_PYPI to true.
  pypi:
    name: Upload to PyPI
    needs: release
    if: ${{ !cancelled() && needs.release.result == 'success' && vars.WHEELYARD_PYPI == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: pypi
    permissions:
      id-token: write # To log in to PyPI, and to sign the attestations.
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: "{wheels,include}-*"
          path: dist
          merge-multiple: true
      - name: Leave out the build records, and the variants that have a label
        run: rm -f dist/*.build.json dist/*+*.whl
      - uses: pypa/gh-action-pypi-publish@dc37677b2e1c63e2034f94d8a5b11f265b73ba33 # v1.14.2
        with:
          attestations: true
          skip-existing: true # So that a rerun resumes.

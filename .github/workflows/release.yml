# A tag vVERSION builds and tries every wheel and the image, then drafts a release with the files.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/wheels
      - name: Install each wheel, and try it through every door
        run: |
          for python in build/wheels/python3.??/bin/python; do
            "$python" -m venv --clear "$RUNNER_TEMP/try"
            tag=$("$python" -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
            "$RUNNER_TEMP/try/bin/pip" install --quiet dist/*-"$tag"-*.whl
            "$RUNNER_TEMP/try/bin/python" scripts/check-install
          done
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: |
            dist/*.whl
            ${{ matrix.os == 'ubuntu-24.04' && 'dist/*.tar.gz' || '' }}

  image:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build -t hmmhive .
      - run: docker run --rm -v "$PWD:/source:ro" hmmhive python /source/scripts/check-install

  release:
    if: github.ref_type == 'tag'
    needs: [wheels, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: The tag must be the version
        run: test -f "dist/hmmhive-${GITHUB_REF_NAME#v}.tar.gz"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}

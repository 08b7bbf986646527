# Tests sflink and builds the stand-alone app on real Windows, macOS and Linux.
# This workflow has not been run. It has only been checked with actionlint.
name: Test and build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  app:
    strategy:
      fail-fast: false
      matrix:
        # The Linux app runs only on systems at least as new as the one that built it.
        system: [windows-latest, macos-latest, ubuntu-24.04]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Take the versions that were tested under Wine
        if: runner.os == 'Windows'
        shell: bash
        run: |
          # Set-up downloads any version of pip to test whether the index can be reached.
          grep -v '^pip==' packaging/windows/versions.txt >"$RUNNER_TEMP/versions.txt"
          echo "PIP_CONSTRAINT=$RUNNER_TEMP/versions.txt" >>"$GITHUB_ENV"

      # With CI set, the tests that need .ci/servers would fail rather than skip.
      - run: env -u CI python packaging/start.py --test -q
        shell: bash
      - run: python packaging/build_app.py

      - name: Make the installer, install it and do a complete job
        if: runner.os == 'Windows'
        shell: bash
        run: |
          choco install nsis --yes --no-progress
          "/c/Program Files (x86)/NSIS/makensis.exe" 'packaging\windows\installer.nsi'
          .venv/Scripts/python -m pytest -q tests/packaging/check_installer.py
      - name: Do a complete job on the command line
        if: runner.os == 'macOS'
        env:
          SFLINK_TEST_PROGRAM: dist/sflink.app/Contents/MacOS/sflink
        run: |
          .venv/bin/python -m pytest -q tests/packaging/check_program.py -k 'not window'
          tar -czf dist/sflink-macos.tar.gz -C dist sflink.app
      - name: Do a complete job on the command line and in the window
        if: runner.os == 'Linux'
        env:
          SFLINK_TEST_PROGRAM: dist/sflink/sflink
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends xvfb xauth xdotool x11-utils
          xvfb-run -a .venv/bin/python -m pytest -q tests/packaging/check_program.py
          tar -czf dist/sflink-linux.tar.gz -C dist sflink

      - uses: actions/upload-artifact@v6
        with:
          name: sflink-${{ runner.os }}
          path: dist/sflink-*
          if-no-files-found: error

name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # The release tests build the last release.
      - uses: actions/setup-node@v5
        with:
          node-version: 20
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - name: Allow the sandbox's namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      # As root, since the script installs packages, and some tests become another user.
      - run: sudo env "PATH=$RUNNER_TEMP/bin:$PATH" .ci/run

  # The end-to-end tests read /proc, so macOS gets the sandbox's own proof, and the demo inside that sandbox.
  macos:
    runs-on: macos-15
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: lts/*
      - run: npm ci
      - name: Seatbelt proves itself
        run: |
          node dist/cli/main.js doctor > doctor.txt || true # There is no model to call.
          cat doctor.txt
          grep -E '✓ sandbox +Seatbelt' doctor.txt
      - run: node dist/cli/main.js demo

name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The node lab is made of Debian 12's packages.
    container: node:20-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          path: headroom
          # A test upgrades from the chart of an earlier commit.
          fetch-depth: 0
      - name: Check out other projects' data, beside the project
        uses: actions/checkout@v5
        with:
          repository: ${{ vars.REFERENCE_REPOSITORY }}
          path: shared
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
        working-directory: headroom

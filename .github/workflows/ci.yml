name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  # .ci/run defines the jobs, so that a run on one machine makes the same checks.
  list:
    runs-on: ubuntu-24.04
    outputs:
      jobs: ${{ steps.list.outputs.jobs }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: echo "jobs=$(.ci/run --jobs)" >>"$GITHUB_OUTPUT"

  check:
    name: ${{ matrix.job }}
    needs: list
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        job: ${{ fromJSON(needs.list.outputs.jobs) }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The checks of compatibility build the released commit.
      - id: go
        uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache: false # Its one cache would hold the builds of whichever job ended first.
      - id: python
        uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Cache Go's modules and builds
        uses: actions/cache@v4
        with:
          path: |
            ~/go/pkg/mod
            ~/.cache/go-build
          key: go-${{ matrix.job }}-${{ steps.go.outputs.go-version }}-${{ hashFiles('**/go.sum') }}
          restore-keys: go-${{ matrix.job }}-${{ steps.go.outputs.go-version }}-
      - name: Cache plugins, Python environments and models
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/xlacall
            ~/.cache/xlacall-dev
            ~/.cache/huggingface
          key: downloads-${{ matrix.job }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('Makefile', 'make/*.mk', 'internal/locate/*.go') }}
      - run: .ci/run ${{ matrix.job }}

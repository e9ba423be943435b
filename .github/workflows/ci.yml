name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      matrix:
        python: ["3.11", "3.14"]
    container: python:${{ matrix.python }}-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run

  all-tests:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: make test-all

  lowest-versions:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: make test-lowest

  other-platforms:
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install --constraint constraints.txt --editable ".[dev]" --editable examples/whist
      - run: python -m pytest -n 2 --dist loadfile

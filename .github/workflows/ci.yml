name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    # Debian, whose Chromium is an ordinary package; and root, so that the class's test can act as students.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    env:
      WARPBOOK_CI_CACHE: /tmp/warpbook-ci
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            /tmp/warpbook-ci
            /usr/local/cargo/registry
          key: ci-${{ hashFiles('Cargo.lock', 'Cargo.toml', 'tests/requirements.txt') }}
          restore-keys: ci-
      - run: apt-get update && apt-get install -y python3-venv
      - run: rustup component add clippy rust-src rustfmt
      - run: git config --global --add safe.directory "$PWD"
      - run: .ci/run

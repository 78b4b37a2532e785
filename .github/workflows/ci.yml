name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: .ci/run
      - run: .ci/installs

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo test --workspace --locked

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [checks, test]
    strategy:
      matrix:
        os: [ubuntu-22.04, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: cargo build --release --locked --package restow-cli
      - run: pipx run maturin build --release --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: restow-${{ runner.os }}-${{ runner.arch }}
          path: |
            target/release/restow
            target/release/restow.exe
            dist/*.whl

name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      # The runner has conda, browsers, Go and Rust, and the tests fetch the rest with conda. They use apt only as root.
      - run: >-
          sudo apt-get update && sudo DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends
          tshark gcc-arm-none-eabi libnewlib-arm-none-eabi libstdc++-arm-none-eabi-dev qemu-system-arm
          g++-aarch64-linux-gnu qemu-user
      - uses: actions/cache@v4
        with:
          path: ~/.cache/itls
          key: itls-${{ runner.os }}-${{ hashFiles('scripts/toolchain/**', 'wasm/deps/Cargo.lock') }}
      - run: .ci/run

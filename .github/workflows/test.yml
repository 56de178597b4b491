name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  emulator:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 17
          cache: gradle
      # Installs the version and the components that rust-toolchain.toml names.
      - run: rustup toolchain install
      - run: make test
      - run: make test-no-queue
      - run: make consumers
      - run: make gpu-bundle
      - uses: actions/upload-artifact@v7
        with:
          name: gpu-bundle
          path: build/ferrocuda-gpu-bundle.tar.xz
          compression-level: 0

  # Needs a self-hosted runner labelled "gpu", with an NVIDIA driver and a CUDA toolkit (for NVRTC and
  # compute-sanitizer), and the repository variable GPU_RUNNER=true. Pull requests never reach that runner.
  gpu:
    needs: emulator
    if: vars.GPU_RUNNER == 'true' && github.event_name != 'pull_request'
    runs-on: [self-hosted, linux, x64, gpu]
    timeout-minutes: 45
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: gpu-bundle
      - run: rm -rf ferrocuda-gpu-bundle results && tar -xf ferrocuda-gpu-bundle.tar.xz
      - run: ferrocuda-gpu-bundle/example Mandelbrot
      - run: ferrocuda-gpu-bundle/test
      - run: ferrocuda-gpu-bundle/test -Dferrocuda.queue=false
        env:
          FERROCUDA_RESULTS: ${{ github.workspace }}/results/without-queue
      - run: ferrocuda-gpu-bundle/sanitize
      - run: ferrocuda-gpu-bundle/bench
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: gpu-results
          path: results

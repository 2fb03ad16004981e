# The test suite on real Metal. The runner's GPU is paravirtual, so take no timings here.
name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: macos-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    # Both are arm64.
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, macos-26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      METAL_DEVICE_WRAPPER_TYPE: "1" # Metal's API validation.
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Build
        run: python -m pip install ".[test,notebooks]"
      - name: Require the GPU
        # Without one, the suite would pass on the CPU alone.
        run: python -c "import cxarray as cx; assert 'gpu' in cx.devices(), cx.devices()"
      - name: Check the installation
        run: python -m cxarray check
      - name: Test
        run: pytest -n auto

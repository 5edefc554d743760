# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# For .github/workflows/rdma.yml in the CMake example. Set the variable WEFT_REPOSITORY to the
# address from which you clone Weft.
name: RDMA
on: [push, pull_request]

jobs:
  rdma:
    runs-on: ubuntu-latest
    container:
      image: debian:13
      # The lab creates mount and network namespaces, and its cache cannot be on overlayfs.
      options: --privileged
      volumes: ["/root/.cache"]
    env:
      WEFT_REPOSITORY: ${{ vars.WEFT_REPOSITORY }}
    steps:
      - run: apt-get update && apt-get install --yes git python3 cmake gcc make librdmacm-dev
      - uses: actions/checkout@v4
      - run: git clone "$WEFT_REPOSITORY" weft
      - run: cmake -B build -DWEFT_LAB="$PWD/weft/scripts/weft-lab" && cmake --build build
      - run: weft/scripts/weft-lab run --output results --junit results/junit.xml both-ends.sh build/transfer
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          path: results

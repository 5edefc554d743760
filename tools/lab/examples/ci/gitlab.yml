# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# For .gitlab-ci.yml in the CMake example. Set the variable WEFT_REPOSITORY to the address from
# which you clone Weft. The runner must be privileged, since the lab creates namespaces.
rdma:
  image: debian:13
  variables:
    # It cannot be on the container's overlayfs.
    WEFT_CACHE: $CI_BUILDS_DIR/weft-cache
  before_script:
    - apt-get update && apt-get install --yes git python3 cmake gcc make librdmacm-dev
  script:
    - git clone "$WEFT_REPOSITORY" weft
    - cmake -B build -DWEFT_LAB="$PWD/weft/scripts/weft-lab" && cmake --build build
    - weft/scripts/weft-lab run --output results --junit results/junit.xml both-ends.sh build/transfer
  artifacts:
    when: always
    paths: [results]
    reports:
      junit: results/junit.xml

# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Building and installing one family's libraries, in a root that is thrown away."""

from harness import lab

SOURCE = "/usr/src/rdma-core"


def in_root(family, script, distro="debian12"):
    """Run the script in a copy of the tree, in a folder with a space in its name."""
    copy = f"""
        set -e
        mkdir "/tmp/my weft"
        cp -r --parents Makefile dkms.conf include tools/include "/tmp/my weft"
        cp -r --parents tools/lib/{{Makefile,rules.mk,install,verbs,{family}}} "/tmp/my weft"
        cd "/tmp/my weft"
        export HOME=/tmp/home RDMA_CORE={SOURCE} MAKEFLAGS=-sj2 CFLAGS=-O0
    """
    return lab("exec", "--distro", distro, "bash", "-c", copy + script)

# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Installing the native libraries. What they do is tested with their families."""

from functools import cache

from harness import lab

SCRIPT = """
    set -e
    mkdir "/tmp/my weft"
    cp -r --parents Makefile dkms.conf include tools/lib tools/include "/tmp/my weft"
    cd "/tmp/my weft"
    export HOME=/tmp/home MAKEFLAGS=-sj2 CFLAGS=-O0
    installed() { find /usr/local ! -type d -newer dkms.conf -printf '%P\\n'; }
    build() (
        eval "$(grep '^[a-z]*=' /usr/local/lib/pkgconfig/$1.pc)"
        flags=$(sed -n 's/^\\(Cflags\\|Libs\\)://p' /usr/local/lib/pkgconfig/$1.pc | xargs)
        eval "cc -Wall -Werror -include errno.h -include stdio.h -include $2 -x c - $flags" \\
            <<<"int main(void) { uint32_t n; (void)n; $3; printf(\\"%m\\\\n\\"); }"
        ./a.out
    )

    make install-user PROVIDERS= >/dev/null
    echo == installed; installed
    echo == programs
    build libweft-hfi weft_hfi.h 'weft_hfi_open(0, 0, 0)'
    build libcdma cdma_u_lib.h 'dma_get_device_list(&n)'
    make uninstall-user PROVIDERS=
    echo == left; installed

    echo theirs >/usr/local/lib/libcdma.so.1
    echo == message; make install-user PROVIDERS=
    make uninstall-user PROVIDERS=
    echo == theirs; installed; cat /usr/local/lib/libcdma.so.1
"""


@cache
def output():
    return lab("exec", "--distro", "debian12", "bash", "-c", SCRIPT)


def test_each_library_has_its_files():
    installed = set(output().section("installed"))
    for name in ("libweft-hfi", "libweft-psm-align", "libcdma", "libummu"):
        assert {f"lib/{name}.so", f"lib/{name}.so.1", f"lib/pkgconfig/{name}.pc"} <= installed
        assert any(path.startswith(f"share/man/man{n}/{name}.") for path in installed for n in "37")
    for program in ("weft-hfi-pingpong", "cdma-copy"):
        assert {f"bin/{program}", f"share/man/man1/{program}.1"} <= installed


def test_programs_build_against_them_and_learn_that_there_is_no_adapter():
    assert output().section("programs") == ["No such file or directory", "No such device"]


def test_uninstall_leaves_no_file():
    assert output().section("left") == []


def test_another_projects_library_is_left_alone():
    assert any("libcdma.so.1 is not Weft's" in line for line in output().section("message"))
    assert output().section("theirs") == ["lib/libcdma.so.1", "theirs"]


# Stand-ins for rpm, dnf and rpm2archive, on a system that has no apt.
RPM_SYSTEM = r"""
    set -e
    mkdir /tmp/bin /tmp/source /tmp/source/rdma-core-54.0
    for tool in sh mktemp mkdir rm mv tar gzip dirname cat; do ln -s "$(which $tool)" /tmp/bin; done
    tool() { printf '#!/bin/sh\n%s\n' "$2" >/tmp/bin/$1; chmod +x /tmp/bin/$1; }
    echo 54.0 >/tmp/source/rdma-core-54.0/VERSION
    tar -czC /tmp/source -f /tmp/source/rdma-core-54.0.tar.gz rdma-core-54.0
    tool rpm 'echo rdma-core-54.0-1.el9.src.rpm'
    tool rpm2archive cat
    tool dnf '[ "$2 $3 $4" = "download --source --destdir" ] &&
        tar -czC /tmp/source -f "$5/$6.src.rpm" ./rdma-core-54.0.tar.gz'
    fetch() { PATH=/tmp/bin sh tools/lib/verbs/fetch-rdma-core "$1"; }

    fetch "/tmp/the source" >&2
    echo == fetched; cat "/tmp/the source/VERSION"
    tool dnf 'exit 1'
    echo == refused; fetch /tmp/none 2>&1 || ls -d /tmp/none* 2>/dev/null || true
"""


def test_dnf_fetches_rdma_core_or_the_remedy_is_named():
    run = lab("exec", "--distro", "debian12", "bash", "-c", RPM_SYSTEM)
    assert run.section("fetched") == ["54.0"]
    _, message = run.section("refused")
    assert "cannot fetch the source package rdma-core-54.0-1.el9." in message
    assert "sudo dnf install dnf-plugins-core" in message

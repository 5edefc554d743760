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

# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The Makefile and DKMS, as an administrator meets them. Each test has a Debian root to itself."""

import re

import pytest

from harness import CHECKOUT, PROGRAM_ENVIRONMENT, command, lab

# Leaves the shell in a copy of the tree, in a folder with a space in its name.
COPY = """
    set -e
    mkdir "/tmp/my weft"
    cp -r --parents Makefile Kbuild dkms.conf drivers include scripts "/tmp/my weft"
    cd "/tmp/my weft"
    export HOME=/tmp/home
    # keep FOLDER...: the other drivers would only take time.
    keep() { ls drivers | grep -vxF "${@/#/-e}" | sed 's|^|drivers/|' | xargs rm -r; }
"""


def in_root(script, distro="debian12"):
    return lab("exec", "--distro", distro, "bash", "-c", COPY + script)


def test_help_lists_the_targets():
    run = command("make", "help")
    listed = set(re.findall(r"(?m)^([a-z-]+) +\S", run.stdout))
    assert {"modules", "install", "uninstall", "clean", "help", "demo", "test", "lint"} <= listed
    assert {"install-user", "uninstall-user", "deb", "dist", "htmldocs"} <= listed


@pytest.mark.parametrize("target", ["modules", "install"])
def test_missing_headers_name_the_package(target):
    run = in_root(f"unset KDIR; make {target} KVER=6.6.6-absent-amd64")
    assert run.status
    assert "Install the package linux-headers-6.6.6-absent-amd64" in run.stderr
    assert "kernel-devel-6.6.6-absent-amd64 with dnf" in run.stderr


@pytest.mark.parametrize("target", ["modules", "install"])
def test_headers_of_another_release_are_refused(target):
    run = in_root(f"""
        mkdir /lib/modules/6.1.1-other
        ln -s "$KDIR" /lib/modules/6.1.1-other/build
        unset KDIR
        make {target} KVER=6.1.1-other || echo "added: [$(dkms status)]"
    """)
    assert "would not load into 6.1.1-other" in run.stderr
    assert "added: []" in run.stdout


# Debian's headers stand in for those of a kernel with this name.
def renamed(release):
    return f"""
        keep core
        cp -a "$(readlink -f "$KDIR")" /usr/src/{release}
        sed -i 's/".*"/"{release}"/' /usr/src/{release}/include/generated/utsrelease.h
        mkdir /lib/modules/{release}
        ln -s /usr/src/{release} /lib/modules/{release}/build
        unset KDIR KVER
    """


@pytest.mark.full
@pytest.mark.parametrize("distro", ["debian12", "debian13"])
def test_an_old_version_number_is_no_obstacle(distro):
    release = "5.14.0-570.32.1.el9_6.x86_64"
    run = in_root(f"{renamed(release)}\nmake install KVER={release}; dkms status", distro)
    assert run.status == 0, run.ending
    assert f"{release}, x86_64: installed" in run.stdout


@pytest.mark.parametrize("distro", ["debian12", pytest.param("debian13", marks=pytest.mark.full)])
def test_dkms_skips_a_kernel_that_lacks_an_interface(distro):
    script = """
        sed -i s/kernel_cap_flags/other/ /usr/src/linux-headers-*-common/include/rdma/ib_verbs.h
        dkms add .
        dkms build "weft/$(sed -n 's/^PACKAGE_VERSION="\\(.*\\)"/\\1/p' dkms.conf)" -k 5.15.0-1
    """
    run = in_root(renamed("5.15.0-1") + script, distro)
    # The status with which DKMS tells the kernel's installation to go on.
    assert run.status == 77, run.ending
    (line,) = re.findall(r"(?m)^weft: .*", run.stderr)
    assert "Linux 5.15.0-1 lacks the RDMA core of Linux 5.19" in line
    assert "linux-generic-hwe-22.04" in line


@pytest.mark.parametrize(
    ("options", "arguments", "expected"),
    [
        ("", "", ""),
        ("CC_IS_CLANG", "", "CC=clang"),
        ("CC_IS_CLANG LD_IS_LLD", "", "LLVM=1"),
        ("CC_IS_CLANG LD_IS_LLD", "LLVM=-19", ""),
        ("CC_IS_CLANG", "CC=clang-19", ""),
    ],
)
def test_the_kernels_own_toolchain_is_chosen(options, arguments, expected, tmp_path):
    (tmp_path / "include/config").mkdir(parents=True)
    config = "".join(f"CONFIG_{option}=y\n" for option in options.split())
    (tmp_path / "include/config/auto.conf").write_text(config)
    rule = "choose: ; @sh scripts/probe-kernel --toolchain '$(KDIR)'"
    run = command("make", "--eval", rule, "choose", f"KDIR={tmp_path}", *arguments.split())
    assert (run.status, run.stdout.strip()) == (0, expected)


def test_a_kernel_without_rdma_names_the_option():
    run = in_root('sed -i /^CONFIG_INFINIBAND=/d "$KDIR/include/config/auto.conf"; make')
    assert run.status
    assert "without CONFIG_INFINIBAND," in run.stderr


@pytest.mark.full
def test_a_kernel_without_rdmavt_or_i2c_gets_weft_hfi():
    run = in_root("""
        sed -i -E '/^CONFIG_(INFINIBAND_RDMAVT|I2C)/d' "$KDIR/include/config/auto.conf"
        keep core hfi
        make install
        echo "depends: $(modinfo -k $KVER -F depends weft_hfi | tr , '\\n' | sort | xargs)"
    """)
    assert run.status == 0, run.ending
    assert "depends: ib_core ib_uverbs weft_core\n" in run.stdout


def test_a_broken_compiler_is_not_read_as_missing_features():
    run = in_root("make CC=false")
    assert run.status
    assert "cannot compile <rdma/ib_verbs.h>" in run.stderr


def test_an_unknown_interface_is_named():
    run = in_root("""
        sed -i 's/(\\*create_cq)(struct ib_cq \\*cq,/& int novelty,/' \\
            /usr/src/linux-headers-*-common/include/rdma/ib_verbs.h
        make -j2
    """)
    assert run.status
    assert "ib_device_ops.create_cq has a form we do not know" in run.stderr


def test_a_build_folder_with_a_space_is_refused_by_name():
    run = in_root("make O='my build'")
    assert run.status
    assert "give an O= without spaces" in run.stderr


@pytest.mark.full
def test_make_builds_from_a_path_with_a_space():
    run = in_root("make -j2; modinfo -F vermagic ~/.cache/weft/modules/$KVER/drivers/arbel/*.ko")
    assert run.status == 0, run.ending
    assert run.stdout.splitlines()[-1].startswith("6.1.")


def test_install_takes_no_card_and_uninstall_leaves_no_file():
    run = in_root("""
        unset KDIR
        keep core arbel
        make install
        echo "status: $(dkms status)"
        echo "needs: $(modinfo -k "$KVER" -F depends weft_arbel)"
        echo "aliases: [$(modinfo -k "$KVER" -F alias weft_arbel)]"
        make uninstall
        make uninstall
        echo "left: [$(find /etc /usr /var -path "$OLDPWD" -prune -o -name '*weft*' -print)]"
    """)
    assert run.status == 0, run.ending
    assert re.search(r"(?m)^status: weft/\S+, 6\.1\.\S+, x86_64: installed$", run.stdout)
    assert re.search(r"(?m)^needs: .*weft_core", run.stdout)
    assert "aliases: []" in run.stdout
    assert "left: []" in run.stdout


@pytest.mark.parametrize("target", ["modules", "install"])
def test_a_foreign_ib_core_is_named(target):
    run = in_root(f"""
        install -D /dev/null /lib/modules/$KVER/updates/dkms/ib_core.ko.xz
        make {target} || echo "added: [$(dkms status)]"
    """)
    assert "updates/dkms/ib_core.ko.xz replaces the kernel's own ib_core" in run.stderr
    assert "added: []" in run.stdout


@pytest.mark.full
def test_plain_dkms_installs_and_a_new_kernel_gets_its_own_modules():
    """Configuring a kernel's package anew runs the hooks that installing it does."""
    script = """
        keep core arbel
        set -- /lib/modules/*-cloud-amd64 /lib/modules/*[0-9]-amd64
        new=${1##*/} old=${2##*/}
        unset KDIR KVER
        dkms add .
        dkms install "weft/$(sed -n 's/^PACKAGE_VERSION="\\(.*\\)"/\\1/p' dkms.conf)" -k $old
        echo "before: [$(find $1 -name 'weft*')]"
        dpkg-reconfigure linux-headers-$new
        for kernel in $old $new; do
            echo "for $kernel: $(modinfo -k $kernel -F vermagic weft_arbel)"
        done
    """
    packages = ("--package", "linux-image-cloud-amd64", "--package", "linux-headers-cloud-amd64")
    run = lab("exec", "--distro", "debian12", *packages, "bash", "-c", COPY + script)
    assert run.status == 0, run.ending
    assert "before: []" in run.stdout
    assert len(set(re.findall(r"(?m)^for (\S+): \1 ", run.stdout))) == 2, run.ending


@pytest.mark.full
def test_modules_cross_compile_for_arm64():
    run = command("/usr/bin/python3", "-m", "cross", env=PROGRAM_ENVIRONMENT)
    assert run.status == 0, run.ending
    built = re.findall(r"(?m)^weft_(\w+)\.ko: AArch64$", run.stdout)
    assert built == sorted({path.name for path in (CHECKOUT / "drivers").iterdir()} - {"hfi"})
    assert "without CONFIG_X86_64, so weft_hfi is left out" in run.stdout

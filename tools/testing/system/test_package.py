# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The manual builds, and Weft works from its packages, its tarball and a clone."""

import re
from functools import cache

import pytest

from harness import CHECKOUT, RESULTS, command, lab
from installing import SOURCE

VERSION = re.search('PACKAGE_VERSION="(.*)"', (CHECKOUT / "dkms.conf").read_text())[1]
BUILDERS = "build-essential debhelper dh-dkms python3-sphinx lintian rpm pkgconf".split()
# What weft-lab depends on, since the root has no network to fetch it from.
BUILDERS += "ca-certificates mmdebstrap uidmap".split()
PACKAGES = RESULTS / "packages"

# Leaves the shell in the unpacked tarball, in a folder with a space in its name.
UNPACK = f"""
    set -e
    export HOME=/tmp/home RDMA_CORE={SOURCE}
    results=$PWD/{PACKAGES.relative_to(CHECKOUT)} tarball=$PWD/build/weft-{VERSION}.tar.gz
    mkdir "/tmp/my weft"
    tar -xf "$tarball" -C "/tmp/my weft" --strip-components=1
    cd "/tmp/my weft"
"""


@cache
def tarball():
    run = command("make", "dist")
    assert run.status == 0, run.ending
    return CHECKOUT / f"build/weft-{VERSION}.tar.gz"


def in_root(script):
    tarball()
    packages = [word for name in BUILDERS for word in ("--package", name)]
    return lab("exec", *packages, "bash", "-c", UNPACK + script)


def test_manual_builds_without_a_warning():
    run = command("make", "htmldocs", "mandocs")
    assert run.status == 0, run.ending
    source, html = CHECKOUT / "Documentation", CHECKOUT / "build/html"
    for page in source.rglob("*.rst"):
        assert (html / page.relative_to(source).with_suffix(".html")).exists()
    for folder, page in (("smi", "families/smi-api.html"), ("core", "internals/core-api.html")):
        code = "".join(path.read_text() for path in (CHECKOUT / "drivers" / folder).glob("*.c"))
        calls = set(re.findall(r"/\*\*\n \* (\w+)\(\)", code))
        assert len(calls) > 10
        rendered = re.findall(r'id="c\.(?:weft_smi\.)?(\w+)"', (html / page).read_text())
        assert calls <= set(rendered)
    manual = (CHECKOUT / "build/man/weft-lab.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z-]+", lab("run", "--help").stdout)) - {"--help"}
    assert len(options) > 15
    assert [option for option in options if option not in manual] == []


def test_every_version_agrees():
    assert (CHECKOUT / "debian/changelog").read_text().startswith(f"weft ({VERSION}) ")
    assert f"\nVersion:\t{VERSION}\n" in (CHECKOUT / "scripts/weft.spec").read_text()


def test_tarball_has_every_file():
    listed = command("tar", "-tf", tarball()).stdout.splitlines()
    tracked = command("git", "ls-files", ":!.ci").stdout.splitlines()
    assert tracked
    assert {f"weft-{VERSION}/{name}" for name in tracked} - set(listed) == set()


@cache
def debian_packages():
    return in_root(r"""
        make deb >&2
        rm -rf "$results"; cp -r build/deb "$results"
        echo == lintian; lintian --fail-on error build/deb/*.changes && echo content
        dpkg --install build/deb/*.deb >&2
        echo == modules; modinfo -k $KVER -F name /lib/modules/$KVER/updates/dkms/*
        echo == providers; ls /etc/libibverbs.d/weft_*
        echo == program
        cc tools/lib/cdma/libcdma/examples/cdma-copy.c $(pkg-config --cflags --libs libcdma)
        ./a.out send localhost 1 2>&1 || true
        echo == selftest; weftctl selftest 2>&1 || true
        dpkg --purge $(dpkg-query -Wf '${Package} ' '*weft*') >&2
        echo == left; find /etc /usr /var/lib -name '*weft*'
    """)


@pytest.mark.full
def test_lintian_finds_no_error():
    assert debian_packages().section("lintian")[-1] == "content"


@pytest.mark.full
def test_packages_install_and_leave_no_file():
    run = debian_packages()
    drivers = sorted(f"weft_{path.name}" for path in (CHECKOUT / "drivers").iterdir())
    assert sorted(run.section("modules")) == drivers
    assert len(run.section("providers")) == len(list(CHECKOUT.glob("tools/lib/**/exports.map")))
    assert run.section("program") == ["a.out: cannot open a device in /dev/cdma: No such device"]
    assert run.section("selftest") == ["weftctl: Weft drives no device here; see 'weftctl status'."]
    assert run.section("left") == []


@pytest.mark.full
def test_rpm_spec_builds():
    run = in_root(f"""
        rpmbuild -tb --nodeps --define 'rdma_core {SOURCE}' "$tarball" >&2
        echo == files; rpm -qlp ~/rpmbuild/RPMS/*/*.rpm
    """)
    assert {
        f"/usr/src/weft-{VERSION}/dkms.conf",
        "/usr/bin/weftctl",
        "/etc/libibverbs.d/weft_ionic.driver",
        "/usr/include/weft/weft_hfi.h",
        "/usr/libexec/weft/selftests/rdma/transfer",
    } <= set(run.section("files"))


@pytest.mark.full
@pytest.mark.parametrize("source", ["package", "tarball", "clone"])
def test_demo_runs_outside_the_checkout(source, tmp_path):
    place = tmp_path / "my weft"
    demo = ["make", "demo"]
    if source == "package":
        assert debian_packages().status == 0
        command("dpkg-deb", "--extract", PACKAGES / f"weft-lab_{VERSION}_all.deb", place)
        demo = ["usr/bin/weft-lab", "run", "usr/share/weft-lab/tools/lab/examples/demo.sh"]
    elif source == "tarball":
        place.mkdir()
        command("tar", "-xf", tarball(), "-C", place, "--strip-components=1")
    else:
        command("git", "clone", CHECKOUT.as_uri(), place)
    run = command(*demo, cwd=place)
    assert run.status == 0, run.ending
    assert "Kernel driver in use: weft_arbel" in run.stdout
    assert "1000 iters in" in run.stdout

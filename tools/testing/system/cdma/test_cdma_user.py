# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""CDMA from userspace: the libraries, the common selftests, and traffic between two guests."""

import pytest

import ktap
import test_selftests as selftests
from harness import Suite, lab, suite_tests
from test_provider import in_root, section
from test_selftests import CDMA_LIBRARIES, COMMON, KVERBS, NO_SRQ, NO_TYPE, NO_TYPE_2

LOGIC = """
    cleaning_every_arrangement random_histories request_formats bad_requests_post_nothing
    whole_record_is_written no_status_loses_a_completion user_data_is_not_followed
    impossible_entries_fail_one_poll flush_done_is_passed_over arming rubbish
""".split()


def test_rings_on_a_stand_in_device():
    run = lab("exec", "--distro", "debian13", "make", "-sC", "tools/testing/unit/cdma", "O=/tmp/out")
    assert run.status == 0, run.stdout + run.stderr
    assert [case.name for case in ktap.parse(run.stdout.splitlines()).cases if case.ok] == LOGIC


CALLS = """
    alloc_queue cas create_context delete_context faa free_device_list free_queue get_device_by_eid
    get_device_list import_seg poll_queue read register_seg unimport_seg unregister_seg wait_ae
    wait_queue write write_with_notify
""".split()
UMMU_CALLS = ["allocate_tid", "free_tid", "grant", "ungrant"]


def test_a_program_builds_against_what_is_installed():
    run = in_root(r"""
        rm -r tools/lib/ionic
        cp -r "$OLDPWD/tools/lib/cdma" tools/lib
        make install-user PREFIX=/opt/cdma
        example=$PWD/tools/lib/cdma/libcdma/examples/cdma-copy.c
        cd /opt/cdma
        eval "$(grep '^[a-z]*=' lib/pkgconfig/libcdma.pc)"
        flags=$(sed -n 's/^\(Cflags\|Libs\)://p' lib/pkgconfig/libcdma.pc | xargs)
        eval "cc -Wall -Wextra -Werror '$example' $flags -Wl,-rpath,$libdir"
        cc -std=c99 -pedantic -Werror -fsyntax-only -I$includedir $includedir/*.h
        echo == output; ./a.out send localhost 1 2>&1 || echo $?
        echo == cdma; nm -Dj --defined-only lib/libcdma.so.1
        echo == ummu; nm -Dj --defined-only lib/libummu.so.1
        echo == provider; nm -Dj --defined-only lib/libweft_cdma.so.1
        echo == manual; sed -ns '/^.SH NAME/{n;s/ \\- .*//;s/, /\n/g;p}' share/man/man3/*
    """)
    dma, ummu = [f"dma_{call}" for call in CALLS], [f"ummu_{call}" for call in UMMU_CALLS]
    assert section(run, "output") == [
        "a.out: cannot open a device in /dev/cdma: No such device",
        "1",
    ]
    assert section(run, "cdma") == ["CDMA_1.0", *(f"{name}@@CDMA_1.0" for name in dma)]
    assert section(run, "ummu") == ["UMMU_1.0", *(f"{name}@@UMMU_1.0" for name in ummu)]
    assert section(run, "provider") == []
    assert sorted(section(run, "manual")) == [*dma, "libummu", *ummu]


NO_RECEIVES = "the device has no receive path"

# The types of queue pair that are missing are UC and UD.
SKIPS = {
    "rdma/lifecycle": {NO_TYPE: 14, NO_SRQ: 1, NO_RECEIVES: 4},
    "rdma/qp": {
        NO_TYPE: 20,
        NO_RECEIVES: 4,
        "the device cannot drain a send queue": 1,
        "the device has no path migration": 2,
    },
    "rdma/transfer": {NO_TYPE: 35, NO_RECEIVES: 18},
    "rdma/memory": {NO_RECEIVES: 2},
    "rdma/limits": {NO_TYPE: 7, NO_SRQ: 2, NO_RECEIVES: 5},
    "rdma/wrap": {NO_TYPE: 7, NO_SRQ: 1, NO_RECEIVES: 5},
    "rdma/errors": {
        NO_TYPE: 8,
        NO_RECEIVES: 9,
        "no queue pair takes part at the device's target": 9,
    },
    "rdma/cq": {NO_TYPE: 4, NO_RECEIVES: 7, "the device cannot change the size of a CQ": 5},
    "rdma/srq": {NO_SRQ: 11},
    "rdma/multicast": {"the device has no multicast": 3},
    "rdma/random": {NO_TYPE: 2, NO_RECEIVES: 1},
    "rdma/roce": {"the port is not RoCE": 36, NO_TYPE: 1, NO_RECEIVES: 1},
    "rdma/windows": {"the device has no memory windows": 33, NO_TYPE_2: 35},
    "rdma/invalidate": {NO_TYPE_2: 20},
    KVERBS: {"the driver has no kernel verbs": 133},
}

# The others only skip.
APPLICABLE = selftests.rdma("lifecycle qp transfer memory limits wrap errors cq mmap random")


def boot(name, options, common=COMMON, full=True):
    programs = [*common, *CDMA_LIBRARIES]
    options = f"--node cdma {options}"
    return selftests.boot(
        f"cdma-{name}", options, programs, SKIPS, arguments="--disruptive", full=full
    )


BOOTS = (
    boot("iommu", "--iommu", APPLICABLE, full=False),
    boot("debian12", "--distro debian12"),
    boot("backports", "--distro debian13-backports"),
)


@pytest.mark.parametrize(
    ("run", "program"),
    [selftests.parameter(run, program) for run in BOOTS for program in run.suite.cases],
)
def test_program(run, program):
    selftests.test_program(run, program)


@pytest.mark.parametrize("run", [selftests.parameter(run) for run in BOOTS])
def test_boot(run):
    selftests.test_boot(run)


OPERATIONS = "write read write_with_notify cas_4 cas_8 cas_16 faa_4 faa_8".split()
FLAWS = "wrong_token no_token wrong_tid before_the_start past_the_end unregistered".split()
TRAFFIC = [
    *"ibv_devinfo rdma_resource ib_atomic_bw_swap ib_read_bw_events copy copy_nothing".split(),
    *(f"ib_{op}_{kind}" for op in ("write", "read", "atomic") for kind in ("bw", "lat")),
    *(f"verbs.traffic.rc_{op}" for op in ("write", "read", "cmp_swap", "fetch_add")),
    *(f"native.{mode}.{op}" for mode in ("polled", "events") for op in OPERATIONS),
    *(f"native.refused.{flaw}" for flaw in FLAWS),
    "loss_on",
    *(f"lossy.polled.{op}" for op in ("write", "write_with_notify", "faa_4", "faa_8")),
]


def traffic(name, options, full=True):
    options += " --selftests --node cdma --node cdma --timeout 900"
    return Suite(f"cdma-traffic-{name}", options, "cdma_traffic.sh", TRAFFIC, full=full)


test_in_guests = suite_tests(
    traffic("debian13", "", full=False),
    traffic("debian12", "--distro debian12"),
    traffic("backports-iommu", "--distro debian13-backports --iommu"),
)

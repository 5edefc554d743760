# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Traffic through ConnectX-5 on both kinds of link, to itself and to the other adapters."""

from harness import DISTROS, ON, Suite, suite_tests
from traffic import EVERYTHING, check_infiniband_capture, traffic

INFINIBAND = "--node mlx5 --node mlx5 --cpus 1"
ROCE = "--node mlx5-roce --node mlx5-roce --cpus 1"

SAMPLE = "peer=rc,uc,ud rping"
PATHS = "then=ipv6 rping peer=ud,rc_read then=vlan rping peer=ud,rc_read"
ROCE_EVERYTHING = f"pingpong=rc,uc,ud,srq perftest_cm {SAMPLE} mckey loss=2 {PATHS}"

OWN = """
    timestamps data_in_cqes odp_explicit odp_implicit odp_perftest xrc_pingpong xrc_perftest
    dc_perftest
""".split()


def own(name, options):
    return Suite(f"{name}-own", options, " ".join(["mlx5.sh", *OWN]), OWN, full=True)


def peers(distro):
    for ours, theirs, groups in (
        ("mlx5", "arbel", SAMPLE),
        ("mlx5", "hfi", SAMPLE),
        ("mlx5-roce", "ionic", f"peer=rc,ud rping {PATHS}"),
        ("mlx5-roce", "rxe", f"{SAMPLE} {PATHS}"),
    ):
        options = f"--distro {distro} --node {ours} --node {theirs} --cpus 1"
        yield traffic(f"mlx5-with-{theirs}{ON[distro]}", options, groups, full=True)


def elsewhere(distro):
    for name, options, groups in (
        ("mlx5", INFINIBAND, EVERYTHING),
        ("mlx5-roce", ROCE, ROCE_EVERYTHING),
    ):
        options += f" --distro {distro} --iommu"
        yield traffic(f"{name}{ON[distro]}", options, f"iommu {groups}", full=True)
    yield own(f"mlx5{ON[distro]}", f"{INFINIBAND} --kernel {distro}")


CAPTURED = traffic("mlx5", f"{INFINIBAND} --pcap {{output}}/wire.pcap", EVERYTHING, full=True)

test_traffic = suite_tests(
    traffic("mlx5-sample", INFINIBAND, SAMPLE),
    CAPTURED,
    traffic("mlx5-roce", ROCE, ROCE_EVERYTHING, full=True),
    own("mlx5", INFINIBAND),
    own("mlx5-roce", ROCE),
    *(suite for distro in DISTROS if ON[distro] for suite in elsewhere(distro)),
    *(suite for distro in DISTROS for suite in peers(distro)),
)


@CAPTURED.needed
def test_capture_is_infiniband():
    check_infiniband_capture(CAPTURED)

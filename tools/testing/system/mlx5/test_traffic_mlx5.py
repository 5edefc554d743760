# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Traffic through ConnectX-5 on both kinds of link, to itself and to the other adapters."""

from harness import DISTROS, Suite, suite_tests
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


def peer(ours, theirs, groups):
    options = f"--node {ours} --node {theirs} --cpus 1"
    return traffic(f"mlx5-with-{theirs}", options, groups, full=True)


CAPTURED = traffic("mlx5", f"{INFINIBAND} --pcap {{output}}/wire.pcap", EVERYTHING, full=True)

test_traffic = suite_tests(
    traffic("mlx5-sample", INFINIBAND, SAMPLE),
    CAPTURED,
    traffic("mlx5-roce", ROCE, ROCE_EVERYTHING, full=True),
    own("mlx5", INFINIBAND),
    own("mlx5-roce", ROCE),
    *(
        traffic(f"{name}-{distro}", f"{options} --distro {distro} --iommu", f"iommu {SAMPLE}", True)
        for name, options in (("mlx5", INFINIBAND), ("mlx5-roce", ROCE))
        for distro in DISTROS
        if distro != "debian13"
    ),
    peer("mlx5", "arbel", SAMPLE),
    peer("mlx5", "hfi", SAMPLE),
    peer("mlx5-roce", "ionic", f"peer=rc,ud rping {PATHS}"),
    peer("mlx5-roce", "rxe", f"{SAMPLE} {PATHS}"),
)


@CAPTURED.needed
def test_capture_is_infiniband():
    check_infiniband_capture(CAPTURED)

# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Suites that run guest/traffic.sh, and the reading of their captures."""

from collections.abc import Iterator, Sequence

from harness import Suite, lab

_RC = "rc_send rc_send_imm rc_write rc_write_imm rc_read rc_cmp_swap rc_fetch_add".split()
_UNRELIABLE = "uc_send uc_send_imm uc_write uc_write_imm ud_send ud_send_imm".split()
_VERBS = ("send", "write", "read", "atomic")

# The cases that each group must report, whatever its value.
_GROUPS = {
    "drivers": ["driver"],
    "providers": ["provider"],
    "models": ["model"],
    "cpus": ["cpus"],
    "iommu": ["iommu"],
    "intx": ["intx"],
    "one_port": ["one_port"],
    "second_port": ["rc_pingpong_port_2"],
    "reads": [],
    "perftest": [f"ib_{verb}_{measure}" for verb in _VERBS for measure in ("bw", "lat")],
    "perftest_cm": [f"ib_{verb}_bw_cm" for verb in _VERBS],
    "loss": ["loss_on", *(f"lossy.traffic.{name}" for name in _RC), "loss_off"],
    "explicit_acks": ["explicit_acks_on", "peer.sends_between_reads.rc_read"],
    "rping": ["rping"],
    "stock_faults": ["stock_provider_sleeps_through_a_message", "stock_provider_fails_to_flush"],
    "infiniband_too": ["infiniband_too"],
    "mckey": ["mckey"],
    "ipoib": [
        *(
            f"ipoib_{mode}_{step}"
            for mode in ("connected", "datagram")
            for step in ("mode", "ping", "tcp")
        ),
        "ipoib_connected_uses_rc",
        "ipoib_multicast_ping",
    ],
    "diags": ["ibnetdiscover", "perfquery_local", "perfquery_remote"],
    "osmtest": ["osmtest_inventory", "osmtest_all"],
}
_PATHS = {"reverse": [], "ipv6": ["gid"], "vlan": ["gid"], "jumbo": ["mtu"]}

# What every InfiniBand adapter must carry, and two parts of it.
PINGPONG = "pingpong=rc,uc,ud,srq events=rc,uc,ud,srq"
SAMPLE = "peer=rc,uc,ud rping mckey ipoib"
EVERYTHING = f"{PINGPONG} perftest {SAMPLE} diags osmtest loss=2"

# tshark guesses whether a payload is one of these protocols, and random test data can fool it.
GUESSES = """
    smcr_infiniband smb_direct_infiniband rpcrdma_infiniband nvme_rdma lnet_ib iser_infiniband
    mellanox_eoib sdp_infiniband fc_infiniband
""".split()
IPOIB_GUESS = "eth_over_ib"


def _cases(name: str, values: list[str]) -> list[str]:
    match name:
        case "then":
            return _PATHS[values[0]]
        case "pingpong":
            return [f"{kind}_pingpong" for kind in values]
        case "events":
            return [f"{kind}_pingpong_events" for kind in values]
        case "peer":
            known = _RC + _UNRELIABLE
            return [f"peer.traffic.{case}" for case in known if case.startswith(tuple(values))]
    return _GROUPS[name]


def traffic(name: str, options: str, groups: str, full: bool = False, wrapper: str = "") -> Suite:
    cases, prefix = [], ""
    for group in groups.split():
        kind, _, value = group.partition("=")
        prefix = f"{value}." if kind == "then" else prefix
        cases += [prefix + case for case in _cases(kind, value.split(","))]
    script = f"{wrapper}traffic.sh {groups}"
    return Suite(name, f"--selftests {options}", script, cases, full=full)


def dissect(
    suite: Suite, guesses: Sequence[str], fields: Sequence[str], *options: str
) -> Iterator[tuple[str, ...]]:
    """Return a column of values for each field, from a suite's wire.pcap."""
    suite.check_lab()
    tshark = ["tshark", "-n", "-r", "-", "-T", "fields", *options]
    tshark += [f"-e{field}" for field in fields]
    tshark += [f"--disable-heuristic={guess}" for guess in guesses]
    with (suite.output / "wire.pcap").open("rb") as capture:
        run = lab("exec", "--distro", "tools", "--package", "tshark", *tshark, stdin=capture)
    assert run.status == 0, run.stderr
    return zip(*(line.split("\t") for line in run.stdout.splitlines()), strict=True)


def check_infiniband_capture(suite: Suite) -> None:
    """The capture of a suite that ran EVERYTHING is well formed, and has every kind of packet."""
    malformed, opcodes, classes = dissect(
        suite,
        [*GUESSES, IPOIB_GUESS],
        ["_ws.malformed", "infiniband.bth.opcode", "infiniband.mad.mgmtclass"],
    )
    assert [frame for frame, mark in enumerate(malformed, 1) if mark] == []
    assert all(opcodes), "some frames were not taken for InfiniBand"
    # Every RC opcode up to fetch-and-add, every UC opcode, and both of UD.
    assert {int(opcode) for opcode in opcodes} == {*range(0x15), *range(0x20, 0x2C), 0x64, 0x65}
    # Subnet management, routed both ways, then administration, performance and connections.
    assert {int(name, 16) for name in classes if name} >= {0x01, 0x81, 0x03, 0x04, 0x07}

#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""smi_fabric.py compare DEVICE NODES CABLES [--lids] | race DEVICE

Holds the watcher's walk from port 1 against ibnetdiscover's.
"""

import re
import statistics
import subprocess
import sys
import time

ROUNDS = 3
KINDS = {"Switch": "switch", "Ca": "adapter"}

verb, device, *sizes = sys.argv[1:]
OURS = ["cat", f"/sys/kernel/debug/weft_smi/{device}/1/fabric"]
THEIRS = ["ibnetdiscover", "-C", device, "-P", "1"]


def output(command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def read_ours():
    facts = set()
    for line in output(OURS).splitlines():
        node = re.fullmatch(r'0x(\w{16}) (\w+) ports=(\d+)(?: lid=(\S+))? "([^"]*)"(.*)', line)
        assert node, line
        guid, kind, ports, lids, description, links = node.groups("")
        facts.add(("node", guid, kind, ports, description))
        facts.update(("lid", guid, lid) for lid in lids.split(",") if lid)
        for link in links.split():
            facts.add(("link", guid, *re.fullmatch(r"(\d+)=0x(\w{16}):(\d+),(\w+)", link).groups()))
    return facts


def read_theirs():
    facts = set()
    for line in output(THEIRS).splitlines():
        if node := re.match(r'(Switch|Ca)\s+(\d+) ".-(\w{16})"\s+# "([^"]*)"', line):
            kind, ports, guid, description = node.groups()
            facts.add(("node", guid, KINDS[kind], ports, description))
        elif link := re.match(r'\[(\d+)\]\S*\s+".-(\w{16})"\[(\d+)\].* (\d+x\w+)', line):
            facts.add(("link", guid, *link.groups()))
        if lid := re.search(r"lid ([1-9]\d*) lmc", line):
            facts.add(("lid", guid, lid[1]))
    return facts


def compare(nodes, cables, lids=None):
    ours, theirs = read_ours(), read_theirs()
    assert ours == theirs, f"only ours: {ours - theirs}; only theirs: {theirs - ours}"
    found = [sum(fact[0] == kind for fact in ours) for kind in ("node", "link", "lid")]
    print("{} nodes, {} ends of cables, {} LIDs".format(*found))
    assert found[:2] == [int(nodes), 2 * int(cables)]
    assert found[2] >= int(nodes) if lids else not found[2]


def race():
    """Take turns, so that a busy host slows each alike."""
    times = {"ours": [], "ibnetdiscover": [], "ibnetdiscover -o 8": []}
    for _ in range(ROUNDS):
        for name, command in zip(times, (OURS, THEIRS, [*THEIRS, "-o", "8"]), strict=True):
            start = time.monotonic()
            output(command)
            times[name].append(time.monotonic() - start)
    for name, each in times.items():
        print(f"{name}: median {statistics.median(each):.3f} s, best {min(each):.3f} s")
    assert min(times["ours"]) <= min(times["ibnetdiscover"])


{"compare": compare, "race": race}[verb](*sizes)

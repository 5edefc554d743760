#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""hfi_mad.py FAR NEAR: play subnet manager on FAR, and put NEAR's agents through their rules.

The subnet is up, and its real manager has gone. Each case leaves the ports as it found them.
"""

import random
import struct
import subprocess
import sys
import time
import traceback
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from ipaddress import IPv6Address
from pathlib import Path

from pyverbs import enums
from pyverbs.addr import AH, GID, AHAttr, GlobalRoute
from pyverbs.cq import CQ
from pyverbs.device import Context
from pyverbs.mr import MR
from pyverbs.pd import PD
from pyverbs.qp import QP, QPAttr, QPCap, QPInitAttr
from pyverbs.wr import SGE, RecvWR, SendWR
from umad import DIRECTED, GET, PATIENCE, PERFORMANCE, REPRESS, SET, Mad, Port

NOTICE, DESCRIPTION, NODE_INFO, SWITCH_INFO = 0x02, 0x10, 0x11, 0x12
GUIDS, PORT_INFO, PKEYS, SL_TO_VL, ARBITRATION, SM_INFO = 0x14, 0x15, 0x16, 0x17, 0x18, 0x20
CLASS_INFO, COUNTERS, WIDE_COUNTERS = 0x01, 0x12, 0x1D
BAD_VERSION, BAD_METHOD, BAD_ATTRIBUTE, BAD_FIELD = 0x04, 0x08, 0x0C, 0x1C
DOWN, INIT, ARMED, ACTIVE = 1, 2, 3, 4
KEY, WRONG_KEY = 0x1122334455667788, 0x0BAD
QKEY, GSI_QKEY = 0x1234, 0x80010000

# PortInfo: the first bit and the width of each field.
FIELDS = {
    "key": (0, 64),
    "prefix": (64, 64),
    "lid": (128, 16),
    "sm_lid": (144, 16),
    "capabilities": (160, 32),
    "lease": (208, 16),
    "widths": (232, 8),
    "state": (260, 4),
    "physical": (264, 4),
    "down_default": (268, 4),
    "protection": (272, 2),
    "lmc": (277, 3),
    "speeds": (284, 4),
    "mtu": (288, 4),
    "sm_sl": (292, 4),
    "high_limit": (304, 8),
    "vls": (344, 4),
    "bad_mkeys": (352, 16),
    "bad_pkeys": (368, 16),
    "bad_qkeys": (384, 16),
    "reregister": (408, 1),
    "timeout": (411, 5),
    "thresholds": (424, 8),
}

FAR, NEAR = sys.argv[1:]
CASES = []


def case(function):
    CASES.append(function)
    return function


def sysfs(name, device=NEAR):
    return Path("/sys/class/infiniband", device, name).read_text().strip()


LID, FAR_LID = (int(sysfs("ports/1/lid", device), 16) for device in (NEAR, FAR))
manager = Port(FAR)


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def equal(found, expected):
    assert found == expected, f"{found} is not {expected}"


def ask(*fields, status=0, **more):
    """Return the data of the reply from port 1."""
    request = Mad(*fields, **{"key": KEY, **more})
    reply = manager.ask(LID, request)
    assert reply.status & 0x7FFF == status, f"status {reply.status:#x} for {request}"
    return reply.data


def reply_to(request):
    """Return the reply or None. The agent works in order, so a later reply proves a silence."""
    tid = manager.send(LID, request)
    # The version is refused before the key is looked at, so this does not end a lease.
    ask(GET, NODE_INFO, version=9, status=BAD_VERSION)
    return manager.replies.pop(tid, None)


def decode(data):
    bits = int.from_bytes(data)
    return {name: bits >> 512 - at - width & 2**width - 1 for name, (at, width) in FIELDS.items()}


def encode(info):
    return sum(value << 512 - sum(FIELDS[name]) for name, value in info.items()).to_bytes(64)


def port_info(port=1):
    return decode(ask(GET, PORT_INFO, port))


def changed(port=1, **changes):
    return encode(port_info(port) | {"state": 0, "physical": 0} | changes)


def change(port=1, status=0, **changes):
    return decode(ask(SET, PORT_INFO, port, changed(port, **changes), status=status))


@contextmanager
def setting(port=1, **changes):
    before = port_info(port)
    try:
        yield change(port, **changes)
    finally:
        change(port, **{name: before[name] for name in changes})


@contextmanager
def table(attribute, data, modifier=0, lid=LID):
    before = manager.ask(lid, Mad(GET, attribute, modifier)).data
    reply = manager.ask(lid, Mad(SET, attribute, modifier, data))
    try:
        equal(reply.status, 0)
        yield reply.data
    finally:
        manager.ask(lid, Mad(SET, attribute, modifier, before))


@contextmanager
def announced(*events):
    watch = ["timeout", str(PATIENCE), "stdbuf", "-oL", "ibv_asyncwatch", "-d", NEAR]
    with subprocess.Popen(watch, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            watcher.stdout.readline()
            yield
            missing = set(events)
            while missing and (line := watcher.stdout.readline()):
                missing = {event for event in missing if f"IBV_EVENT_{event} " not in line}
            equal(missing, set())
        finally:
            watcher.terminate()


def route_to_port_1():
    guid = IPv6Address(sysfs("ports/1/gids/0")).packed[8:]
    for switch_port in range(1, 4):
        request = Mad(GET, NODE_INFO, key=KEY, kind=DIRECTED, route=(1, switch_port))
        if manager.ask(0, request).data[20:28] == guid:
            return request.route
    raise LookupError("the port is not on the switch")


def traps(number):
    wanted = struct.pack(">HH", number, LID)
    return [mad for lid, mad in manager.traps if lid == LID and mad.data[4:8] == wanted]


def await_traps(number, count=1):
    assert manager.listen(PATIENCE, lambda: len(traps(number)) >= count), f"no trap {number}"
    return traps(number)


def repress(trap, **changes):
    equal(reply_to(replace(trap, method=REPRESS, **{"key": KEY, **changes})), None)
    manager.traps.clear()


def repress_all():
    """Leave no trap of an earlier case to hide a new one of its kind."""
    while manager.listen(0.3, lambda: manager.traps):
        # The kernel refuses to send a MAD twice at once.
        for lid, trap in set(manager.traps):
            manager.send(lid, replace(trap, method=REPRESS, key=KEY))
        ask(GET, NODE_INFO)
        manager.traps.clear()


def details(number, kind, layout):
    """Return the fields of the next such trap."""
    trap = await_traps(number)[0]
    equal((trap.attribute, trap.key, trap.data[:4]), (NOTICE, 0, bytes([kind, 0, 0, 1])))
    repress(trap)
    return struct.unpack_from(layout, trap.data, 10)


class Datagrams(ExitStack):
    """A UD QP on port 1."""

    def __init__(self, device, pkey_index=0, qkey=QKEY):
        super().__init__()
        self.context = self.enter_context(Context(name=device))
        self.pd, self.cq = PD(self.context), CQ(self.context, 64)
        self.mr = MR(self.pd, 2048, enums.IBV_ACCESS_LOCAL_WRITE)
        attributes = QPAttr()
        attributes.pkey_index, attributes.qkey = pkey_index, qkey
        cap = QPCap(max_send_wr=4, max_recv_wr=4)
        self.qp = QP(self.pd, QPInitAttr(scq=self.cq, rcq=self.cq, cap=cap), attributes)
        self.qp.post_recv(RecvWR(num_sge=1, sg=[SGE(self.mr.buf + 1024, 1024, self.mr.lkey)]))

    def completion(self, opcode):
        def poll():
            return [wc for wc in self.cq.poll()[1] if wc.opcode == opcode]

        equal(eventually(poll)[0].status, 0)

    def send(self, lid, qpn, qkey=QKEY, data=b"test", wait=True, **address):
        self.mr.write(data, len(data))
        request = SendWR(num_sge=1, sg=[SGE(self.mr.buf, len(data), self.mr.lkey)])
        self.ah = AH(self.pd, attr=AHAttr(dlid=lid, **address))
        request.set_wr_ud(self.ah, qpn, qkey)
        self.qp.post_send(request)
        if wait:
            self.completion(enums.IBV_WC_SEND)


@case
def node_info_agrees_with_sysfs():
    reply = manager.ask(0, Mad(GET, NODE_INFO, kind=DIRECTED, route=route_to_port_1()))
    equal((reply.method, reply.status), (0x81, 0x8000))
    *head, system, node, pkeys, device, port = struct.unpack_from(">4B8s8s8xHH4xB", reply.data)
    equal((*head, device, port), (1, 1, 1, 2, 0x7322, 1))
    equal((system.hex(":", 2), node.hex(":", 2)), (sysfs("sys_image_guid"), sysfs("node_guid")))
    equal(pkeys, len(list(Path("/sys/class/infiniband", NEAR, "ports/1/pkeys").iterdir())))


@case
def refusals_name_their_cause():
    for kind, attribute in ((1, NODE_INFO), (PERFORMANCE, CLASS_INFO)):
        ask(GET, attribute, kind=kind)
        ask(GET, attribute, kind=kind, version=2, status=BAD_VERSION)
        ask(0x10, attribute, kind=kind, status=BAD_METHOD)
        ask(SET, attribute, kind=kind, status=BAD_ATTRIBUTE)
        ask(GET, 0x7777, kind=kind, status=BAD_ATTRIBUTE)
    for attribute in (SWITCH_INFO, SM_INFO, NOTICE):
        ask(GET, attribute, status=BAD_ATTRIBUTE)
    for attribute in (DESCRIPTION, NODE_INFO, GUIDS, PORT_INFO, PKEYS, ARBITRATION):
        ask(GET, attribute, 3, status=BAD_FIELD)
    # These come to 0 if the block's number is multiplied in 32 bits, or the port's cut to 8.
    ask(GET, GUIDS, 1 << 29, status=BAD_FIELD)
    ask(GET, PORT_INFO, 1 << 8, status=BAD_FIELD)


@case
def one_bad_field_refuses_them_all():
    before = port_info(2)
    good = {"prefix": 0xFEC0 << 48, "lease": 9, "high_limit": 7, "sm_sl": 3, "thresholds": 0x12}
    for bad in (
        *({name: value} for name in ("lid", "sm_lid") for value in (0, 0xC000, 0xFFFF)),
        {"lid": 0x101, "lmc": 1},
        {"widths": 8},
        {"speeds": 8},
        {"mtu": 0},
        {"mtu": 6},
        {"vls": 6},
        {"down_default": 3},
        {"state": INIT},
        {"state": ARMED},
        {"state": 5},
        {"physical": 5},
        {"physical": 2, "state": ACTIVE},
    ):
        equal(change(2, BAD_FIELD, **good, **bad), before)
    with setting(2, **good) as after:
        equal(after, before | good)


@case
def states_are_taken_in_order():
    with announced("PORT_ERR", "PORT_ACTIVE"):
        change(2, state=DOWN)
        eventually(lambda: port_info(2)["state"] == INIT)
        equal(change(2, BAD_FIELD, state=ACTIVE)["state"], INIT)
        equal(change(2, state=ARMED)["state"], ARMED)
        equal(change(2, state=ACTIVE)["state"], ACTIVE)


@case
def changes_reach_programs():
    changes = {"lid": 0x140, "lmc": 2, "sm_lid": 0x33, "prefix": 0xFEC0 << 48, "reregister": 1}
    with ExitStack() as stack:
        with announced("LID_CHANGE", "SM_CHANGE", "CLIENT_REREGISTER"):
            equal(stack.enter_context(setting(2, **changes))["reregister"], 1)
        equal(port_info(2)["reregister"], 0)
        shown = [sysfs(f"ports/2/{name}") for name in ("lid", "lid_mask_count", "sm_lid")]
        equal(shown, ["0x140", "2", "0x33"])
        eventually(lambda: sysfs("ports/2/gids/0").startswith("fec0:"))


@case
def tables_take_effect():
    own = ask(GET, GUIDS)[:8]
    with table(GUIDS, bytes(range(64))) as now:
        equal(now, own + bytes(range(8, 64)))
        eventually(lambda: sysfs("ports/1/gids/7").endswith(":3839:3a3b:3c3d:3e3f"))
    with table(PKEYS, bytes.fromhex("ffff 8001 0002 8003")) as now:
        equal(now.rstrip(b"\0").hex(), "ffff800100028003")
        eventually(lambda: sysfs("ports/1/pkeys/3") == "0x8003")
    with table(SL_TO_VL, bytes.fromhex("0101 1000 0000 000f")) as now:
        equal(now.rstrip(b"\0").hex(), "010110000000000f")
        equal("".join(f"{int(sysfs(f'ports/1/sl2vl/{sl}')):x}" for sl in range(16)), now[:8].hex())
    for block in (1, 3):
        weights = bytes(byte for entry in range(16) for byte in (entry % 2, 10 * block + entry))
        with table(ARBITRATION, weights, block << 16) as now:
            equal(now, weights + bytes(32))


@case
def protection_levels_hold():
    for level, shown in enumerate((KEY, 0, None, None)):
        with setting(key=KEY, protection=level, lease=0, bad_mkeys=0):
            equal(port_info()["key"], KEY)
            reply = reply_to(Mad(GET, PORT_INFO, key=WRONG_KEY))
            equal(reply and decode(reply.data)["key"], shown)
            equal(reply_to(Mad(SET, PORT_INFO, 0, changed(key=1), key=WRONG_KEY)), None)
            equal(port_info()["bad_mkeys"], 2 if shown is None else 1)


@case
def each_port_has_its_own_key():
    with setting(2, key=KEY, protection=2, lease=0, bad_mkeys=0):
        assert reply_to(Mad(GET, PORT_INFO, 1, key=WRONG_KEY))
        equal(reply_to(Mad(GET, PORT_INFO, 2, key=WRONG_KEY)), None)
        equal(reply_to(Mad(SET, PORT_INFO, 2, changed(2, key=1), key=WRONG_KEY)), None)
        equal(port_info(2)["bad_mkeys"], 2)


@case
def lease_runs_out():
    with setting(key=KEY, protection=2, lease=1):
        start = time.monotonic()
        reply = eventually(lambda: reply_to(Mad(GET, PORT_INFO, key=WRONG_KEY)))
        assert time.monotonic() - start > 0.9
        equal((decode(reply.data)["protection"], decode(reply.data)["key"]), (0, KEY))


@case
def right_key_ends_the_lease():
    with setting(key=KEY, protection=2, lease=3):
        manager.send(LID, Mad(GET, NODE_INFO, key=WRONG_KEY))
        ask(GET, NODE_INFO)
        time.sleep(3.5)
        equal(reply_to(Mad(GET, NODE_INFO, key=WRONG_KEY)), None)


def describe(text):
    Path("/sys/class/infiniband", NEAR, "node_desc").write_text(text)


@case
def trap_144_tells_of_local_changes():
    repress_all()
    capabilities = port_info()["capabilities"]
    describe("described anew")
    equal(details(144, 0x84, ">2xHxBIxB"), (LID, 1, capabilities, 1))
    (issm,) = (
        path.name
        for path in Path("/sys/class/infiniband_mad").glob("issm*")
        if (path / "ibdev").read_text() + (path / "port").read_text() == f"{NEAR}\n1\n"
    )
    with Path("/dev/infiniband", issm).open():
        equal(details(144, 0x84, ">2xHxBIxB"), (LID, 0, capabilities | 2, 0))


@case
def trap_145_tells_of_a_system_guid():
    repress_all()
    module = "/opt/weft/selftests/system_guid/system_guid.ko"
    subprocess.run(["insmod", module, f"device={NEAR}", f"guid={KEY}"], check=True)
    subprocess.run(["rmmod", module], check=True)
    equal(details(145, 0x84, ">2xH2xQ"), (LID, KEY))
    equal(ask(GET, NODE_INFO)[4:12], KEY.to_bytes(8))
    equal(sysfs("sys_image_guid"), KEY.to_bytes(8).hex(":", 2))


@case
def trap_256_names_the_intruder():
    route = route_to_port_1()
    with setting(key=KEY, lease=0):
        repress_all()
        request = Mad(SET, PKEYS, 7, key=WRONG_KEY)
        manager.send(LID, request)
        equal(details(256, 0x82, ">2xH2xBxHIQxB"), (FAR_LID, SET, PKEYS, 7, WRONG_KEY, 0))
        manager.send(LID, replace(request, kind=DIRECTED, route=route))
        # The way back: out of port 1, then out of the switch's port 1.
        equal(details(256, 0x82, ">4xH16xxB3s"), (0xFFFF, 0x82, bytes([0, 1, 1])))


@case
def trap_257_names_the_partition():
    pkeys = bytes.fromhex("ffff 8123")
    with table(PKEYS, pkeys), table(PKEYS, pkeys, lid=FAR_LID):
        with Datagrams(FAR, pkey_index=1) as sender, Datagrams(NEAR) as receiver:
            change(bad_pkeys=0)
            sender.send(LID, receiver.qp.qp_num)
            found = details(257, 0x82, ">2xHHIII")
            equal(found, (FAR_LID, LID, 0x8123, sender.qp.qp_num, receiver.qp.qp_num))
        equal(port_info()["bad_pkeys"], 1)
        equal(change(bad_pkeys=0)["bad_pkeys"], 0)


@case
def trap_258_names_the_queues():
    with Datagrams(FAR) as sender, Datagrams(NEAR) as receiver:
        route = GlobalRoute(dgid=receiver.context.query_gid(1, 0))
        sender.send(LID, receiver.qp.qp_num, WRONG_KEY, sl=1, is_global=1, gr=route)
        queues = 1 << 28 | sender.qp.qp_num, receiver.qp.qp_num
        gids = (IPv6Address(sysfs("ports/1/gids/0", device)).packed for device in (FAR, NEAR))
        equal(details(258, 0x82, ">2xHHIII16s16s"), (FAR_LID, LID, WRONG_KEY, *queues, *gids))
        equal(port_info()["bad_qkeys"], 1)


@case
def traps_repeat_until_repressed():
    with setting(key=KEY, lease=0):
        repress_all()
        describe("repeated")
        trap = await_traps(144)[0]
        for mistake in ({"tid": trap.tid + 1}, {"key": WRONG_KEY}):
            repress(trap, **mistake)
            equal(await_traps(144, 3), [trap] * 3)
        repress(trap)
        manager.listen(1.5)
        # One may have been on its way.
        assert len(traps(144)) <= 1


@case
def traps_keep_to_the_subnet_timeout():
    repress_all()
    with setting(timeout=17):
        start = time.monotonic()
        describe("slowly")
        await_traps(144, 4)
        assert time.monotonic() - start > 3 * 4.096e-6 * 2**17


@case
def traps_wait_for_an_active_port():
    lid = port_info(2)["lid"]
    change(2, state=DOWN)
    eventually(lambda: port_info(2)["state"] == INIT)
    repress_all()
    describe("while down")

    def from_port_2():
        return [mad for source, mad in manager.traps if source == lid]

    assert not manager.listen(1, from_port_2)
    change(2, state=ARMED)
    change(2, state=ACTIVE)
    assert manager.listen(PATIENCE, from_port_2)


def counters(attribute=WIDE_COUNTERS, clear=0, port=1, status=0):
    select = struct.pack(">xBH", port, clear)
    data = ask(SET if clear else GET, attribute, 0, select, kind=PERFORMANCE, status=status)
    return struct.unpack_from(">8x8Q" if attribute == WIDE_COUNTERS else ">24x4I", data)


@case
def counters_count_words_and_packets():
    group = GlobalRoute(dgid=GID(IPv6Address("ff12::1").exploded))
    with Datagrams(FAR) as far, Datagrams(NEAR) as near:
        repress_all()
        counters(COUNTERS, clear=0xF000)
        counters(clear=0xFF)
        for _ in range(30):
            far.send(LID, 0xABCDE, data=bytes(1000))
        for _ in range(10):
            near.send(FAR_LID, 0xABCDE, data=bytes(1000))
        for _ in range(5):
            near.send(0xC777, 0xFFFFFF, is_global=1, gr=group)
    # The reply that cleared them has gone out since, and this request has come in.
    words_out, words_in, *packets = counters()
    equal(packets, [16, 31, 11, 31, 5, 0])
    # From the LRH to the ICRC: a MAD has 72 words, and the others 258 and 19.
    equal((words_out, words_in), (72 + 10 * 258 + 5 * 19, 72 + 30 * 258))
    equal(counters(COUNTERS), (words_out + 2 * 72, words_in + 2 * 72, 18, 33))


@case
def only_selected_counters_are_cleared():
    before = counters(COUNTERS)
    after = counters(COUNTERS, clear=0x2000)
    equal(after[1], 0)
    assert all(after[i] > before[i] for i in (0, 2, 3)), (before, after)
    for attribute in (COUNTERS, WIDE_COUNTERS):
        for port in (0, 3, 0xFF):
            counters(attribute, 0xFFFF, port, BAD_FIELD)
    assert counters(COUNTERS)[0] > after[0]


@case
def short_datagrams_are_not_answered():
    with Datagrams(FAR, qkey=GSI_QKEY) as far:
        request = Mad(GET, CLASS_INFO, kind=PERFORMANCE)
        far.send(LID, 1, GSI_QKEY, replace(request, tid=1).pack()[:252])
        far.send(LID, 1, GSI_QKEY, replace(request, tid=2).pack(), wait=False)
        far.completion(enums.IBV_WC_RECV)
        equal(Mad.unpack(far.mr.read(256, 1024 + 40)).tid, 2)


@case
def random_requests_are_answered():
    draw = random.Random(0)
    for _ in range(500):
        kind = draw.choice((1, PERFORMANCE))
        attribute = draw.choice((draw.randrange(0x22), draw.getrandbits(16)))
        modifier = draw.getrandbits(32) | 0x84
        request = Mad(draw.choice((GET, SET)), attribute, modifier, draw.randbytes(64), kind=kind)
        # This one has no modifier that a channel adapter must look at.
        if (kind, attribute) != (1, SL_TO_VL):
            assert manager.ask(LID, request).status in (BAD_ATTRIBUTE, BAD_FIELD), request


@case
def random_port_info_applies_whole_or_not_at_all():
    draw, statuses = random.Random(0), set()
    stored = "prefix lid sm_lid lease lmc mtu sm_sl high_limit timeout thresholds".split()
    before = port_info(2)
    with setting(2, **{name: before[name] for name in stored}) as now:
        for _ in range(200):
            wanted = {name: draw.getrandbits(FIELDS[name][1]) for name in draw.sample(stored, 3)}
            reply = manager.ask(LID, Mad(SET, PORT_INFO, 2, changed(2, **wanted)))
            now = now if reply.status else now | wanted
            equal(decode(reply.data), now)
            statuses.add(reply.status)
    equal(statuses, {0, BAD_FIELD})


def main():
    sys.stdout.reconfigure(line_buffering=True)
    with setting(1, timeout=12), setting(2, timeout=12):
        for number, function in enumerate(CASES, 1):
            try:
                function()
                print(f"ok {number} {function.__name__}")
            except Exception:
                traceback.print_exc()
                print(f"not ok {number} {function.__name__}")


main()

#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Traffic between the CDMA engines of two guests: stock tools, checked verbs, libcdma, and the
# example. Node 0 serves and node 1 calls.
#
# shellcheck disable=SC2317 # check() calls the cases

# shellcheck source=ktap.sh
. ./ktap.sh

readonly SELFTESTS=/opt/weft/selftests
readonly PERFTEST_PORT=18515 COPY_PORT=18530

devinfo() {
	ibv_devinfo --verbose --ib-dev "$WEFT_DEVICE" | tee /tmp/devinfo
	grep -E 'state:\s+PORT_ACTIVE' /tmp/devinfo
	grep -Ex "\s+port_lid:\s+$((WEFT_NODE + 1))" /tmp/devinfo
	grep -Ex "\s+fw_ver:\s+$(<"/sys/class/infiniband/$WEFT_DEVICE/fw_ver")" /tmp/devinfo
}

# Each object of a program shows under its process, and goes with it.
resources() {
	python3 - "$WEFT_DEVICE" <<-'END'
		import json, os, subprocess, sys
		from pyverbs.cq import CQ
		from pyverbs.device import Context
		from pyverbs.enums import IBV_QPT_RC
		from pyverbs.mr import MR
		from pyverbs.pd import PD
		from pyverbs.qp import QP, QPInitAttr

		def show(kind):
		    shown = json.loads(subprocess.check_output(["rdma", "-j", "resource", "show", kind]))
		    print(shown)
		    (entry,) = shown
		    assert (entry["ifname"], entry["pid"]) == (sys.argv[1], os.getpid())
		    return entry

		context = Context(name=sys.argv[1])
		pd, cq = PD(context), CQ(context, 100)
		mr = MR(pd, 12345, 0)
		qp = QP(pd, QPInitAttr(qp_type=IBV_QPT_RC, scq=cq, rcq=cq))
		assert show("pd")["users"] == 2
		assert show("cq")["cqe"] == 128
		assert show("mr")["mrlen"] == 12345
		assert (show("qp")["lqpn"], show("qp")["type"]) == (qp.qp_num, "RC")
	END
	rdma resource show "$WEFT_DEVICE" | grep 'pd 0 cq 0 qp 0 cm_id 0 mr 0'
}

# It checks completions but not data. The two peer programs do that for the same operations.
perftest() {
	local command=("$@" --ib-dev "$WEFT_DEVICE" --iters 32 --CPU-freq)
	if ((WEFT_NODE)); then
		call "${command[@]}" node0
	else
		serve "tcp_listening $PERFTEST_PORT" "${command[@]}"
	fi
}

# peer PROGRAM [OPTION]...
peer() {
	local role=()
	((WEFT_NODE == 0)) || role=(--connect node0)
	# Without this the client could reach the last server, just as it exits.
	weft-barrier
	"$SELFTESTS/$1" "${role[@]}" "${@:2}"
}

# copy BYTES: both guests make the same file.
copy() {
	seq 1 "$1" | head -c "$1" >/tmp/original || true
	if ((WEFT_NODE)); then
		call cdma-copy send node0 "$COPY_PORT" </tmp/original
	else
		serve "tcp_listening $COPY_PORT" cdma-copy receive 0.0.0.0 "$COPY_PORT" >/tmp/copy
		[[ $(stat -c %s /tmp/copy) == "$1" ]]
		cmp /tmp/original /tmp/copy
	fi
}

check ibv_devinfo devinfo
check rdma_resource resources
for tool in ib_{write,read,atomic}_{bw,lat}; do
	check "$tool" perftest "$tool"
done
check ib_atomic_bw_swap perftest ib_atomic_bw --atomic_type CMP_AND_SWAP
check ib_read_bw_events perftest ib_read_bw --events

for operation in write read cmp_swap fetch_add; do
	include verbs. peer rdma/peer --case "traffic.rc_$operation" --rounds 2
done
include native. peer cdma/peer
check copy copy 2500003
check copy_nothing copy 0

((WEFT_NODE)) || check loss_on weft-fault loss 20
include lossy. peer cdma/peer --case 'polled.[fw]*'
finish

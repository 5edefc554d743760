#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# shutdown_stuck.sh ADAPTERS
#
# Node 1 halts with a consumer that lets go of no device, and with its first card stuck in a
# recovery because of that. Its cards keep their power, as they do through a kexec, and node 0
# looks at what they hold.
set -eu

objects() {
	local card
	for ((card = 0; card < $1; card++)); do
		weft-fault census "node1.$card" | grep -oP 'objects=\K\d+'
	done | xargs
}

# Without it, a card that has no kernel consumers would hold nothing to begin with.
hold_a_cq_on_each_card() {
	python3 - <<-'END'
		import ctypes, itertools, time
		verbs, pointer = ctypes.CDLL("libibverbs.so.1"), ctypes.c_void_p
		verbs.ibv_get_device_list.restype = ctypes.POINTER(pointer)
		verbs.ibv_open_device.restype = verbs.ibv_create_cq.restype = pointer
		devices = itertools.takewhile(bool, verbs.ibv_get_device_list(None))
		contexts = [pointer(verbs.ibv_open_device(pointer(device))) for device in devices]
		assert all([verbs.ibv_create_cq(context, 1, None, None, 0) for context in contexts])
		print("holding", flush=True)
		time.sleep(600)
	END
}

if ((WEFT_NODE)); then
	read -r < <(hold_a_cq_on_each_card)
	weft-barrier
	weft-barrier
	insmod /opt/weft/selftests/stuck_consumer/stuck_consumer.ko
	weft-fault fatal node1.0
	until [[ $(dmesg) == *'a consumer is stuck'* ]]; do
		sleep 0.1
	done
	exec busybox halt -f
fi

weft-barrier
echo "objects before: $(objects "$1")"
weft-barrier
while [[ $(objects "$1") == *[1-9]* ]] && ((SECONDS < 90)); do
	sleep 1
done
# The last card's reset is still under way.
sleep 5
echo "objects after: $(objects "$1")"
busybox poweroff -f

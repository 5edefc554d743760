// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft_hfi.h>

#include "check.h"
#include "lab.h"
#include "runner.h"
#include "util.h"

#define LONGEST 10240
#define BLOCK 64
#define CONTEXTS 160
/* More than the 2048 entries of a header queue */
#define FLOOD 2200

enum unit {
	NEAR,
	FAR
};

static int close_context(void *hfi)
{
	weft_hfi_close(hfi);
	return 0;
}

static struct weft_hfi *open_context(enum unit unit)
{
	struct weft_hfi *hfi = check_ptr(weft_hfi_open(unit, 1, WEFT_HFI_OMNI_PATH));

	defer(close_context, hfi, "context");
	return hfi;
}

static struct weft_hfi_info query(struct weft_hfi *hfi)
{
	struct weft_hfi_info info;

	weft_hfi_query(hfi, &info);
	return info;
}

static size_t port_mtu(void)
{
	FILE *file = check_ptr(fopen("/sys/class/infiniband/hfi1_0/ports/1/vl2mtu/0", "r"));
	size_t mtu;

	check_eq(fscanf(file, "%zu", &mtu), 1);
	fclose(file);
	return mtu;
}

/* The payload is at an odd address. */
static void transfer(struct weft_hfi *from, struct weft_hfi *to, size_t length, uint32_t flags)
{
	struct weft_hfi_envelope sent = { query(to).address, flags, random_u64() }, got;
	char payload[LONGEST + 1], copy[LONGEST];

	doing("%zu bytes with flags %#x", length, flags);
	random_fill(payload + 1, length);
	check_ok(weft_hfi_send(from, &sent, payload + 1, length, WAIT_TIMEOUT_MS));
	check_eq(weft_hfi_receive(to, &got, copy, length, WAIT_TIMEOUT_MS), length);
	check(!memcmp(copy, payload + 1, length));
	check(got.tag == sent.tag && got.flags == flags);
	check_eq(got.peer.lid, query(from).address.lid);
	check_eq(got.peer.context, query(from).address.context);
}

/* That is more than all the eager buffers hold, and goes round the send ring many times. */
static void every_length(struct rig *rig)
{
	struct weft_hfi *from = open_context(NEAR), *to = open_context(FAR);
	size_t limit = port_mtu();

	check_eq(query(from).max_length, limit);
	for (size_t length = 0; length <= limit; length += 4) {
		bool at_an_end = length < 4 * BLOCK || length > limit - 2 * BLOCK;

		transfer(from, to, length, 0);
		if (at_an_end && length + WEFT_HFI_CHECKSUM_SIZE <= limit)
			transfer(to, from, length, WEFT_HFI_CHECKSUM);
	}
	check(!query(from).send_errors && !query(to).receive_errors);
	note("0 to %zu bytes", limit);
}

static void what_the_chip_lacks_is_refused(struct rig *rig)
{
	struct weft_hfi *from = open_context(NEAR), *to = open_context(FAR);
	struct weft_hfi_envelope envelope = { .peer = query(to).address };
	const struct weft_hfi_pio pio = { .ordering = WEFT_HFI_BLOCKS, .port = 1 };
	size_t limit = query(from).max_length;
	static char payload[LONGEST + 4];

	check_eq(query(from).ordering, WEFT_HFI_BLOCKS);
	check_ok(weft_hfi_set_ordering(from, WEFT_HFI_BLOCKS));
	for (int ordering = WEFT_HFI_IN_ORDER; ordering < WEFT_HFI_BLOCKS; ordering++)
		check_err(weft_hfi_set_ordering(from, ordering), EINVAL);
	check_err(weft_hfi_write_pio(payload, &pio, payload, NULL, 0), EINVAL);
	check(!weft_hfi_open(NEAR, 1, WEFT_HFI_LARGE_BUFFERS) && errno == EOPNOTSUPP);
	check(!weft_hfi_open(NEAR, 2, 0) && errno == ENODEV);
	check(!weft_hfi_open(FAR + 1, 1, 0) && errno == ENOENT);

	check_err(weft_hfi_send(from, &envelope, payload, 6, 0), EINVAL);
	check_err(weft_hfi_send(from, &envelope, payload, limit + 4, 0), EMSGSIZE);
	envelope.flags = WEFT_HFI_CHECKSUM;
	check_err(weft_hfi_send(from, &envelope, payload, limit - 4, 0), EMSGSIZE);
	envelope.peer.service_level = 1;
	check_err(weft_hfi_send(from, &envelope, payload, 0, 0), ENETUNREACH);
	envelope.peer.context = CONTEXTS;
	check_err(weft_hfi_send(from, &envelope, payload, 0, 0), EINVAL);
	transfer(from, to, limit, 0);
}

static void any_unit_takes_every_context(struct rig *rig)
{
	unsigned int taken[FAR + 1] = {};
	struct weft_hfi *hfi;

	while ((hfi = weft_hfi_open(WEFT_HFI_ANY_UNIT, WEFT_HFI_ANY_PORT, 0))) {
		defer(close_context, hfi, "context");
		taken[query(hfi).unit]++;
	}
	check_eq(errno, EBUSY);
	check(taken[NEAR] && taken[NEAR] == taken[FAR]);
}

/* The sender waits for nothing but credits. */
static void full_queue_loses_only_the_newest(struct rig *rig)
{
	struct weft_hfi *from = open_context(NEAR), *to = open_context(FAR);
	struct weft_hfi_envelope envelope = { .peer = query(to).address };
	uint64_t taken = 0, copy;

	for (; envelope.tag < FLOOD; envelope.tag++)
		check_ok(weft_hfi_send(from, &envelope, &envelope.tag, 8, WAIT_TIMEOUT_MS));
	transfer(from, open_context(FAR), 0, 0);

	for (; weft_hfi_receive(to, &envelope, &copy, sizeof(copy), 0) == sizeof(copy); taken++)
		check(envelope.tag == taken && copy == taken);
	check_eq(errno, EAGAIN);
	check_eq(taken, 2047);
	transfer(from, to, BLOCK, 0);
}

static void damaged_packets_are_passed_over(struct rig *rig)
{
	struct weft_hfi *from = open_context(NEAR), *to = open_context(FAR);
	struct weft_hfi_envelope envelope = { .peer = query(to).address }, got;
	struct waiter waiter = {};
	char payload[BLOCK] = {};

	lab_link_fault("corrupt", 100);
	check_ok(weft_hfi_send(from, &envelope, payload, sizeof(payload), WAIT_TIMEOUT_MS));
	while (!query(to).receive_errors) {
		check_err(weft_hfi_receive(to, &got, payload, sizeof(payload), QUIET_MS), EAGAIN);
		check(keep_waiting(&waiter));
	}
	lab_link_fault("corrupt", 0);
	transfer(from, to, BLOCK, 0);
}

/* Sends until a packet arrives, since those sent before both ends have recovered are lost. */
static void await_delivery(struct weft_hfi *from, struct weft_hfi *to)
{
	uint64_t deadline_ms = now_ms() + 6 * WAIT_TIMEOUT_MS;
	struct weft_hfi_envelope envelope = {};

	do {
		check(now_ms() < deadline_ms);
		envelope.peer = query(to).address;
		check(!weft_hfi_send(from, &envelope, NULL, 0, QUIET_MS) || errno == ENETDOWN ||
		      errno == EAGAIN);
	} while (weft_hfi_receive(to, &envelope, NULL, 0, QUIET_MS));
	while (!weft_hfi_receive(to, &envelope, NULL, 0, 10 * QUIET_MS))
		;
}

/* The driver freezes the chip whenever the link goes, which stops both of a context's queues. */
static void contexts_outlast_a_pulled_cable(struct rig *rig)
{
	struct weft_hfi *near = open_context(NEAR), *far = open_context(FAR);
	struct weft_hfi_envelope envelope = { .peer = query(far).address };
	struct waiter waiter = {};

	transfer(near, far, 1000, 0);
	transfer(far, near, 1000, 0);
	lab_inject(rig, "link", "1 down");
	while (!weft_hfi_send(near, &envelope, NULL, 0, 0) || errno != ENETDOWN)
		check(keep_waiting(&waiter));
	lab_inject(rig, "link", "1 up");

	await_delivery(near, far);
	for (int i = 0; i < 20; i++) {
		transfer(near, far, 4000, WEFT_HFI_CHECKSUM);
		transfer(far, near, 4000, WEFT_HFI_CHECKSUM);
	}
}

/* No wake-up tells the sleeper that its context has stopped. */
static void sleeper_outlasts_a_freeze(struct rig *rig)
{
	struct gate opened = gate_create();
	struct weft_hfi_envelope envelope = {};
	struct weft_hfi_address *address = check_ptr(mmap(
		NULL, sizeof(*address), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	struct waiter waiter = {};
	pid_t child = fork_child();
	struct weft_hfi *hfi = open_context(child ? FAR : NEAR);

	if (!child) {
		*address = query(hfi).address;
		gate_open(opened);
		do
			check_eq(weft_hfi_receive(hfi, &envelope, NULL, 0, WEFT_HFI_FOREVER), 0);
		while (weft_hfi_send(hfi, &envelope, NULL, 0, WAIT_TIMEOUT_MS));
		_exit(EXIT_SUCCESS);
	}

	gate_wait(opened);
	await_asleep(child);
	lab_inject(rig, "fatal", "");
	do {
		check(keep_waiting(&waiter));
		envelope.peer = *address;
		check_ok(weft_hfi_send(hfi, &envelope, NULL, 0, WAIT_TIMEOUT_MS));
	} while (weft_hfi_receive(hfi, &envelope, NULL, 0, QUIET_MS));
	await_child(child);
}

static const struct test_case cases[] = {
	CASE(every_length),
	CASE(what_the_chip_lacks_is_refused),
	CASE(any_unit_takes_every_context),
	CASE(full_queue_loses_only_the_newest),
	CASE(damaged_packets_are_passed_over),
	CASE(sleeper_outlasts_a_freeze),
	CASE(contexts_outlast_a_pulled_cable),
	{},
};

const struct test_program program = {
	.purpose = "Send and receive with libweft-hfi, between hfi1_0 and hfi1_1 of this machine.",
	.cases = cases,
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "raw.h"

#define SMALL_LIMIT 2100
#define LARGE_LIMIT 4148
#define UNTOUCHED 0x5a

static const struct test_argument orderings[] = {
	{ "in_order", WEFT_HFI_IN_ORDER },
	{ "forced_order", WEFT_HFI_FORCED_ORDER },
	{ "trigger_2k", WEFT_HFI_TRIGGER_2K },
	{ "trigger_4k", WEFT_HFI_TRIGGER_4K },
	{},
};

static struct weft_hfi_info query(struct weft_hfi *hfi)
{
	struct weft_hfi_info info;

	weft_hfi_query(hfi, &info);
	return info;
}

static void check_image(const struct weft_hfi_pio *pio, const char *data, size_t length)
{
	static uint32_t got[2 * PAGE / 4], want[2 * PAGE / 4];
	size_t end = (HFI_PBC_SIZE + WEFT_HFI_HEADER_SIZE + length) / 4;

	memset(got, UNTOUCHED, sizeof(got));
	memset(want, UNTOUCHED, sizeof(want));
	memcpy(want + 2, data, WEFT_HFI_HEADER_SIZE + length);
	if (pio->flags) {
		want[end++] = pio->checksum;
		want[end++] = pio->checksum;
	}
	want[0] = htole32(end - 1);
	want[1] = htole32(pio->lane << 27 | (pio->port - 1) << 26 | pio->delay);
	if (pio->ordering == WEFT_HFI_TRIGGER_2K)
		want[1023] = htole32(0xaebecede);
	if (pio->ordering == WEFT_HFI_TRIGGER_4K)
		want[2047] = htole32(0xaebecede);

	check_ok(weft_hfi_write_pio(got, pio, data, data + WEFT_HFI_HEADER_SIZE, length));
	check(!memcmp(got, want, sizeof(got)));
}

/* In plain memory, where a store too many shows. */
static void buffer_image(struct rig *rig)
{
	size_t limit = rig->argument == WEFT_HFI_TRIGGER_4K ? LARGE_LIMIT : SMALL_LIMIT;
	const char *data = random_pages(2 * PAGE);

	for (size_t length = 0; length <= limit; length += 4) {
		struct weft_hfi_pio pio = { .ordering = rig->argument,
					    .checksum = random_u64(),
					    .delay = random_u64(),
					    .port = random_between(1, 2),
					    .lane = random_between(0, 7) };

		doing("%zu bytes", length);
		check_image(&pio, data + random_between(0, 7), length);
		check_err(weft_hfi_write_pio(NULL, &pio, data, data, length + random_between(1, 3)),
			  EINVAL);
		check_err(weft_hfi_write_pio(NULL, &pio, data, data, limit + 4), EMSGSIZE);

		pio.flags = WEFT_HFI_CHECKSUM;
		if (length + WEFT_HFI_CHECKSUM_SIZE <= limit)
			check_image(&pio, data, length);
		else
			check_err(weft_hfi_write_pio(NULL, &pio, data, data, length), EMSGSIZE);
	}
}

static void transfer(struct weft_hfi *from, struct weft_hfi *to, size_t length, uint32_t flags)
{
	struct weft_hfi_envelope sent = { query(to).address, flags, random_u64() }, got;
	char payload[PAGE], copy[PAGE];

	doing("%zu bytes with flags %#x", length, flags);
	random_fill(payload, length);
	check_ok(weft_hfi_send(from, &sent, payload, length, WAIT_TIMEOUT_MS));
	check_eq(weft_hfi_receive(to, &got, copy, length, WAIT_TIMEOUT_MS), length);
	check(!memcmp(copy, payload, length));
	check_eq(got.tag, sent.tag);
	check_eq(got.flags, flags);
	check_eq(got.peer.lid, query(from).address.lid);
	check_eq(got.peer.context, query(from).address.context);
}

static void every_length(struct rig *rig)
{
	bool large = rig->argument == WEFT_HFI_TRIGGER_4K;
	struct weft_hfi *from = library_open(near(rig), large ? WEFT_HFI_LARGE_BUFFERS : 0);
	struct weft_hfi *to = library_open(far(rig), 0);
	bool trigger = raw_open(near(rig))->layout.flags & HFI_FLAG_SPECIAL_TRIGGER;
	size_t limit = MIN(rig_mtu(rig), large ? LARGE_LIMIT : SMALL_LIMIT);

	if (trigger != (rig->argument >= WEFT_HFI_TRIGGER_2K)) {
		check_err(weft_hfi_set_ordering(from, rig->argument), EINVAL);
		skip("needs special_trigger=%d", !trigger);
	}
	if (rig->argument == WEFT_HFI_FORCED_ORDER)
		check_ok(weft_hfi_set_ordering(from, rig->argument));
	check_eq(query(from).ordering, rig->argument);
	check_eq(query(from).max_length, limit);

	for (size_t length = 0; length <= limit; length += 4) {
		transfer(from, to, length, 0);
		if (length + WEFT_HFI_CHECKSUM_SIZE <= limit)
			transfer(from, to, length, WEFT_HFI_CHECKSUM);
	}
	check_eq(query(from).send_errors, 0);
	check_eq(query(to).receive_errors, 0);
	note("0 to %zu bytes", limit);
}

static void refusals_cost_no_buffer(struct rig *rig)
{
	struct weft_hfi *hfi = library_open(near(rig), 0), *to = library_open(far(rig), 0);
	const struct weft_hfi_envelope good = { .peer = query(to).address };
	struct weft_hfi_envelope bad[] = { good, good, good, good, good }, summed = good;
	size_t limit = query(hfi).max_length;
	char payload[2 * PAGE] = {};

	bad[0].peer.lid = 0;
	bad[1].peer.lid = 0xc000;
	bad[2].peer.context = 32;
	bad[3].peer.service_level = 16;
	bad[4].flags = WEFT_HFI_LARGE_BUFFERS;
	summed.flags = WEFT_HFI_CHECKSUM;

	for (int round = 0; round < HFI_PIO_SMALL_COUNT; round++) {
		check_err(weft_hfi_send(hfi, &good, payload, 1 + round % 3, 0), EINVAL);
		check_err(weft_hfi_send(hfi, &good, payload, limit + 4, 0), EMSGSIZE);
		check_err(weft_hfi_send(hfi, &summed, payload, limit - 4, 0), EMSGSIZE);
		check_err(weft_hfi_send(hfi, &summed, payload, -4UL, 0), EMSGSIZE);
		for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
			check_err(weft_hfi_send(hfi, &bad[i], payload, 0, 0), EINVAL);
	}
	transfer(hfi, to, limit, 0);
}

static void short_buffer_keeps_the_packet(struct rig *rig)
{
	struct weft_hfi *hfi = library_open(near(rig), 0), *from = library_open(far(rig), 0);
	struct weft_hfi_envelope envelope = { .peer = query(hfi).address };
	char copy[8];

	check_err(weft_hfi_receive(hfi, &envelope, copy, sizeof(copy), 0), EAGAIN);
	check_err(weft_hfi_receive(hfi, &envelope, copy, sizeof(copy), QUIET_MS), EAGAIN);
	check_ok(weft_hfi_send(from, &envelope, "payload", 8, WAIT_TIMEOUT_MS));
	check_err(weft_hfi_receive(hfi, &envelope, copy, 4, WAIT_TIMEOUT_MS), EMSGSIZE);
	check_eq(weft_hfi_receive(hfi, &envelope, copy, sizeof(copy), 0), 8);
	check(!strcmp(copy, "payload"));
}

/* A raw context catches one of the library's packets, and passes it on with a bit changed. */
static void checksum_finds_damage(struct rig *rig)
{
	struct weft_hfi *hfi = library_open(near(rig), 0);
	struct raw *relay = raw_open(far(rig));
	struct weft_hfi_envelope envelope = { { relay->site->lid, relay->layout.context, 0 },
					      WEFT_HFI_CHECKSUM,
					      1 };
	char payload[64 + WEFT_HFI_CHECKSUM_SIZE], copy[64];
	struct arrival got;

	random_fill(payload, 64);
	check_ok(weft_hfi_send(hfi, &envelope, payload, 64, WAIT_TIMEOUT_MS));
	got = raw_receive(relay);
	check_eq(got.length, sizeof(payload));
	memcpy(payload, got.payload, sizeof(payload));

	/* The checksum covers the context's number, so the library must inherit the relay's. */
	release(relay);
	hfi = library_open(far(rig), 0);
	check_eq(query(hfi).address.context, relay->layout.context);
	relay = raw_open(near(rig));

	for (size_t i = 0; i < sizeof(payload); i++) {
		doing("byte %zu", i);
		payload[i] ^= 1 << i % 8;
		raw_send(relay, &got.header, payload, sizeof(payload));
		payload[i] ^= 1 << i % 8;
		check_err(weft_hfi_receive(hfi, &envelope, copy, 64, WAIT_TIMEOUT_MS), EBADMSG);
	}
	raw_send(relay, &got.header, payload, sizeof(payload));
	check_eq(weft_hfi_receive(hfi, &envelope, copy, 64, WAIT_TIMEOUT_MS), 64);
}

static void foreign_packets_are_passed_over(struct rig *rig)
{
	struct weft_hfi *from = library_open(near(rig), 0), *to = library_open(far(rig), 0);
	struct raw target = { .site = far(rig), .layout.context = query(to).address.context };
	struct raw *raw = raw_open(near(rig));
	struct hfi_user_header header = raw_header(raw, &target, 8);

	raw_send(raw, &header, "foreign", 8);
	transfer(from, to, 8, 0);
	check_eq(query(to).receive_errors, 1);
}

static _Noreturn void die_in_mid_packet(struct rig *rig, const struct raw *to, unsigned int dwords,
					int report)
{
	struct raw *raw = raw_open(near(rig));
	struct hfi_user_header header = raw_header(raw, to, 1024);
	struct weft_hfi_pio pio = { .port = raw->layout.port };
	uint32_t image[PAGE / 4];

	check_ok(weft_hfi_write_pio(image, &pio, &header, random_pages(1024), 1024));
	for (uint32_t i = 0; i < raw->layout.buffer_count; i++) {
		volatile uint32_t *buffer = raw_take_buffer(raw);

		for (unsigned int j = 0; j < dwords; j++)
			buffer[j] = image[j];
	}
	check_eq(write(report, &raw->layout, sizeof(raw->layout)), sizeof(raw->layout));
	raise(SIGKILL);
	abort();
}

static void killed_in_mid_packet(struct rig *rig)
{
	/* Within the control word, the header and the payload, and one short of the end. */
	static const unsigned int stops[] = { 1, 2, 9, 100, 271 };
	struct raw *to = raw_open(far(rig));

	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		struct hfi_context_layout dead;
		int ends[2], status;
		struct raw *raw;
		pid_t pid;

		check_ok(pipe(ends));
		pid = fork_child();
		if (!pid)
			die_in_mid_packet(rig, to, stops[i], ends[1]);
		check_eq(waitpid(pid, &status, 0), pid);
		check(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
		check_eq(read(ends[0], &dead, sizeof(dead)), sizeof(dead));

		/* The library would pass over a stuck buffer. This takes each in turn. */
		doing("after %u dwords", stops[i]);
		raw = raw_open(near(rig));
		check_eq(raw->layout.first_buffer, dead.first_buffer);
		for (uint32_t j = 0; j < 2 * dead.buffer_count; j++)
			raw_exercise(raw, to);
		check_eq(raw->notices->events, 0);
		release(raw);
	}
}

/* Empty packets fill the header queue, and others the eager buffers, of which there are fewer. */
static void overflow(struct rig *rig)
{
	struct weft_hfi *from = library_open(near(rig), 0), *to = library_open(far(rig), 0);
	struct weft_hfi *other = library_open(far(rig), 0);
	struct hfi_context_layout layout = raw_open(far(rig))->layout;
	uint64_t room = rig->argument ? layout.eager_count : layout.header_count, taken = 0;
	struct weft_hfi_envelope envelope = { .peer = query(to).address };
	uint64_t copy;

	for (envelope.tag = 0; envelope.tag < room + 20; envelope.tag++)
		check_ok(weft_hfi_send(from, &envelope, &envelope.tag, rig->argument,
				       WAIT_TIMEOUT_MS));
	/* This is behind them on the wire. */
	transfer(from, other, 0, 0);

	for (; weft_hfi_receive(to, &envelope, &copy, sizeof(copy), 0) == rig->argument; taken++) {
		check_eq(envelope.tag, taken);
		check(!rig->argument || copy == taken);
	}
	check_eq(errno, EAGAIN);
	check_eq(taken, room - 1);
	for (int i = 0; i < 2 * HFI_RHF_LAST_SEQUENCE; i++)
		transfer(from, to, 64, 0);
}

static const struct test_argument queues[] = { { "headers", 0 }, { "eager", 8 }, {} };

static const struct test_case cases[] = {
	CASE_WITH(buffer_image, orderings, 0),
	CASE_WITH(every_length, orderings, 0),
	CASE(refusals_cost_no_buffer),
	CASE(short_buffer_keeps_the_packet),
	CASE(checksum_finds_damage),
	CASE(foreign_packets_are_passed_over),
	CASE(killed_in_mid_packet),
	CASE_WITH(overflow, queues, 0),
	{},
};

const struct test_program program = {
	.purpose = "Send and receive with libweft-hfi, between two ports of this machine.",
	.cases = cases,
};

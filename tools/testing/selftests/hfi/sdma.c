// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <glob.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "raw.h"

#define LONGEST ((0xffff - 15) * 4)
#define ROUNDS 25
#define LAST_ONLY (HFI_PSM_ACK_REQUEST | HFI_PSM_EXPECTED_DONE)

#define WRITEV(raw, ...)                                       \
	({                                                     \
		const struct iovec vector[] = { __VA_ARGS__ }; \
		writev((raw)->fd, vector, ARRAY_SIZE(vector)); \
	})
#define WHOLE(object) { &(object), sizeof(object) }

static size_t random_dwords(size_t low, size_t high)
{
	return 4 * random_between(low / 4, high / 4);
}

static struct arrival expect(struct raw *raw, const void *payload, size_t length)
{
	struct arrival got = raw_receive(raw);

	check_eq(got.flags & HFI_RHF_ERRORS, 0);
	check_eq(got.length, length);
	check(!length || !memcmp(got.payload, payload, length));
	return got;
}

static void single_packets(struct rig *rig)
{
	struct raw *from = raw_open(near(rig)), *to = raw_open(far(rig));
	char *data = random_pages(3 * PAGE);

	check_eq(raw_counter(from, HFI_CMD_SDMA_DONE), ~0U);
	for (unsigned int i = 0; i < 4 * ROUNDS; i++) {
		size_t length = i < 2 ? i * rig_mtu(rig) : random_dwords(0, rig_mtu(rig));
		size_t cut = random_between(0, length);
		struct hfi_sdma_header message = raw_message(from, to, length, 0);
		char *payload = data + random_between(0, PAGE);
		struct arrival got;

		doing("%zu bytes, cut at %zu", length, cut);
		check_eq(WRITEV(from, WHOLE(message), { payload, cut },
				{ payload + cut, length - cut }),
			 1);
		got = expect(to, payload, length);
		check(!memcmp(&got.header, &message.header, sizeof(got.header)));
		check_eq(raw_counter(from, HFI_CMD_SDMA_QUEUED), i + 1);
	}
	raw_await_sdma(from);
}

/* The count of what was taken comes first, and the error with the next call. */
static void several_messages(struct rig *rig)
{
	struct raw *raw = raw_open(near(rig)), *to = raw_open(far(rig));
	struct hfi_sdma_header empty = raw_message(raw, to, 0, 0), bad = empty;
	struct hfi_sdma_header halved = raw_message(raw, to, 256, 128);
	char *data = random_pages(PAGE);

	bad.dwords = 0;
	check_eq(WRITEV(raw, WHOLE(empty), WHOLE(halved), { data, 256 }, WHOLE(empty), WHOLE(bad),
			WHOLE(empty)),
		 3);
	check_eq(raw_counter(raw, HFI_CMD_SDMA_QUEUED), 3);
	expect(to, NULL, 0);
	expect(to, data, 128);
	expect(to, data + 128, 128);
	expect(to, NULL, 0);
	raw_await_sdma(raw);
	raw_exercise(raw, to);
}

static void eager_fragments(struct rig *rig)
{
	struct raw *from = raw_open(near(rig)), *to = raw_open(far(rig));
	char *data = random_pages(LONGEST + PAGE);

	for (unsigned int round = 0; round < ROUNDS; round++) {
		/* The first has more packets than the engine's ring holds. */
		size_t size = round ? random_dwords(4, rig_mtu(rig)) : MIN(512, rig_mtu(rig));
		size_t length = round ? random_dwords(4, 20 * size) : LONGEST;
		struct hfi_sdma_header message = raw_message(from, to, length, size);
		char *payload = data + random_dwords(0, PAGE);
		uint16_t sequence = -random_between(0, 20);

		message.header.psn = htobe32(0x5a0000 | sequence);
		message.header.psm_flags = 0xff;
		message.header.psm_offset = 1000;
		message.header.pad_count = 0x30;
		check_eq(WRITEV(from, WHOLE(message), { payload, length }), 1);

		for (size_t offset = 0; offset < length; offset += size) {
			bool last = offset + size >= length;
			struct arrival got;

			doing("offset %zu of %zu bytes in packets of %zu", offset, length, size);
			got = expect(to, payload + offset, last ? length - offset : size);
			check_eq(be32toh(got.header.psn), 0x5a0000 | sequence++);
			check_eq(got.header.psm_offset, 1000 + offset);
			check_eq(got.header.psm_flags, last ? 0xff : 0xff & ~HFI_PSM_ACK_REQUEST);
			check_eq(got.header.pad_count, last ? 0x30 : 0);
		}
	}
	raw_await_sdma(from);
}

/* Only the last packet gets a header entry, and only if the chip found every PSN in order. */
static void expected_fragments(struct rig *rig)
{
	enum {
		PAGES = 12,
		FLOW = 3,
		GENERATION = 9
	};
	struct raw *from = raw_open(near(rig)), *to = raw_open(far(rig));
	struct window window = { .memory = map_pages(PAGES * PAGE) };
	char *data = random_pages((PAGES + 1) * PAGE), *want = map_pages(PAGES * PAGE);

	for (unsigned int round = 0; round < ROUNDS; round++) {
		uint32_t psn = FIELD_PREP(HFI_FLOW_GENERATION, GENERATION) |
			       (HFI_FLOW_SEQUENCE - random_between(0, 10));
		size_t count = random_between(1, PAGES), length = 0;
		char *payload = data + random_dwords(0, PAGE);
		struct hfi_sdma_tid tids[PAGES];
		struct hfi_sdma_header message;
		struct arrival got;

		doing("round %u", round);
		check_ok(raw_pin(to, &window, PAGES));
		for (size_t i = 0; i < count; i++) {
			tids[i].tid = window.tids[i];
			tids[i].offset = round % 2 ? random_dwords(0, PAGE - 4) : 0;
			tids[i].length = round % 2 ? random_dwords(4, PAGE - tids[i].offset) : PAGE;
			memcpy(want + i * PAGE + tids[i].offset, payload + length, tids[i].length);
			length += tids[i].length;
		}

		message = raw_message(from, to, length, random_dwords(256, rig_mtu(rig)));
		message.header.psn = htobe32(FIELD_PREP(HFI_PSN_FLOW, FLOW) | psn);
		message.header.psm_flags = LAST_ONLY;
		raw_aim(&message.header, tids[0].tid, tids[0].offset);
		to->registers[HFI_USER_REG_FLOW(FLOW) / 4] =
			htole32(HFI_FLOW_VALID | HFI_FLOW_SUPPRESS | psn);
		check_eq(to->registers[HFI_USER_REG_FLOW(FLOW) / 4] & HFI_FLOW_VALID,
			 HFI_FLOW_VALID);

		check_eq(WRITEV(from, WHOLE(message), { payload, length },
				{ tids, count * sizeof(*tids) }),
			 1);
		got = raw_receive(to);
		check_eq(got.flags & (HFI_RHF_ERRORS | HFI_RHF_TYPE), 0);
		check_eq(got.header.psm_flags, LAST_ONLY);
		check_ok(raw_unpin(to, window.map));
		check(!memcmp(window.memory, want, PAGES * PAGE));
	}
}

static void check_nothing_left(struct raw *raw, struct raw *to)
{
	struct hfi_sdma_header marker = raw_message(raw, to, 0, 0);

	check_eq(raw_counter(raw, HFI_CMD_SDMA_QUEUED), 0);
	check_eq(WRITEV(raw, WHOLE(marker)), 1);
	check_eq(expect(to, NULL, 0).header.psm_last, marker.header.psm_last);
	raw_await_sdma(raw);
}

static void forgery(struct rig *rig)
{
	struct raw *raw = raw_open(near(rig)), *to = raw_open(far(rig));
	char *data = random_pages(PAGE);

	for (size_t fragment_size = 0; fragment_size <= 128; fragment_size += 128) {
		struct hfi_sdma_header message = raw_message(raw, to, 256, fragment_size);

		forge(&message.header, rig->argument);
		check_err(WRITEV(raw, WHOLE(message), { data, 256 }), EPERM);
	}
	check_nothing_left(raw, to);
}

/* The process has no say in the control word's port, lane or test bits. */
static void control_word_is_the_drivers(struct rig *rig)
{
	struct raw *raw = raw_open(near(rig)), *to = raw_open(far(rig));
	struct hfi_sdma_header message = raw_message(raw, to, 0, 0);

	message.header.opcode = 0x04;
	check_err(WRITEV(raw, WHOLE(message)), EPERM);
	message.header.opcode = 0xff;
	message.header.lane_level |= htobe16(0xf000);
	check_err(WRITEV(raw, WHOLE(message)), EPERM);

	message = raw_message(raw, to, 0, 0);
	message.control = htole32(0xffff0000);
	check_eq(WRITEV(raw, WHOLE(message)), 1);
	check_eq(expect(to, NULL, 0).header.psm_last, message.header.psm_last);
}

/* How many pages the whole machine has pinned. */
static long pins(void)
{
	FILE *refresh = fopen("/proc/sys/vm/stat_refresh", "r");
	long total = 0, found = 0, value;
	char name[64];
	FILE *file;

	if (!refresh)
		skip("only root can make /proc/vmstat exact");
	fgetc(refresh);
	fclose(refresh);

	file = check_ptr(fopen("/proc/vmstat", "r"));
	while (fscanf(file, "%63s %ld", name, &value) == 2) {
		found += !strncmp(name, "nr_foll_pin_", strlen("nr_foll_pin_"));
		if (!strcmp(name, "nr_foll_pin_acquired"))
			total += value;
		if (!strcmp(name, "nr_foll_pin_released"))
			total -= value;
	}
	fclose(file);
	check_eq(found, 2);
	return total;
}

static void bad_lengths(struct rig *rig)
{
	struct raw *raw = raw_open(near(rig)), *to = raw_open(far(rig));
	char *data = random_pages(2 * LONGEST);
	struct hfi_sdma_header message = raw_message(raw, to, 256, 0);

	check_err(WRITEV(raw, { &message, sizeof(message) - 4 }), EINVAL);
	check_err(WRITEV(raw, WHOLE(message)), EINVAL);
	check_err(WRITEV(raw, WHOLE(message), { data, 252 }), EINVAL);
	message.header.dwords = htobe16(20);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 }), EINVAL);
	message.dwords = htole16(14);
	message.header.dwords = htobe16(14);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 }), EINVAL);

	message = raw_message(raw, to, rig_mtu(rig) + 4, 0);
	check_err(WRITEV(raw, WHOLE(message), { data, rig_mtu(rig) + 4 }), EMSGSIZE);
	message = raw_message(raw, to, LONGEST, 0xfffc);
	check_err(WRITEV(raw, WHOLE(message), { data, LONGEST }), EMSGSIZE);
	message = raw_message(raw, to, LONGEST, 1);
	check_err(WRITEV(raw, WHOLE(message), { data, LONGEST }), EINVAL);
	message = raw_message(raw, to, 0, 256);
	check_err(WRITEV(raw, WHOLE(message)), EINVAL);

	/* An element that is too long by just what 16 bits of bytes or of dwords would drop. */
	message = raw_message(raw, to, 256, 128);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 + 0x10000 }), EINVAL);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 + 0x40000 }), EINVAL);
	check_err(WRITEV(raw, WHOLE(message), { data + 2, 256 }), EINVAL);
	check_nothing_left(raw, to);
}

static void bad_tid_lists(struct rig *rig)
{
	static const struct hfi_sdma_tid bad[] = {
		{ 0, 0, 252 },	 { 0, 0, 0 },	   { 0, 2, 256 },	 { 0, 0, 258 },
		{ 512, 0, 256 }, { 0, 3844, 256 }, { 0, 0xff00, 0x200 },
	};
	struct raw *raw = raw_open(near(rig)), *to = raw_open(far(rig));
	struct hfi_sdma_header message = raw_message(raw, to, 256, 128);
	struct hfi_sdma_tid *good = map_pages(0x10001 * sizeof(*good));
	char *data = random_pages(PAGE);

	*good = (struct hfi_sdma_tid){ 0, 0, 256 };
	raw_aim(&message.header, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		check_err(WRITEV(raw, WHOLE(message), { data, 256 },
				 { (void *)&bad[i], sizeof(*bad) }),
			  EINVAL);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 }), EINVAL);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 }, { good, 7 }), EINVAL);
	check_err(WRITEV(raw, WHOLE(message), { data, 256 }, { good, 0x10001 * sizeof(*good) }),
		  EINVAL);
	check_nothing_left(raw, to);
}

/* KASAN holds freed objects back until their cache is shrunk. Only root may ask for that. */
static long slab_kib(void)
{
	glob_t caches;

	if (!glob("/sys/kernel/slab/kmalloc-*/shrink", 0, NULL, &caches)) {
		for (size_t i = 0; i < caches.gl_pathc; i++)
			write_file("1", "%s", caches.gl_pathv[i]);
		globfree(&caches);
	}
	return proc_kib("/proc/meminfo", "SUnreclaim");
}

/* Each of these fails when all that it needs has been allocated, and some of it pinned. */
static void failures_leak_nothing(struct rig *rig)
{
	enum {
		REPEATS = 2000,
		SLACK_KIB = 2048
	};
	struct raw *raw = raw_open(near(rig)), *to = raw_open(far(rig));
	struct hfi_sdma_header copied = raw_message(raw, to, rig_mtu(rig), 0);
	struct hfi_sdma_header pinned = raw_message(raw, to, 2 * PAGE, 256);
	char *data = random_pages(2 * PAGE);
	long pins_before = pins(), slab_before = slab_kib();
	struct hfi_sdma_tid tids[512] = { { 0, 0, PAGE }, { 1, 0, PAGE } };

	raw_aim(&pinned.header, 0, 0);
	check_ok(mprotect(data + PAGE, PAGE, PROT_NONE));
	for (int i = 0; i < REPEATS; i++) {
		check_err(WRITEV(raw, WHOLE(copied), { data + PAGE - 4, rig_mtu(rig) }), EFAULT);
		check_err(WRITEV(raw, WHOLE(pinned), { data, 2 * PAGE }, WHOLE(tids)), EFAULT);
	}
	check_eq(pins(), pins_before);
	check(slab_kib() - slab_before < SLACK_KIB);
	check_nothing_left(raw, to);
}

static void close_with_messages_in_flight(struct rig *rig)
{
	struct raw *from = raw_open(near(rig)), *to = raw_open(far(rig));
	struct hfi_sdma_header message = raw_message(from, to, LONGEST, rig_mtu(rig));
	char *data = random_pages(LONGEST);
	struct waiter waiter = {};
	long before = pins();

	check_eq(WRITEV(from, WHOLE(message), { data, LONGEST }), 1);
	release(from);
	for (size_t offset = 0; offset < LONGEST; offset += rig_mtu(rig))
		expect(to, data + offset, MIN(rig_mtu(rig), LONGEST - offset));
	while (pins() != before)
		check(keep_waiting(&waiter));
}

static const struct test_case cases[] = {
	CASE(single_packets),
	CASE(several_messages),
	CASE(eager_fragments),
	CASE(expected_fragments),
	CASE_WITH(forgery, forgeries, 0),
	CASE(control_word_is_the_drivers),
	CASE(bad_lengths),
	CASE(bad_tid_lists),
	CASE(failures_leak_nothing),
	CASE(close_with_messages_in_flight),
	{},
};

const struct test_program program = {
	.purpose = "Send from weft_hfi's user contexts by DMA.",
	.cases = cases,
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* libcdma's requests and records bit by bit, and what it makes of a device that lies. */
#include <sys/mman.h>

#include "fake.h"

#define JFS_ID 0x5abcd

static struct context context;
static struct queue queue = { .public.ctx = &context.public, .tpn = 0xabcdef, .remote_eid = 0x777 };
static struct dma_queue *const q = &queue.public;
static struct fake_jfc fake;
static struct dma_cr records[8];

static struct dma_seg local = { .sva = 0x1111111122222222, .len = 8, .tid = 0x33333 };
static struct dma_seg remote = {
	.sva = 0x4444444455555550,
	.len = UINT64_MAX,
	.tid = 0x66666,
	.token_value = 0x77777777,
	.token_value_valid = true,
};

void unit_setup(uint64_t seed)
{
	random_seed(seed);
	queue.flags = CDMA_SQE_SIGNALED | CDMA_SQE_FENCE;
	fake_jfc_open(&fake, &queue.jfc, 64, 64, 0);
	fake_jfs_open(&queue.jfs, JFS_ID, 64, 64, 0);
	check_ok(cdma_jfc_attach(&queue.jfc, &queue.jfs));
}

/* Request n of the case has the context n. */
static void post_writes(unsigned int count)
{
	for (; count; count--, q->cfg.user_ctx++)
		check_eq(dma_write(q, &remote, &local), DMA_STATUS_OK);
}

static int poll_all(void)
{
	return dma_poll_queue(q, ARRAY_SIZE(records), records);
}

/* Compares the newest request from its word 12 on, and its header. */
static void expect_request(uint32_t blocks, uint32_t opcode, const uint32_t *rest, size_t count)
{
	const uint32_t header[] = {
		1U << 31 | 1 << 28 | 1 << 21 | 1 << 19,
		opcode << 8,
		1 << 24 | 0xabcdef,
		0x66666,
		0x777,
		0,
		0,
		0,
		0x77777777,
		0,
		0x55555550,
		0x44444444,
	};
	static uint32_t start;

	check_eq(fake_doorbell(&queue.jfs), start + blocks);
	for (size_t n = 0; n < ARRAY_SIZE(header) + count; n++) {
		doing("opcode %#x, word %zu", opcode, n);
		check_eq(fake_word(&queue.jfs, start, n), n < 12 ? header[n] : rest[n - 12]);
	}
	start += blocks;
}

#define EXPECT_REQUEST(blocks, opcode, ...)                             \
	do {                                                            \
		const uint32_t rest[] = { __VA_ARGS__ };                \
		expect_request(blocks, opcode, rest, ARRAY_SIZE(rest)); \
	} while (0)

static void request_formats(void)
{
	const uint32_t compare[] = { htole32(1), htole32(2), htole32(3), htole32(4) };
	const uint32_t swap[] = { htole32(5), htole32(6), htole32(7), htole32(8) };
	struct dma_seg notify = { .sva = 0xa0000000b, .len = 8, .tid = 0xc, .token_value = 0xd };

	check(!dma_write(q, &remote, &local));
	EXPECT_REQUEST(1, 0x03, 8, 0x33333, 0x22222222, 0x11111111);
	check(!dma_read(q, &remote, &local));
	EXPECT_REQUEST(1, 0x06, 8, 0x33333, 0x22222222, 0x11111111);
	check(!dma_write_with_notify(q, &remote, &local, &notify, 0xe0000000f));
	EXPECT_REQUEST(2, 0x05, 0xc, 0xd, 0xb, 0xa, 0xf, 0xe, 0, 0, 8, 0x33333, 0x22222222,
		       0x11111111);
	check(!dma_cas(q, &remote, &local, 0x100000002, 0x300000004));
	EXPECT_REQUEST(2, 0x07, 8, 0x33333, 0x22222222, 0x11111111, 4, 3, 2, 1);
	check(!dma_faa(q, &remote, &local, 0x100000002));
	EXPECT_REQUEST(2, 0x0b, 8, 0x33333, 0x22222222, 0x11111111, 2, 1);

	local.len = 4;
	check(!dma_cas(q, &remote, &local, 0x100000002, 0x300000004));
	EXPECT_REQUEST(2, 0x07, 4, 0x33333, 0x22222222, 0x11111111, 4, 2);
	local.len = 16;
	check(!dma_cas(q, &remote, &local, (uintptr_t)compare, (uintptr_t)swap));
	EXPECT_REQUEST(2, 0x07, 16, 0x33333, 0x22222222, 0x11111111, 5, 6, 7, 8, 1, 2, 3, 4);
}

#define check_refused(call, error) check((call) == DMA_STATUS_INVAL && errno == (error))

static void bad_requests_post_nothing(void)
{
	struct dma_seg small = { .sva = 8, .len = 7 }, huge = { .sva = 8, .len = (1ULL << 32) + 8 };
	struct dma_seg empty = { .sva = 8 }, nowhere = { .len = 8 };

	check_refused(dma_write(NULL, &remote, &local), EINVAL);
	check_refused(dma_read(q, NULL, &local), EINVAL);
	check_refused(dma_faa(q, &remote, NULL, 1), EINVAL);
	check_refused(dma_write_with_notify(q, &remote, &local, NULL, 1), EINVAL);

	check_refused(dma_write(q, &remote, &empty), EINVAL);
	check_refused(dma_read(q, &empty, &local), EINVAL);
	check_refused(dma_write(q, &nowhere, &local), EINVAL);
	check_refused(dma_cas(q, &remote, &nowhere, 1, 2), EINVAL);

	check_refused(dma_write(q, &remote, &huge), EMSGSIZE);
	check_refused(dma_faa(q, &remote, &huge, 1), EMSGSIZE);

	check_refused(dma_cas(q, &remote, &small, 1, 2), EINVAL);
	local.len = 16;
	check_refused(dma_cas(q, &remote, &local, 0, 0), EINVAL);
	check_refused(dma_faa(q, &remote, &local, 1), EINVAL);

	check_eq(fake_doorbell(&queue.jfs), 0);
	check_eq(dma_poll_queue(q, 0, records), -EINVAL);
	check_eq(dma_poll_queue(q, 1, NULL), -EINVAL);
}

static void only_the_local_length_counts(void)
{
	struct dma_seg notify = { .sva = 8 };

	remote.len = 1;
	check(!dma_write(q, &remote, &local));
	EXPECT_REQUEST(1, 0x03, 8);
	check(!dma_write_with_notify(q, &remote, &local, &notify, 1));
	check_eq(fake_doorbell(&queue.jfs), 3);
}

static void record_is_written_in_part(void)
{
	q->cfg.user_ctx = 0xfedcba9876543210;
	post_writes(1);
	check(!dma_faa(q, &remote, &local, 1));
	fake_complete(&fake, JFS_ID, 2, 0x302 << 16 | 1 << 1);
	memset(records, 0xff, sizeof(records));
	check_eq(dma_poll_queue(q, UINT32_MAX, records), 1);

	check_eq(records->status, DMA_CR_REM_ACCESS_ABORT_ERR);
	check_eq(records->user_ctx, 0xfedcba9876543211);
	check_eq(records->opcode, UINT32_MAX);
	check_eq(records->flag.value, 0xfe);
	check_eq(records->completion_len, 2);
	check_eq(records->local_id, JFS_ID);
	check_eq(records->remote_id, 0x12345);
	check_eq(records->tpn, 0xabcdef);
	check_eq(records->rsv_bitmap & records->rsvd[0] & records->rsvd[3], UINT32_MAX);
}

/* Of the 65,536 pairs, only one is success, and none costs its neighbours their records. */
static void no_status_loses_a_completion(void)
{
	unsigned int listed = 0;

	for (uint32_t pair = 0, block = 0; pair <= UINT16_MAX; pair++) {
		post_writes(3);
		for (int i = 0; i < 3; i++)
			fake_complete(&fake, JFS_ID, block++, i == 1 ? pair << 16 : 0);
		check_eq(poll_all(), 3);
		for (int i = 0; i < 3; i++) {
			check_eq(records[i].user_ctx, 3 * pair + i);
			check_eq(records[i].status == DMA_CR_SUCCESS, i != 1 || !pair);
		}
		listed += records[1].status != DMA_CR_LOC_OPERATION_ERR;
	}
	check_eq(listed, 12);
}

/* Nothing is read or written through the user data, whatever it is the address of. */
static void user_data_is_not_followed(void)
{
	uint8_t *guard_page = map_pages(page_size());
	const uint64_t values[] = { 0, 8, (uintptr_t)guard_page, (uintptr_t)&queue.jfs,
				    UINT64_MAX };

	check_ok(mprotect(guard_page, page_size(), PROT_NONE));
	for (uint32_t i = 0; i < ARRAY_SIZE(values); i++) {
		post_writes(1);
		fake_complete(&fake, JFS_ID, i, 0);
		memcpy(queue.jfc.ring + 64 * i + 20, &values[i], sizeof(*values));
		check_eq(poll_all(), 1);
		check_eq(records->user_ctx, i);
	}
}

/* Blocks 0 and 3 are writes, and 1 and 2 an atomic. The good entries come before and after. */
static void impossible_entries_fail_one_poll(void)
{
	static const struct {
		uint32_t id, block, flags;
	} bad[] = {
		{ JFS_ID ^ 1, 3, 0 },
		{ JFS_ID ^ 0x10000, 3, 0 },
		{ JFS_ID ^ 1, 3, FAKE_FLUSH_DONE },
		{ JFS_ID, 0, 0 },
		{ JFS_ID, 1, 0 },
		{ JFS_ID, 4, 0 },
		{ JFS_ID, 64 + 3, 0 },
		{ JFS_ID, 0x8003, 0 },
	};

	/* So that every block has the record of an earlier lap beside it. */
	post_writes(64);
	fake_complete(&fake, JFS_ID, 63, 0);
	check_eq(poll_all(), 1);

	for (uint32_t i = 0, start = 64; i < ARRAY_SIZE(bad); i++, start += 4) {
		doing("bad entry %u", i);
		post_writes(1);
		check(!dma_faa(q, &remote, &local, 1));
		q->cfg.user_ctx++;
		post_writes(1);
		fake_complete(&fake, JFS_ID, start, 0);
		fake_complete(&fake, bad[i].id, start + bad[i].block, bad[i].flags);
		fake_complete(&fake, JFS_ID, start + 2, 0);
		fake_complete(&fake, JFS_ID, start + 3, 0);

		check_eq(poll_all(), 1);
		check(poll_all() == -1 && errno == EPROTO);
		check_eq(poll_all(), 2);
		check_eq(records[0].user_ctx, q->cfg.user_ctx - 2);
		check_eq(fake_room(&fake), 64);
	}
}

/* It retires nothing, ends no batch, and gives its slot back even when it is alone. */
static void flush_done_is_passed_over(void)
{
	const uint32_t flushed = 0x600 << 16;

	post_writes(2);
	fake_complete(&fake, JFS_ID, 0, flushed | FAKE_FLUSH_DONE);
	check_eq(poll_all(), 0);
	check_eq(fake_room(&fake), 64);
	check_refused(dma_write(q, &remote, &local), EIO);

	fake_complete(&fake, JFS_ID, 0, flushed);
	fake_complete(&fake, JFS_ID, 1, flushed | FAKE_FLUSH_DONE);
	fake_complete(&fake, JFS_ID, 1, flushed);
	check_eq(poll_all(), 2);
	check_eq(records[1].user_ctx, 1);
	check_eq(records[1].status, DMA_CR_WR_FLUSH_ERR);
	check_eq(fake_room(&fake), 64);
}

static void arming(void)
{
	static uint64_t page[512];

	queue.jfc.arm_page = page;
	queue.jfc.id = 0xfedcb;
	queue.jfc.consumer = 0xff654321;
	for (uint64_t sequence = 1; sequence <= 5; sequence++) {
		for (uint64_t solicited = 0; solicited <= 1; solicited++) {
			cdma_jfc_arm(&queue.jfc, solicited);
			check_eq(le64toh(page[0x40 / 8]),
				 0xfedcb08254321 | sequence % 4 << 25 | solicited << 24);
		}
		cdma_jfc_acknowledge(&queue.jfc);
	}
}

static void random_cqes(void)
{
	q->cfg.user_ctx = 77;
	for (int round = 0; round < 20000; round++) {
		uint32_t *words = (uint32_t *)(queue.jfc.ring + queue.jfc.consumer % 64 * 64);

		dma_faa(q, &remote, &local, 1);
		random_fill(words, 64);
		words[0] &= ~htole32(FAKE_FLUSH_DONE);
		if (random_between(0, 3)) {
			words[1] = htole32((uint32_t)JFS_ID << 16 |
					   (uint16_t)(queue.jfs.consumer + random_between(0, 80)));
			words[2] = htole32(JFS_ID >> 16);
		}
		if (poll_all() > 0)
			check_eq(records->user_ctx, 77);
		check(queue.jfs.producer - queue.jfs.consumer <= 64 && queue.jfs.consumer % 2 == 0);
	}
	check(queue.jfs.consumer > 1000);
}

static const struct unit_test tests[] = {
	TEST(request_formats, 1),
	TEST(bad_requests_post_nothing, 1),
	TEST(only_the_local_length_counts, 1),
	TEST(record_is_written_in_part, 1),
	TEST(no_status_loses_a_completion, 1),
	TEST(user_data_is_not_followed, 1),
	TEST(impossible_entries_fail_one_poll, 1),
	TEST(flush_done_is_passed_over, 1),
	TEST(arming, 1),
	TEST(random_cqes, 1),
	{},
};
TEST_SUITE(tests);

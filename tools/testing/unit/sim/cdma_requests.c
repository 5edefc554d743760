// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the CDMA model does with requests: their data, their statuses, and faults on the way. */
#include "fabric/wire_faults.h"
#include "cdma_host.h"

#define NOTIFY_WORD (TOY_DATA_SIZE - sizeof(u64))
#define TIMEOUT_NS (CDMA_TIMEOUT_MS(0) * NSEC_PER_MSEC)

static u8 near_expected[TOY_DATA_SIZE], far_expected[TOY_DATA_SIZE];

static void start(bool verbs)
{
	sides_start_queues(verbs);
	random_fill(side_byte(&near, CDMA_PAGE_SIZE), TOY_DATA_SIZE);
	random_fill(side_byte(&far, CDMA_PAGE_SIZE), TOY_DATA_SIZE);
	side_load(&near, near_expected);
	side_load(&far, far_expected);
}

static void verify(void)
{
	static u8 found[TOY_DATA_SIZE];

	side_load(&near, found);
	EXPECT(!memcmp(found, near_expected, sizeof(found)));
	side_load(&far, found);
	EXPECT(!memcmp(found, far_expected, sizeof(found)));
	EXPECT(!device_any_violation());
}

static struct cdma_sqe simple(enum cdma_opcode opcode, u64 local, u64 remote, u32 length)
{
	struct cdma_sqe sqe = side_request(opcode, remote);

	if (opcode == CDMA_OP_WRITE_NOTIFY)
		sqe.notify = (struct cdma_sqe_notify){
			.tid = htole32(TOY_TID),
			.token = htole32(TOY_TOKEN),
			.address = htole64(TOY_DATA + NOTIFY_WORD),
			.value = random_u64(),
		};
	if (length)
		side_add_sge(&sqe, local, length);
	return sqe;
}

static u32 random_copy(struct cdma_sqe *sqe, enum cdma_opcode opcode, u32 most)
{
	u32 remote = random_below(TOY_DATA_SIZE - most * 32768), total = 0;

	*sqe = simple(opcode, 0, remote, 0);
	for (u32 left = random_below(most + 1); left; left--) {
		u32 length = random_below(BIT(random_below(16)));
		u32 local = random_below(TOY_DATA_SIZE - length);

		side_add_sge(sqe, local, length);
		if (opcode == CDMA_OP_READ)
			memcpy(near_expected + local, far_expected + remote + total, length);
		else
			memcpy(far_expected + remote + total, near_expected + local, length);
		total += length;
	}
	if (opcode == CDMA_OP_WRITE_NOTIFY)
		memcpy(far_expected + NOTIFY_WORD, &sqe->notify.value, sizeof(u64));
	return total;
}

static u32 random_atomic(struct cdma_sqe *sqe, enum cdma_opcode opcode)
{
	u32 width = 4 << random_below(opcode == CDMA_OP_CAS ? 3 : 2);
	u32 local = random_below(TOY_DATA_SIZE - width), remote = random_below(64) * width;
	u8 *target = far_expected + remote, *operands = sqe->atomic.operands;

	*sqe = simple(opcode, local, remote, width);
	random_fill(operands, width);
	memcpy(near_expected + local, target, width);
	if (opcode == CDMA_OP_FAA) {
		for (u32 i = 0, carry = 0; i < width; i++, carry >>= 8)
			target[i] = carry += target[i] + operands[i];
		return width;
	}

	memcpy(operands + width, target, width);
	if (one_in(2))
		operands[width + random_below(width)] ^= BIT(random_below(8));
	else
		memcpy(target, operands, width);
	return width;
}

/* Many laps of both rings, with requests that straddle the end, on a link that loses some. */
static void cdma_random_requests(void)
{
	start(one_in(2));
	wire_fault_set(WIRE_LOSS, one_in(2) ? 0.1 : 0);
	for (int i = 0; i < 400; i++) {
		const struct cdma_cqe *cqe;
		struct cdma_sqe sqe;
		u32 length, kind = random_below(5);
		bool signalled = !one_in(4);

		if (kind == 0)
			length = random_copy(&sqe, CDMA_OP_WRITE, CDMA_MAX_WRITE_SGES);
		else if (kind == 1)
			length = random_copy(&sqe, CDMA_OP_WRITE_NOTIFY, CDMA_MAX_NOTIFY_SGES);
		else if (kind == 2)
			length = random_copy(&sqe, CDMA_OP_READ, CDMA_MAX_READ_SGES);
		else
			length = random_atomic(&sqe, kind == 3 ? CDMA_OP_CAS : CDMA_OP_FAA);
		set_field(&sqe.header.control, CDMA_SQE_SIGNALED, signalled);
		side_post(sqe);
		run_for(TIMEOUT_NS / 2);

		cqe = side_take_cqe();
		EXPECT_EQ(!!cqe, signalled);
		if (!cqe)
			continue;
		EXPECT_EQ(le32toh(cqe->flags) & ~CDMA_CQE_OWNER, 0);
		EXPECT_EQ(le32toh(cqe->source), TOY_JFS << 16 | (u16)(near.producer - 1));
		EXPECT_EQ(le32toh(cqe->length), length);
		EXPECT_EQ(le32toh(cqe->tpn), near.tpn);
		EXPECT(!memcmp(cqe->user_data, side_jfs(false).user_data, sizeof(cqe->user_data)));
	}
	verify();
}

static void expect_status(struct cdma_sqe sqe, enum cdma_status status)
{
	side_post(sqe);
	EXPECT_EQ(side_next_status(), status);
}

/* Posts @sqe with @bits flipped in its word at @offset, unsignalled: failing is signal enough. */
static void corrupt(struct cdma_sqe sqe, size_t offset, u32 bits, enum cdma_status status)
{
	set_field(&sqe.header.control, CDMA_SQE_SIGNALED, 0);
	((__le32 *)&sqe)[offset / sizeof(__le32)] ^= htole32(bits);
	expect_status(sqe, status);
}

#define CORRUPT(opcode, length, member, change, status) \
	corrupt(simple(opcode, 0, 64, length), offsetof(struct cdma_sqe, member), change, status)

static void cdma_local_errors(void)
{
	struct cdma_sqe list;

	start(false);
	list = side_request(CDMA_OP_READ, 0);
	for (u8 opcode = 0; opcode <= 0x12; opcode++)
		if (!(BIT(opcode) & (BIT(3) | BIT(5) | BIT(6) | BIT(7) | BIT(0xb) | BIT(0x11))))
			expect_status(simple(opcode, 0, 0, 8), CDMA_UNSUPPORTED_OPCODE);
	CORRUPT(CDMA_OP_WRITE, 8, header.control, CDMA_SQE_INLINE, CDMA_UNSUPPORTED_OPCODE);

	for (int i = 0; i <= CDMA_MAX_READ_SGES; i++)
		side_add_sge(&list, i, 1);
	expect_status(list, CDMA_LOCAL_LENGTH);
	expect_status(simple(CDMA_OP_WRITE, 0, 0, CDMA_MAX_MESSAGE + 1), CDMA_LOCAL_LENGTH);
	expect_status(simple(CDMA_OP_CAS, 0, 0, 0), CDMA_LOCAL_LENGTH);
	expect_status(simple(CDMA_OP_CAS, 0, 0, 12), CDMA_LOCAL_LENGTH);
	expect_status(simple(CDMA_OP_FAA, 0, 0, 16), CDMA_LOCAL_LENGTH);

	CORRUPT(CDMA_OP_WRITE, 8, header.path, 1, CDMA_LOCAL_ACCESS);
	CORRUPT(CDMA_OP_WRITE, 8, header.remote_eid[0], 3, CDMA_LOCAL_ACCESS);
	CORRUPT(CDMA_OP_FAA, 8, sges[0].tid, 1, CDMA_LOCAL_ACCESS);
	expect_status(simple(CDMA_OP_WRITE, TOY_DATA_SIZE - 99999, 0, 100000), CDMA_LOCAL_ACCESS);
	expect_status(simple(CDMA_OP_READ, -1, 0, 8), CDMA_LOCAL_ACCESS);
	expect_status(side_request(CDMA_OP_NOP, 0), CDMA_SUCCESS);
	verify();
}

static void cdma_remote_errors(void)
{
	static const u8 opcodes[] = { CDMA_OP_WRITE, CDMA_OP_WRITE_NOTIFY, CDMA_OP_READ,
				      CDMA_OP_CAS, CDMA_OP_FAA };

	start(false);
	for (const u8 *op = opcodes; op < opcodes + ARRAY_SIZE(opcodes); op++) {
		CORRUPT(*op, 8, header.token, BIT(31), CDMA_REMOTE_ACCESS);
		CORRUPT(*op, 8, header.control, CDMA_SQE_TOKEN_VALID, CDMA_REMOTE_ACCESS);
		CORRUPT(*op, 8, header.remote_tid, 1, CDMA_REMOTE_ACCESS);
		expect_status(simple(*op, 0, TOY_DATA_SIZE, 8), CDMA_REMOTE_ACCESS);
		expect_status(simple(*op, 0, -8, 8), CDMA_REMOTE_ACCESS);
		expect_status(simple(*op, 0, -TOY_DATA - 8, 8), CDMA_REMOTE_ACCESS);
	}
	expect_status(simple(CDMA_OP_WRITE, 0, TOY_DATA_SIZE - 99999, 100000), CDMA_REMOTE_ACCESS);
	CORRUPT(CDMA_OP_WRITE_NOTIFY, 99999, notify.token, 1, CDMA_REMOTE_ACCESS);
	CORRUPT(CDMA_OP_WRITE_NOTIFY, 8, notify.tid, 1, CDMA_REMOTE_ACCESS);
	CORRUPT(CDMA_OP_WRITE_NOTIFY, 8, notify.address, 4, CDMA_REMOTE_UNSUPPORTED);
	expect_status(simple(CDMA_OP_CAS, 0, 8, 16), CDMA_REMOTE_UNSUPPORTED);
	expect_status(simple(CDMA_OP_FAA, 0, 2, 4), CDMA_REMOTE_UNSUPPORTED);
	expect_status(simple(CDMA_OP_WRITE, 0, -1, 0), CDMA_SUCCESS);
	verify();
}

static void replace_region(struct side *side, struct cdma_region_context region)
{
	EXPECT(side_mailbox(side, CDMA_DESTROY_REGION, TOY_DATA_REGION, NULL, 0));
	EXPECT(side_mailbox(side, CDMA_CREATE_REGION, TOY_DATA_REGION, &region, sizeof(region)));
}

static void cdma_rights(void)
{
	static const struct {
		u8 opcode, local, remote;
	} needs[] = {
		{ CDMA_OP_WRITE, CDMA_REGION_LOCAL_READ, CDMA_REGION_REMOTE_WRITE },
		{ CDMA_OP_READ, CDMA_REGION_LOCAL_WRITE, CDMA_REGION_REMOTE_READ },
		{ CDMA_OP_FAA, CDMA_REGION_LOCAL_WRITE, CDMA_REGION_REMOTE_ATOMIC },
	};
	struct cdma_region_context region;
	struct cdma_sqe sqe;

	sides_start_queues(false);
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		sqe = simple(needs[i].opcode, 0, 0, 8);
		replace_region(&near, side_region(&near, 0, 8, TOY_ALL_RIGHTS & ~needs[i].local));
		replace_region(&far, side_region(&far, 0, 8, TOY_ALL_RIGHTS & ~needs[i].remote));
		expect_status(sqe, CDMA_LOCAL_ACCESS);
		replace_region(&near, side_region(&near, 0, 8, needs[i].local));
		expect_status(sqe, CDMA_REMOTE_ACCESS);
		replace_region(&far, side_region(&far, 0, 8, needs[i].remote));
		expect_status(sqe, CDMA_SUCCESS);
	}

	region = side_region(&near, 0, 8, TOY_ALL_RIGHTS | CDMA_REGION_KEYED);
	region.token = htole32(TOY_TID | BIT(25));
	replace_region(&near, region);
	expect_status(sqe, CDMA_LOCAL_ACCESS);
	sqe.sges[0].tid = region.token;
	expect_status(sqe, CDMA_SUCCESS);
	region.domain = htole32(TOY_DOMAIN + 1);
	replace_region(&near, region);
	expect_status(sqe, CDMA_LOCAL_ACCESS);
}

/* Two regions do not add up to one, and one that lacks pages is none. */
static void cdma_overlapping_regions(void)
{
	struct cdma_region_context second;

	start(false);
	replace_region(&far, side_region(&far, 0, TOY_DATA_SIZE, TOY_ALL_RIGHTS));
	expect_status(simple(CDMA_OP_WRITE, 0, 0, 8), CDMA_REMOTE_ACCESS);

	replace_region(&far, side_region(&far, 100, 200, TOY_ALL_RIGHTS));
	second = side_region(&far, 200, 200, TOY_ALL_RIGHTS);
	second.pages[0] = htole64(le64toh(second.pages[0]) - CDMA_PAGE_SIZE);
	EXPECT(side_mailbox(&far, CDMA_CREATE_REGION, TOY_SPARE_REGION, &second, sizeof(second)));
	expect_status(simple(CDMA_OP_WRITE, 0, 199, 102), CDMA_REMOTE_ACCESS);
	expect_status(simple(CDMA_OP_WRITE, 0, 199, 101), CDMA_SUCCESS);
	memcpy(far_expected + 199, near_expected, 101);
	expect_status(simple(CDMA_OP_WRITE, 0, 200, 100), CDMA_SUCCESS);
	memcpy(far_expected + CDMA_PAGE_SIZE + 200, near_expected, 100);
	verify();
}

static void cdma_region_goes_under_a_request(void)
{
	start(false);
	side_queue(simple(CDMA_OP_WRITE, 0, 0, TOY_DATA_SIZE));
	side_ring();
	work_run(1);
	EXPECT(!cdma_destroy_region(far.engine, TOY_DATA_REGION, NULL));
	EXPECT(!memcmp(side_byte(&far, 0), near_expected, CDMA_PAGE_SIZE));
	side_load(&far, far_expected);

	run_for(0);
	EXPECT_EQ(side_next_status(), CDMA_REMOTE_ACCESS);
	verify();
}

static void cdma_silent_peer(void)
{
	const struct model *model;
	u8 no_mastering = 0;

	for (int cause = 0; cause < 4; cause++) {
		start(false);
		model = far.engine->device.model;
		if (cause < 2)
			model->set_link(cause ? &near.engine->device : &far.engine->device, 1,
					false);
		else if (cause == 2)
			model->fail(&far.engine->device);
		else
			pci_config_write(&far.engine->pci, PCI_COMMAND, &no_mastering, 1);
		side_post(simple(CDMA_OP_WRITE, 0, 0, 8));
		run_for(TIMEOUT_NS - ENGINE_RETRY_NS);
		EXPECT(!side_peek_cqe());
		run_for(3 * ENGINE_RETRY_NS);
		EXPECT_EQ(side_next_status(), CDMA_ACK_TIMEOUT);
		verify();
	}

	start(false);
	model->set_link(&far.engine->device, 1, false);
	side_post(simple(CDMA_OP_READ, 0, 0, 8));
	run_for(TIMEOUT_NS / 2);
	model->set_link(&far.engine->device, 1, true);
	run_for(2 * ENGINE_RETRY_NS);
	EXPECT_EQ(side_next_status(), CDMA_SUCCESS);
	memcpy(near_expected, far_expected, 8);
	verify();
	EXPECT_EQ(time_next_deadline(), TIME_NEVER);
}

static void cdma_forced_statuses(void)
{
	static const u16 statuses[] = { CDMA_RESPONSE_LENGTH, CDMA_LOCAL_POISON, CDMA_REMOTE_POISON,
					CDMA_RNR_EXCEEDED, 0xffff };

	start(false);
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		EXPECT(control_ok("status test %u %u", statuses[i] >> 8, statuses[i] & UINT8_MAX));
		expect_status(simple(CDMA_OP_WRITE, 0, 0, 8), statuses[i]);
		expect_status(simple(CDMA_OP_WRITE, 0, 0, 0), CDMA_SUCCESS);
	}
	verify();
}

static void cdma_verbs_flushes_after_an_error(void)
{
	struct cdma_sqe later;

	start(true);
	later = simple(CDMA_OP_WRITE, 0, 0, 8);
	set_field(&later.header.control, CDMA_SQE_SIGNALED, 0);
	side_queue(simple(CDMA_OP_WRITE, 0, -1, 8));
	expect_status(later, CDMA_REMOTE_ACCESS);
	EXPECT_EQ(side_next_status(), CDMA_FLUSHED);
	expect_status(later, CDMA_FLUSHED);
	EXPECT(!side_peek_cqe() && !side_take_event(CDMA_EQ_ASYNC));
	EXPECT_EQ(field_of(side_query_jfs().setup, CDMA_JFS_STATE), CDMA_JFS_ERROR);
	verify();
}

/* A verbs write to a target with the context @responder ends with @status, and changes nothing. */
static void expect_responder(struct cdma_jfs_context responder, u32 status)
{
	sides_start();
	side_create_responder(responder);
	side_create_queues(side_jfc(true), side_jfs(true));
	random_fill(side_byte(&near, 0), 8);
	side_load(&near, near_expected);
	side_load(&far, far_expected);

	side_post(simple(CDMA_OP_WRITE, 0, 0, 8));
	run_for(TIMEOUT_NS + 2 * ENGINE_RETRY_NS);
	EXPECT_EQ(side_next_status(), status);
	verify();
}

static void cdma_verbs_target_checks_its_jfs(void)
{
	struct cdma_jfs_context jfs;

	sides_start();
	jfs = side_jfs(true);
	jfs.domain = htole32(TOY_DOMAIN + 1);
	expect_responder(jfs, CDMA_REMOTE_ACCESS);
	EXPECT_EQ(far.engine->jfss[TOY_JFS]->state, CDMA_JFS_ERROR);

	jfs = side_jfs(true);
	set_field(&jfs.flags, CDMA_JFS_RIGHTS, CDMA_REGION_REMOTE_READ | CDMA_REGION_REMOTE_ATOMIC);
	expect_responder(jfs, CDMA_REMOTE_UNSUPPORTED);
	EXPECT_EQ(far.engine->jfss[TOY_JFS]->state, CDMA_JFS_ERROR);

	/* A stranger gets no answer, and cannot break the connection of others. */
	jfs = side_jfs(true);
	jfs.peer = htole32(TOY_JFS + 1);
	expect_responder(jfs, CDMA_ACK_TIMEOUT);
	EXPECT_EQ(far.engine->jfss[TOY_JFS]->state, CDMA_JFS_READY);

	jfs = side_jfs(true);
	set_field(&jfs.setup, CDMA_JFS_STATE, CDMA_JFS_ERROR);
	expect_responder(jfs, CDMA_ACK_TIMEOUT);
	expect_responder(side_jfs(false), CDMA_ACK_TIMEOUT);
}

static const struct unit_test tests[] = {
	TEST(cdma_random_requests, 8),
	TEST(cdma_local_errors, 1),
	TEST(cdma_remote_errors, 1),
	TEST(cdma_rights, 1),
	TEST(cdma_overlapping_regions, 1),
	TEST(cdma_region_goes_under_a_request, 1),
	TEST(cdma_silent_peer, 1),
	TEST(cdma_forced_statuses, 1),
	TEST(cdma_verbs_flushes_after_an_error, 1),
	TEST(cdma_verbs_target_checks_its_jfs, 1),
	{},
};
TEST_SUITE(tests);

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The CDMA model's rings, doorbells and events. Nothing that a program does is a violation. */
#include "cdma_host.h"

#define SOLICITED CDMA_JFC_DB_SOLICITED

static void nops(unsigned int count, u32 control)
{
	struct cdma_sqe sqe = side_request(CDMA_OP_NOP, 0);

	sqe.header.control |= htole32(control);
	while (count--)
		side_post(sqe);
}

static unsigned int take_cqes(void)
{
	unsigned int count = 0;

	while (side_take_cqe())
		count++;
	return count;
}

static unsigned int take_ceqes(void)
{
	const struct cdma_eqe *event;
	unsigned int count = 0;

	for (; (event = side_take_event(CDMA_EQ_COMPLETION)); count++)
		EXPECT_EQ(field_of(event->flags, CDMA_CEQE_JFC), TOY_JFC);
	return count;
}

static void expect_queue_error(enum cdma_queue_error kind, u32 number)
{
	const struct cdma_eqe *event = side_take_event(CDMA_EQ_ASYNC);

	EXPECT(event && machine.interrupts[CDMA_VECTOR_AEQ]);
	EXPECT_EQ(le32toh(event->flags) & ~CDMA_EQE_OWNER, kind << 8 | CDMA_AEQE_QUEUE_ERROR);
	EXPECT_EQ(le32toh(event->number), number);
}

static void expect_flush_done(u16 block)
{
	const struct cdma_cqe *cqe = side_take_cqe();

	EXPECT(cqe);
	EXPECT_EQ(le32toh(cqe->flags) & ~CDMA_CQE_OWNER, CDMA_FLUSHED << 16 | CDMA_CQE_FLUSH_DONE);
	EXPECT_EQ(field_of(cqe->source, CDMA_CQE_BLOCK), block);
}

static void expect_quiet(void)
{
	run_for(10 * ENGINE_RETRY_NS);
	EXPECT(!side_peek_cqe() && !side_take_event(CDMA_EQ_ASYNC));
	EXPECT_EQ(time_next_deadline(), TIME_NEVER);
	expect_violation(NULL);
}

static void arm_at(u32 page, u64 flags)
{
	side_write(&near, CDMA_BAR_ARM, CDMA_ARM_PAGE(page) + CDMA_JFC_DOORBELL,
		   FIELD_PREP(CDMA_JFC_DB_NUMBER, TOY_JFC) | CDMA_JFC_DB_ARM | flags |
			   (near.cqes_read & CDMA_JFC_INDEX),
		   sizeof(u64));
}

static void arm(u64 flags)
{
	arm_at(TOY_ARM_PAGE, flags);
}

static void stall_queues(void)
{
	EXPECT(control_ok("stall test"));
}

static void cdma_full_jfc_makes_requests_wait(void)
{
	struct cdma_jfc_context jfc = side_jfc(false);

	sides_start();
	set_field(&jfc.setup, CDMA_JFC_WIDE_CQE, one_in(2));
	side_create_queues(jfc, side_jfs(false));
	nops(2 * TOY_RING, 0);

	/* Ahead of the producer, and then more than a ring behind. */
	for (int behind = 0; behind <= 1; behind++) {
		side_set_software_doorbell(behind ? UINT32_MAX : TOY_RING + 1);
		run_for(5 * ENGINE_RETRY_NS);
		EXPECT_EQ(field_of(side_query_jfs().consumer, CDMA_JFS_CI), TOY_RING);
	}
	for (u32 block = 0; block < 2 * TOY_RING; block++) {
		EXPECT(side_peek_cqe());
		EXPECT_EQ(field_of(side_take_cqe()->source, CDMA_CQE_BLOCK), block);
		run_for(2 * ENGINE_RETRY_NS);
	}
	expect_quiet();
}

static void cdma_verbs_jfc_overruns(void)
{
	sides_start_queues(true);
	nops(TOY_RING, 0);
	EXPECT(!side_take_event(CDMA_EQ_ASYNC));
	nops(3, 0);
	expect_queue_error(CDMA_QUEUE_ERROR_JFC, TOY_JFC);
	expect_queue_error(CDMA_QUEUE_ERROR_JFS, TOY_JFS);
	EXPECT_EQ(field_of(side_peek_cqe()->source, CDMA_CQE_BLOCK), 0);
	EXPECT_EQ(take_cqes(), TOY_RING);
	expect_quiet();
}

static void cdma_verbs_arming(void)
{
	sides_start_queues(true);
	nops(1, 0);
	arm_at(TOY_ARM_PAGE + 1, 0);
	EXPECT_EQ(take_ceqes(), 0);
	arm(0);
	EXPECT_EQ(take_ceqes(), 1);
	EXPECT_EQ(machine.interrupts[CDMA_VECTOR_FIRST_CEQ], 1);

	/* That entry has had its event, and a solicited arming does not narrow this one. */
	arm(0);
	arm(SOLICITED);
	EXPECT_EQ(take_ceqes(), 0);
	nops(2, 0);
	EXPECT_EQ(take_ceqes(), 1);

	take_cqes();
	arm(SOLICITED);
	nops(1, 0);
	EXPECT_EQ(take_ceqes(), 0);
	nops(2, CDMA_SQE_SOLICITED);
	EXPECT_EQ(take_ceqes(), 1);
	take_cqes();
	arm(SOLICITED);
	EXPECT_EQ(take_ceqes(), 0);
	nops(1, CDMA_SQE_INLINE);
	EXPECT_EQ(take_ceqes(), 1);
}

/* Events beyond the EQ's room wait in the device, and go with their queue. */
static void cdma_always_armed(void)
{
	sides_start_queues(false);
	arm(0);
	for (int lap = 0; lap < 2; lap++) {
		for (int i = 0; i < 3; i++) {
			nops(TOY_RING, 0);
			take_cqes();
		}
		if (lap) {
			EXPECT(side_mailbox(&near, CDMA_DESTROY_JFS, TOY_JFS, NULL, 0));
			EXPECT(side_mailbox(&near, CDMA_DESTROY_JFC, TOY_JFC, NULL, 0));
		}
		EXPECT_EQ(take_ceqes(), lap ? TOY_RING : 3 * TOY_RING);
	}
	expect_quiet();
}

/* The counts start where some millions of requests would have left them. */
static void cdma_indexes_wrap(void)
{
	const u32 before = 2 * TOY_RING;
	struct engine *engine;
	struct jfc *jfc;

	sides_start_queues(false);
	engine = near.engine;
	jfc = engine->jfcs[TOY_JFC];
	near.producer = CDMA_JFS_INDEX + 1 - before;
	engine->jfss[TOY_JFS]->producer = engine->jfss[TOY_JFS]->consumer = near.producer;
	jfc->produced = jfc->consumed = near.cqes_read = CDMA_JFC_INDEX + 1 - before;
	engine->ceqs->produced = engine->ceqs->consumed = CDMA_EQ_INDEX + 1 - before;
	near.events_read[CDMA_EQ_COMPLETION] = engine->ceqs->produced;

	arm(0);
	for (int i = 0; i < 6; i++) {
		nops(TOY_RING - 3, 0);
		EXPECT_EQ(take_cqes(), TOY_RING - 3);
		EXPECT_EQ(take_ceqes(), TOY_RING - 3);
	}
	expect_quiet();
}

static void cdma_flush(void)
{
	sides_start_queues(false);
	nops(TOY_RING - 2, 0);
	stall_queues();
	nops(3, 0);
	side_flush();
	nops(1, 0);
	EXPECT(!field_of(side_query_jfs().flush, CDMA_JFS_FLUSH_DONE));

	for (u32 i = 0; i <= TOY_RING; i++) {
		EXPECT_EQ(side_next_status(), i < TOY_RING - 2 ? CDMA_SUCCESS : CDMA_FLUSHED);
		run_for(2 * ENGINE_RETRY_NS);
	}
	expect_flush_done(TOY_RING + 1);
	EXPECT_EQ(side_next_status(), CDMA_FLUSHED);
	EXPECT(field_of(side_query_jfs().flush, CDMA_JFS_FLUSH_DONE));
	side_flush();
	expect_quiet();
}

static void cdma_suspend_on_error(void)
{
	struct cdma_jfs_context jfs;

	sides_start();
	jfs = side_jfs(false);
	set_field(&jfs.ring, CDMA_JFS_SUSPEND_ON_ERROR, 1);
	side_create_queues(side_jfc(false), jfs);
	nops(2, CDMA_SQE_INLINE);
	EXPECT_EQ(side_next_status(), CDMA_UNSUPPORTED_OPCODE);
	expect_queue_error(CDMA_QUEUE_ERROR_JFS, TOY_JFS);
	expect_quiet();
	EXPECT_EQ(field_of(side_query_jfs().setup, CDMA_JFS_STATE), CDMA_JFS_SUSPENDED);
	side_flush();
	EXPECT_EQ(side_next_status(), CDMA_FLUSHED);
	expect_flush_done(2);
}

static void cdma_unparsable_rings(void)
{
	/* A wrong owner, five blocks, half an atomic, and an index too far ahead or behind. */
	static const int skews[] = { 0, 1, -1, TOY_RING, -2 };

	for (size_t fault = 0; fault < ARRAY_SIZE(skews); fault++) {
		struct cdma_sqe sqe;

		sides_start_queues(false);
		nops(1, 0);
		sqe = side_request(fault == 2 ? CDMA_OP_FAA : CDMA_OP_WRITE, 0);
		set_field(&sqe.header.control, CDMA_SQE_OWNER, fault == 0);
		set_field(&sqe.header.path, CDMA_SQE_SGE_COUNT, fault == 1 ? 14 : 0);
		side_queue(sqe);
		near.producer += skews[fault];
		side_ring();
		run_for(0);

		EXPECT_EQ(side_next_status(), CDMA_SUCCESS);
		expect_flush_done(1);
		expect_queue_error(CDMA_QUEUE_ERROR_JFS, TOY_JFS);
		near.producer = 1;
		nops(1, 0);
		expect_quiet();
	}
}

static void cdma_direct_sqe(void)
{
	sides_start_queues(false);
	for (u32 piece = 1; piece <= sizeof(u64); piece *= 2) {
		u32 start = random_below(CDMA_BLOCK_SIZE / piece) * piece;

		side_queue(side_request(CDMA_OP_NOP, 0));
		for (u32 done = 0; done < CDMA_BLOCK_SIZE; done += piece) {
			u32 offset = (start + done) % CDMA_BLOCK_SIZE;

			EXPECT(!side_peek_cqe());
			side_write(&near, CDMA_BAR_JFS, CDMA_JFS_PAGE(TOY_JFS) + offset,
				   offset ? 0 : near.producer, piece);
			run_for(0);
		}
		EXPECT_EQ(side_next_status(), CDMA_SUCCESS);
	}
}

/* Nearly right requests and doorbells get further than noise would. */
static void cdma_random_descriptors(void)
{
	sides_start_queues(one_in(2));
	for_each_step(i, 300) {
		struct cdma_sqe sqe = side_request(random_below(12), random_below(TOY_DATA_SIZE));
		int bar = one_in(2) ? CDMA_BAR_JFS : CDMA_BAR_ARM;

		for (u32 left = random_below(7); left; left--)
			side_add_sge(&sqe, random_below(TOY_DATA_SIZE), BIT(random_below(8)));
		((u8 *)&sqe)[random_below(sizeof(sqe))] ^= BIT(random_below(8));
		side_post(sqe);
		side_write(&near, bar, random_below(10) * CDMA_PAGE_SIZE + random_below(40) * 4,
			   random_u64(), BIT(random_below(4)));
		if (one_in(10))
			side_set_software_doorbell(random_u64());
		else
			take_cqes();
	}
	side_flush();
	EXPECT(side_mailbox(&near, CDMA_DESTROY_JFS, TOY_JFS, NULL, 0));
	EXPECT(!device_any_violation());
}

static const struct unit_test tests[] = {
	TEST(cdma_full_jfc_makes_requests_wait, 6),
	TEST(cdma_verbs_jfc_overruns, 1),
	TEST(cdma_verbs_arming, 1),
	TEST(cdma_always_armed, 1),
	TEST(cdma_indexes_wrap, 1),
	TEST(cdma_flush, 1),
	TEST(cdma_suspend_on_error, 1),
	TEST(cdma_unparsable_rings, 1),
	TEST(cdma_direct_sqe, 2),
	FUZZ_TEST(cdma_random_descriptors, 20),
	{},
};
TEST_SUITE(tests);

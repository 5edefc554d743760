// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The CDMA model's commands: each mistake of a driver is refused and reported. */
#include "cdma_host.h"

#define SPARE 2

static void refused(const char *kind, u8 opcode, u32 number, void *buffer, size_t size)
{
	EXPECT(!side_mailbox(&near, opcode, number, buffer, size));
	expect_violation(kind);
	sides_start_queues(false);
}

/* Creates object SPARE from the context @good, but for @change to its @member. */
#define CORRUPT(kind, opcode, good, member, change)                      \
	do {                                                             \
		typeof(good) context = (good);                           \
		context.member ^= (change);                              \
		refused(kind, opcode, SPARE, &context, sizeof(context)); \
	} while (0)

#define CORRUPT_EQ(kind, member, bits) \
	CORRUPT(kind, CDMA_CREATE_CEQ, side_eq(&near, CDMA_EQ_COMPLETION), member, htole32(bits))
#define CORRUPT_JFC(kind, member, bits) \
	CORRUPT(kind, CDMA_CREATE_JFC, side_jfc(false), member, htole32(bits))
#define CORRUPT_JFS(kind, member, bits) \
	CORRUPT(kind, CDMA_CREATE_JFS, side_jfs(false), member, htole32(bits))
#define CORRUPT_REGION(kind, member, change)                                                   \
	CORRUPT(kind, CDMA_CREATE_REGION, side_region(&near, 4095, 2, TOY_ALL_RIGHTS), member, \
		change)

static void cdma_bad_contexts(void)
{
	sides_start_queues(false);
	CORRUPT_EQ("parameter", setup, CDMA_EQ_WIDE);
	CORRUPT_EQ("parameter", vector, 8);
	CORRUPT_EQ("parameter", size, CDMA_EQ_SHIFT);
	CORRUPT_EQ("reserved-bits", tid, 1);

	CORRUPT_JFC("parameter", setup, CDMA_JFC_SOFTWARE_DB);
	CORRUPT_JFC("parameter", arm_page, ENGINE_ARM_PAGES);
	CORRUPT_JFC("reserved-bits", consumer, 1);
	CORRUPT_JFC("no-such-object", ring, FIELD_PREP(CDMA_JFC_CEQ, 1));
	CORRUPT_JFC("ring-unmapped", setup, FIELD_PREP(CDMA_JFC_SHIFT, 2));
	CORRUPT_JFC("ring-unmapped", doorbell, BIT(20));

	CORRUPT_JFS("parameter", setup, FIELD_PREP(CDMA_JFS_STATE, CDMA_JFS_READY));
	CORRUPT_JFS("parameter", remote_eid, 4);
	CORRUPT_JFS("reserved-bits", producer, 1);
	CORRUPT_JFS("no-such-object", jfc, 1);
	CORRUPT_JFS("no-such-object", tpn, near.tpn);
	CORRUPT_JFS("no-such-object", source, 1);
	CORRUPT_JFS("ring-unmapped", ring, 1);

	CORRUPT_REGION("parameter", page_count, htole64(3));
	CORRUPT_REGION("parameter", tid, htole32(TOY_TID));
	CORRUPT_REGION("parameter", rights, htole32(CDMA_REGION_RING));
	CORRUPT_REGION("parameter", page_shift, htole32(64));
	CORRUPT_REGION("parameter", pages[1], htole64(2048));
	CORRUPT_REGION("reserved-bits", reserved, 1);
}

static void cdma_bad_objects(void)
{
	struct cdma_jfs_modify modify = {};
	struct cdma_ctp_command ctp;
	struct cdma_jfc_context jfc = side_jfc(false);

	sides_start_queues(false);
	refused("object-exists", CDMA_CREATE_JFC, TOY_JFC, &jfc, sizeof(jfc));
	refused("object-in-use", CDMA_DESTROY_JFC, TOY_JFC, NULL, 0);
	refused("object-in-use", CDMA_DESTROY_CEQ, 0, NULL, 0);
	refused("object-in-use", CDMA_DESTROY_REGION, TOY_RING_REGION, NULL, 0);
	refused("no-such-object", CDMA_DESTROY_JFS, SPARE, NULL, 0);
	refused("parameter", CDMA_DESTROY_JFS, ENGINE_JFSS, NULL, 0);
	refused("parameter", CDMA_EXTEND_REGION, TOY_DATA_REGION, NULL, 0);
	refused("parameter", CDMA_MODIFY_JFS, TOY_JFS, &modify, sizeof(modify));
	refused("unknown-command", 0x25, TOY_JFC, NULL, 0);

	ctp = side_ctp();
	ctp.tpn = htole32(near.tpn);
	EXPECT_EQ(side_command(&near, CDMA_CMD_DESTROY_CTP, false, &ctp, sizeof(ctp)),
		  CDMA_RESULT_BUSY);
	expect_violation("object-in-use");
	EXPECT(side_mailbox(&near, CDMA_DESTROY_JFS, TOY_JFS, NULL, 0));
	EXPECT_EQ(side_command(&near, CDMA_CMD_DESTROY_CTP, false, &ctp, sizeof(ctp)), 0);
}

static void cdma_bad_commands(void)
{
	struct cdma_eid_table table = {};

	sides_start();
	EXPECT_EQ(side_command(&far, CDMA_CMD_EIDS, true, &table, sizeof(table)), CDMA_RESULT_OK);
	EXPECT(table.count == 1 && le32toh(table.entries->eid[0]) == 2);
	EXPECT_EQ(side_command(&near, CDMA_CMD_EIDS, true, &table, 24), CDMA_RESULT_INVALID);
	expect_violation("descriptor");

	sides_start();
	EXPECT_EQ(side_command(&near, 0x30, true, &table, 24), CDMA_RESULT_UNSUPPORTED);
	expect_violation("unknown-command");

	sides_start();
	EXPECT(side_post_mailbox(&near, CDMA_DESTROY_AEQ, 0, CDMA_MAILBOX_BY_EVENT));
	expect_violation("command-order");

	sides_start();
	side_write(&near, CDMA_BAR_REGS, CDMA_REG_EQ_DOORBELL, 0, sizeof(u32));
	expect_violation("register");

	sides_start();
	side_write(&near, CDMA_BAR_REGS, CDMA_REG_EQ_DOORBELL, BIT_ULL(32), sizeof(u64));
	expect_violation("eq-consumer");
}

static u32 status_register(void)
{
	return le32toh(htobe32(mmio_read(CDMA_BAR_REGS, CDMA_REG_STATUS)));
}

static void cdma_failure_excuses_no_bad_register(void)
{
	sides_start_queues(false);
	EXPECT(control_ok("fatal test"));
	machine_set_master(false);
	side_write(&near, CDMA_BAR_REGS, CDMA_REG_CMD_TAIL, 1, sizeof(u32));
	expect_violation(NULL);
	side_write(&near, CDMA_BAR_REGS, CDMA_REG_SIGNATURE, 0, sizeof(u32));
	expect_violation("register");

	sides_start_queues(false);
	expect_reset_needed();
}

static void cdma_slow_hung_and_dead(void)
{
	const struct cdma_eqe *event;
	__le32 version = 0;

	sides_start_queues(false);
	EXPECT(control_ok("delay test 50"));
	EXPECT(!side_post_mailbox(&near, CDMA_QUERY_JFS, TOY_JFS, CDMA_MAILBOX_BY_EVENT | 0xbeef));
	run_for(49 * NSEC_PER_MSEC);
	EXPECT(!side_take_event(CDMA_EQ_ASYNC));
	EXPECT_EQ(side_post_mailbox(&near, CDMA_QUERY_JFS, TOY_JFS, 0), CDMA_RESULT_BUSY);
	expect_violation("command-order");
	run_for(2 * NSEC_PER_MSEC);
	event = side_take_event(CDMA_EQ_ASYNC);
	EXPECT(event && le16toh(event->mailbox.sequence) == 0xbeef && !event->mailbox.status);

	sides_start_queues(false);
	EXPECT(control_ok("hang test"));
	EXPECT(side_command(&near, CDMA_CMD_FIRMWARE_VERSION, true, &version, sizeof(version)));
	EXPECT_EQ(status_register(), CDMA_STATUS_READY);

	EXPECT(control_ok("fatal test"));
	EXPECT_EQ(status_register(), CDMA_STATUS_FAILED);
	EXPECT_EQ(machine.interrupts[CDMA_VECTOR_STATUS], 1);
	side_post(side_request(CDMA_OP_NOP, 0));
	side_write(&near, CDMA_BAR_REGS, CDMA_REG_EQ_DOORBELL, 0, sizeof(u64));
	EXPECT(!side_peek_cqe());
	expect_violation(NULL);

	sides_start_queues(false);
	side_post(side_request(CDMA_OP_NOP, 0));
	EXPECT_EQ(side_next_status(), CDMA_SUCCESS);
}

static const struct unit_test tests[] = {
	TEST(cdma_bad_contexts, 1),	  TEST(cdma_bad_objects, 1),
	TEST(cdma_bad_commands, 1),	  TEST(cdma_failure_excuses_no_bad_register, 1),
	TEST(cdma_slow_hung_and_dead, 1), {},
};
TEST_SUITE(tests);

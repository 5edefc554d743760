// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the Omni-Path adapter does with the packets that reach it. */
#include "opa_host.h"

#define USER_QP (KDETH_PREFIX | USER)
#define VERBS_QP 9
#define MAX_PACKET 4096
#define KDETH_OFFSET (sizeof(struct ib_lrh) + TP_BTH_LEN)
#define GENERATION 7

static u8 bytes[KDETH_HEADER_LEN + MAX_PACKET] __aligned(8);

static void arrive(u8 prefix, u32 len)
{
	struct packet *packet = opa_packet_create(prefix, bytes, len);

	opa_seal(packet);
	opa_port_send(&opa_far.port, packet);
	run_for(0);
}

static void arrive_for(u32 qpn, u32 payload_len)
{
	arrive(OPA_HAS_HCRC, opa_build(bytes, FAR_LID, OWN_LID, qpn, payload_len));
}

static u32 user_register(unsigned int context, u32 word)
{
	return OPA_USER_PAGES + context * OPA_USER_PAGE_SIZE + 8 * word;
}

static u32 entries_written(unsigned int context)
{
	return opa_read(user_register(context, OPA_USER_HEADER_TAIL)) * 4 / ENTRY_SIZE;
}

static u64 last_flags(unsigned int context)
{
	u32 end = (entries_written(context) + ENTRIES - 1) % ENTRIES * ENTRY_SIZE + ENTRY_SIZE;

	return le64toh(*(__le64 *)(machine.ram + QUEUE_ADDRESS(context) + end - OPA_RHF_SIZE));
}

static void consume(unsigned int context)
{
	opa_write(user_register(context, OPA_USER_HEADER_HEAD),
		  opa_read(user_register(context, OPA_USER_HEADER_TAIL)));
	opa_write(user_register(context, OPA_USER_EAGER_HEAD),
		  opa_read(user_register(context, OPA_USER_EAGER_TAIL)));
	run_for(0);
}

static void opa_packs_payloads_into_eager_buffers(void)
{
	opa_start();
	for (int i = 0; i < 100; i++) {
		u32 len = 4 + 4 * random_below(512), offset;
		u64 flags;

		arrive_for(USER_QP, len);
		flags = last_flags(USER);
		offset = FIELD_GET(OPA_RHF_EAGER_OFFSET, flags) * OPA_BLOCK_SIZE;
		EXPECT_EQ(flags & (OPA_RHF_ERRORS | OPA_RHF_USES_EAGER), OPA_RHF_USES_EAGER);
		EXPECT_EQ(FIELD_GET(OPA_RHF_SEQUENCE, flags), i % OPA_RHF_LAST_SEQUENCE + 1);
		EXPECT_OP(offset + len, <=, DMA_PAGE_SIZE);
		EXPECT(!memcmp(machine.ram + offset +
				       EAGER_ADDRESS(USER, FIELD_GET(OPA_RHF_EAGER_INDEX, flags)),
			       bytes + KDETH_HEADER_LEN, len));
		consume(USER);
	}
}

static void opa_full_user_context_drops(void)
{
	opa_start();
	for (int i = 0; i < ENTRIES + 2; i++) {
		arrive_for(USER_QP, MAX_PACKET);
		EXPECT_EQ(!!(last_flags(USER) & OPA_RHF_TID_ERROR), i >= EAGER_BUFFERS);
	}
	EXPECT_EQ(opa_read(BANK(OPA_RC_OVERFLOWS, USER)), 3);
}

static void opa_full_kernel_context_holds_up_the_link(void)
{
	opa_start();
	for (int i = 0; i < ENTRIES + 2; i++)
		arrive_for(VERBS_QP, 0);
	arrive_for(USER_QP, 0);
	EXPECT_EQ(entries_written(USER), 0);
	consume(KERNEL);
	EXPECT_EQ(entries_written(KERNEL), 2);
	EXPECT_EQ(entries_written(USER), 1);
}

static void opa_drops_what_is_not_for_it(void)
{
	/* The DLID, the P_Key, the context, the KDETH's version and the job key */
	static const size_t fields[] = { 3, 11, 15, KDETH_OFFSET + 3, KDETH_OFFSET + 4 };
	u32 len;

	opa_start();
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		len = opa_build(bytes, FAR_LID, OWN_LID, USER_QP, 0);
		bytes[fields[i]] ^= 0x80;
		arrive(OPA_HAS_HCRC, len);
	}
	len = opa_build(bytes, FAR_LID, OWN_LID, USER_QP, 0);
	arrive(0, len);
	EXPECT_EQ(entries_written(USER) + entries_written(KERNEL), 0);
	arrive(OPA_HAS_HCRC, len);
	EXPECT_EQ(entries_written(USER), 1);
}

static void opa_has_the_faults_of_the_wire(void)
{
	static const struct {
		const char *name;
		u32 entries;
		u64 errors;
	} faults[] = {
		{ "loss", 0, 0 },
		{ "duplicate", 2, 0 },
		{ "reorder", 1, 0 },
		{ "corrupt", 1, OPA_RHF_ICRC_ERROR },
	};
	u32 header = QUEUE_ADDRESS(KERNEL) + ENTRY_SIZE - OPA_RHF_SIZE - KDETH_OFFSET;

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		opa_start();
		EXPECT(control_ok("%s 100", faults[i].name));
		arrive_for(VERBS_QP, 64);
		run_for(SETTLE_NS);
		EXPECT(control_ok("%s 0", faults[i].name));
		EXPECT_EQ(entries_written(KERNEL), faults[i].entries);
		EXPECT_EQ(last_flags(KERNEL) & OPA_RHF_ERRORS, faults[i].errors);
	}

	EXPECT(control_ok("garble 100"));
	for (int i = 0; i < 10; i++) {
		opa_start();
		arrive_for(VERBS_QP, 64);
		EXPECT(memcmp(machine.ram + header, bytes, KDETH_OFFSET));
		EXPECT(!(last_flags(KERNEL) & OPA_RHF_ERRORS));
	}
	EXPECT(control_ok("garble 0"));
}

static void arrive_expected(u32 generation, u32 sequence, u32 control, u32 len)
{
	u32 total = opa_build(bytes, FAR_LID, OWN_LID, USER_QP, len);

	*(__be32 *)(bytes + KDETH_OFFSET - 4) =
		htobe32(FIELD_PREP(OPA_FLOW_GENERATION, generation) | sequence);
	*(__le32 *)(bytes + KDETH_OFFSET) |= htole32(control);
	arrive(OPA_HAS_HCRC, total);
}

static void opa_expected_payload_spans_a_pair(void)
{
	const u32 both = OPA_KDETH_TID_FIRST | OPA_KDETH_TID_SECOND | OPA_KDETH_OFFSET_IN_BLOCKS;
	const u32 last_block = DMA_PAGE_SIZE / OPA_BLOCK_SIZE - 1;

	opa_start();
	arrive_expected(0, 0, both | last_block, 2 * OPA_BLOCK_SIZE);
	EXPECT(!(last_flags(USER) & OPA_RHF_ERRORS));
	EXPECT(!memcmp(machine.ram + TID_ADDRESS(0) + last_block * OPA_BLOCK_SIZE,
		       bytes + KDETH_HEADER_LEN, OPA_BLOCK_SIZE));
	EXPECT(!memcmp(machine.ram + TID_ADDRESS(1), bytes + KDETH_HEADER_LEN + OPA_BLOCK_SIZE,
		       OPA_BLOCK_SIZE));

	arrive_expected(0, 0, (both & ~OPA_KDETH_TID_SECOND) | last_block, 2 * OPA_BLOCK_SIZE);
	EXPECT(last_flags(USER) & OPA_RHF_TID_ERROR);
}

static void opa_flow_suppresses_headers_until_a_packet_is_lost(void)
{
	const u32 control = OPA_KDETH_TID_FIRST | OPA_KDETH_SUPPRESS_HEADER;

	opa_start();
	opa_write(user_register(USER, OPA_USER_FLOWS),
		  OPA_FLOW_VALID | OPA_FLOW_SUPPRESS_HEADERS | OPA_FLOW_KEEP_STALE_HEADER |
			  FIELD_PREP(OPA_FLOW_GENERATION, GENERATION));
	arrive_expected(GENERATION, 0, control, 8);
	arrive_expected(GENERATION, 1, control, 8);
	EXPECT_EQ(entries_written(USER), 0);
	EXPECT(!memcmp(machine.ram + TID_ADDRESS(0), bytes + KDETH_HEADER_LEN, 8));

	arrive_expected(GENERATION - 1, 2, control, 8);
	EXPECT_EQ(last_flags(USER) & OPA_RHF_ERRORS, OPA_RHF_GENERATION_ERROR);
	arrive_expected(GENERATION, 3, control, 8);
	EXPECT_EQ(last_flags(USER) & OPA_RHF_ERRORS, OPA_RHF_SEQUENCE_ERROR);
	EXPECT(memcmp(machine.ram + TID_ADDRESS(0), bytes + KDETH_HEADER_LEN, 8));
	EXPECT_EQ(opa_read(user_register(USER, OPA_USER_FLOWS)) & OPA_FLOW_SEQUENCE, 2);
}

/* No payload may run past its buffer. */
static void opa_takes_any_packet(void)
{
	const struct opa_route route = { true, FAR_LID, OWN_LID, PKEY };

	opa_start();
	for_each_step(i, 2000) {
		u32 len = 4 * random_below(one_in(4) ? MAX_PACKET / 4 - 16 : 16);
		u8 prefix = OPA_HAS_HCRC;

		if (one_in(4)) {
			struct packet *packet = opa_smp_packet(&route, machine.ram, len);

			prefix = OPA_IS_16B;
			len = packet->len - OPA_PREFIX_LEN;
			memcpy(bytes, packet->data + OPA_PREFIX_LEN, len);
			free(packet);
		} else {
			len = opa_build(bytes, FAR_LID, OWN_LID, one_in(2) ? USER_QP : VERBS_QP,
					len);
			bytes[KDETH_OFFSET + 3] |= random_below(16) << 2;
		}
		random_corrupt(bytes, KDETH_OFFSET + sizeof(struct opa_kdeth));
		arrive(prefix, len);
		if (one_in(10))
			opa_write(user_register(USER, random_below(OPA_USER_FLOWS + 1)),
				  random_u64());
		consume(one_in(2) ? USER : KERNEL);
	}
	EXPECT(all_zero(machine.ram + TID_ADDRESS(0) + DMA_PAGE_SIZE, DMA_PAGE_SIZE));
	EXPECT(all_zero(machine.ram + TID_ADDRESS(1) + DMA_PAGE_SIZE, DMA_PAGE_SIZE));
	EXPECT(all_zero(machine.ram + EAGER_ADDRESS(KERNEL + 1, 0), DMA_PAGE_SIZE));
	expect_violation(NULL);
}

static const struct unit_test tests[] = {
	TEST(opa_packs_payloads_into_eager_buffers, 3),
	TEST(opa_full_user_context_drops, 1),
	TEST(opa_full_kernel_context_holds_up_the_link, 1),
	TEST(opa_drops_what_is_not_for_it, 1),
	TEST(opa_has_the_faults_of_the_wire, 1),
	TEST(opa_expected_payload_spans_a_pair, 1),
	TEST(opa_flow_suppresses_headers_until_a_packet_is_lost, 1),
	FUZZ_TEST(opa_takes_any_packet, 3),
	{},
};
TEST_SUITE(tests);

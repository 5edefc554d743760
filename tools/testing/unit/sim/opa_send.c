// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The Omni-Path adapter's registers, PIO and SDMA. */
#include "opa_host.h"

#define WORDS_PER_BLOCK (OPA_BLOCK_SIZE / sizeof(u64))

struct send_buffer {
	__le64 pbc;
	u8 bytes[RING_BLOCKS * OPA_BLOCK_SIZE - OPA_PBC_SIZE];
};

static u32 len_of(const struct send_buffer *buffer)
{
	return 4 * FIELD_GET(OPA_PBC_DWORDS, le64toh(buffer->pbc));
}

static u32 blocks_of(const struct send_buffer *buffer)
{
	return DIV_ROUND_UP(len_of(buffer), OPA_BLOCK_SIZE);
}

static void build(struct send_buffer *buffer, u32 payload_len)
{
	u32 len = opa_build(buffer->bytes, OWN_LID, FAR_LID, KDETH_PREFIX, payload_len);

	buffer->pbc = htole64((OPA_PBC_SIZE + len) / 4);
}

static void store_word(unsigned int context, u32 first, const struct send_buffer *buffer, u32 word)
{
	u32 offset =
		(first * WORDS_PER_BLOCK + word) * sizeof(u64) % (RING_BLOCKS * OPA_BLOCK_SIZE);

	opa_write(OPA_PIO_WINDOWS + context * OPA_PIO_WINDOW_SIZE + offset +
			  (word < WORDS_PER_BLOCK ? OPA_PIO_START_OF_PACKET : 0),
		  le64toh(((const __le64 *)buffer)[word]));
}

/* In any order. Returns the block after its last. */
static u32 store(unsigned int context, u32 first, const struct send_buffer *buffer, u32 blocks)
{
	u32 words = blocks * WORDS_PER_BLOCK, start = random_below(words);

	for (u32 i = words; i; i--)
		store_word(context, first, buffer, (start + i) % words);
	run_for(0);
	return first + blocks;
}

static u64 credits(unsigned int context)
{
	return le64toh(((__le64 *)(machine.ram + CREDITS_ADDRESS))[context]);
}

static void expect_arrived(const struct send_buffer *buffer)
{
	u32 len = len_of(buffer) - OPA_PBC_SIZE;

	EXPECT_EQ(opa_far.header.len, len + TP_ICRC_LEN);
	EXPECT(opa_is_intact(opa_far.last));
	EXPECT(!memcmp(opa_far.header.start + KDETH_HEADER_LEN, buffer->bytes + KDETH_HEADER_LEN,
		       len - KDETH_HEADER_LEN));
}

static void opa_pio_takes_words_in_any_order(void)
{
	struct send_buffer buffer = {};
	u32 next = 0;

	opa_start();
	for (unsigned int sent = 1; sent <= 50; sent++) {
		build(&buffer, 4 * random_below(512));
		next = store(USER, next, &buffer, blocks_of(&buffer));
		EXPECT_EQ(opa_far.received, sent);
		expect_arrived(&buffer);
		EXPECT_OP((next - credits(USER)) & OPA_CREDIT_COUNT, <, CREDIT_THRESHOLD);
	}
	opa_write(BANK(OPA_SC_CREDIT_FORCE, USER), 1);
	EXPECT_EQ(credits(USER), OPA_CREDIT_BY_FORCE | (next & OPA_CREDIT_COUNT));
	EXPECT_EQ(credits(KERNEL), 0);
}

static void opa_pio_sends_in_ring_order(void)
{
	struct send_buffer first = {}, second = {};

	opa_start();
	build(&first, 100);
	build(&second, 200);
	store(KERNEL, blocks_of(&first), &second, blocks_of(&second));
	EXPECT_EQ(opa_far.received, 0);
	store(KERNEL, 0, &first, blocks_of(&first));
	EXPECT_EQ(opa_far.received, 2);
	expect_arrived(&second);
}

static void opa_stalled_link_keeps_the_credits(void)
{
	struct send_buffer buffer = {};
	unsigned int sent = 0;
	u32 next = 0;

	opa_start();
	opa_far.stalled = true;
	build(&buffer, 15 * OPA_BLOCK_SIZE);
	for (; ((next - credits(USER)) & OPA_CREDIT_COUNT) < RING_BLOCKS; sent++) {
		EXPECT_OP(sent, <, 1000);
		next = store(USER, next, &buffer, blocks_of(&buffer));
	}
	EXPECT_EQ(opa_read(OPA_EGRESS_PIO_STATUS + 8 * USER), RING_BLOCKS);

	opa_far.stalled = false;
	opa_port_resume(&opa_far.port);
	run_for(0);
	EXPECT_EQ(opa_far.received, sent);
	EXPECT_EQ((next - credits(USER)) & OPA_CREDIT_COUNT, 0);
}

static void opa_checks_confine_a_program(void)
{
	static const struct {
		size_t byte; /* from the PBC on */
		u8 flips;
		u64 check;
	} forgeries[] = {
		{ 1, 0xf0, OPA_CHECK_VL },	 { 2, 0x80, OPA_CHECK_NO_TEST },
		{ 4, 0x01, OPA_CHECK_NO_DELAY }, { 13, 0x01, OPA_CHECK_LENGTH },
		{ 15, 0x01, OPA_CHECK_SLID },	 { 16, 0x40, OPA_CHECK_OPCODE },
		{ 19, 0x01, OPA_CHECK_PKEY },	 { 21, 0x80, OPA_CHECK_ONLY_KDETH },
		{ 32, 0x01, OPA_CHECK_JOB_KEY }, { 9, 0x01, OPA_CHECK_NO_GRH },
	};
	struct send_buffer buffer = {};

	for (size_t i = 0; i < ARRAY_SIZE(forgeries); i++) {
		opa_start();
		build(&buffer, 128);
		((u8 *)&buffer)[forgeries[i].byte] ^= forgeries[i].flips;
		store(USER, 0, &buffer, blocks_of(&buffer));
		EXPECT_EQ(opa_far.received, 0);
		EXPECT(opa_read(OPA_EGRESS_FAILED_CHECKS) & forgeries[i].check);
		EXPECT(credits(USER) & OPA_CREDIT_HALTED);
		expect_violation(NULL);
	}
}

static void opa_pio_misuse_halts_the_context(void)
{
	static const unsigned int contexts[] = { USER, KERNEL };
	struct send_buffer buffer = {};

	opa_start();
	build(&buffer, 0);
	for (size_t i = 0; i < ARRAY_SIZE(contexts); i++) {
		store_word(contexts[i], 0, &buffer, 1);
		store_word(contexts[i], 0, &buffer, 1);
		EXPECT_EQ(opa_read(BANK(OPA_SC_ERR, contexts[i])), OPA_SC_ERR_OVERFLOW);
		EXPECT_EQ(opa_read(BANK(OPA_SC_STATUS, contexts[i])), OPA_SC_HALTED);
		expect_violation(contexts[i] == USER ? NULL : "pio");
	}
}

static void post(u32 count, u64 buffer)
{
	struct opa_sdma_descriptor *ring = (void *)(machine.ram + DESCRIPTORS_ADDRESS);

	ring[count % DESCRIPTORS] = (struct opa_sdma_descriptor){
		htole64(buffer), htole64(FIELD_PREP(OPA_SDMA_GENERATION, count / DESCRIPTORS))
	};
	opa_write(OPA_SD_TAIL, (count + 1) % DESCRIPTORS);
	run_for(0);
}

static void opa_sdma_gathers_bytes(void)
{
	struct send_buffer *buffer = (void *)(machine.ram + SCRATCH_ADDRESS);
	u32 count = 0;

	opa_start();
	for (unsigned int sent = 1; sent <= 3 * DESCRIPTORS; sent++) {
		u32 cut;

		build(buffer, 4 * random_below(512));
		cut = 1 + random_below(len_of(buffer) - 1);
		post(count++, OPA_SDMA_FIRST | FIELD_PREP(OPA_SDMA_BYTES, cut) | SCRATCH_ADDRESS);
		post(count++, OPA_SDMA_LAST | FIELD_PREP(OPA_SDMA_BYTES, len_of(buffer) - cut) |
				      (SCRATCH_ADDRESS + cut));
		EXPECT_EQ(opa_far.received, sent);
		expect_arrived(buffer);
	}
	expect_violation(NULL);

	post(count + DESCRIPTORS, OPA_SDMA_FIRST);
	EXPECT_EQ(opa_read(OPA_SD_ERR), OPA_SD_ERR_GENERATION | OPA_SD_ERR_HALT);
	expect_violation("sdma");
}

static void opa_reports_a_driver_s_mistakes(void)
{
	opa_start();
	opa_write(OPA_STATUS, 0);
	expect_violation("register");
	opa_start();
	opa_read(OPA_PCIE_CONTROL + 8);
	expect_violation("register");
	opa_start();
	opa_write(OPA_8051_RAM_WRITE_DATA, 0);
	expect_violation("firmware");
	opa_start();
	opa_write(BANK(OPA_RC_CONTROL, 1), OPA_RC_ENABLE);
	expect_violation("context");
	machine_start("opa-direct");
	opa_command(OPA_8051_SEND_IDLE, 0);
	expect_violation("link");
	opa_start();
	expect_reset_needed();
}

static void opa_function_level_reset_drops_the_link(void)
{
	const u8 reset = PCI_EXP_DEVCTL_BCR_FLR >> 8;
	u8 capability;

	opa_start();
	for (capability = machine.pci->config[PCI_CAPABILITY_LIST];
	     machine.pci->config[capability] != PCI_CAP_ID_EXP;)
		capability = machine.pci->config[capability + PCI_CAP_LIST_NEXT];
	pci_config_write(machine.pci, capability + PCI_EXP_DEVCTL + 1, &reset, sizeof(reset));
	EXPECT(!pci_is_master(machine.pci));
	EXPECT_EQ(machine.pci->device->model->count_objects(machine.pci->device), 0);
	EXPECT_EQ(opa_far.port.state, OPA_PORT_DOWN);
}

/* Whatever leaves is from the program's own LID and job, and nothing is the driver's fault. */
static void opa_takes_any_pio_from_a_program(void)
{
	struct send_buffer buffer = {};
	u32 next = 0;

	opa_start();
	for_each_step(i, 300) {
		unsigned int before = opa_far.received;
		u32 blocks;

		build(&buffer, 4 * random_below(64));
		blocks = blocks_of(&buffer);
		random_corrupt(&buffer, OPA_BLOCK_SIZE);
		next = store(USER, next + one_in(20), &buffer, blocks);
		if (one_in(20))
			opa_write(OPA_USER_PAGES + 8 * random_below(4 * OPA_USER_PAGE_SIZE / 8),
				  random_u64());
		if (opa_far.received != before)
			EXPECT(opa_far.header.slid == OWN_LID && opa_far.header.pkey == PKEY &&
			       opa_far.header.sc != OPA_SC_MANAGEMENT);
		expect_violation(NULL);
		if (opa_far.received == before) {
			opa_start();
			next = 0;
		}
	}
}

static const struct unit_test tests[] = {
	TEST(opa_pio_takes_words_in_any_order, 3),
	TEST(opa_pio_sends_in_ring_order, 1),
	TEST(opa_stalled_link_keeps_the_credits, 1),
	TEST(opa_checks_confine_a_program, 1),
	TEST(opa_pio_misuse_halts_the_context, 1),
	TEST(opa_sdma_gathers_bytes, 2),
	TEST(opa_reports_a_driver_s_mistakes, 1),
	TEST(opa_function_level_reset_drops_the_link, 1),
	FUZZ_TEST(opa_takes_any_pio_from_a_program, 2),
	{},
};
TEST_SUITE(tests);

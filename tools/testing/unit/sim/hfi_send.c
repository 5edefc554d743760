// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The TrueScale model's send buffers, header checks and SDMA engine. */
#include "hfi_host.h"

#define MAX_DWORDS (HFI_PIO_LARGE_SIZE / 4)
#define PORT_ERRORS PORT(HFI_PORT_REG_ERR_STATUS)

static struct packet *user_packet(u32 len)
{
	return psm_packet(OUR_LID, HFI_PSM_TID_EAGER, 0, 0, 0, len);
}

static struct packet *kernel_packet(u32 len)
{
	return verbs_packet(OUR_LID, TP_SEND_ONLY, len);
}

static u64 avail_bits(unsigned int buffer)
{
	return ram64(AVAIL + buffer / HFI_AVAIL_PER_WORD * sizeof(u64)) &
	       (HFI_AVAIL_GENERATION(buffer) | HFI_AVAIL_BUSY(buffer));
}

static void hfi_pio_takes_stores_in_any_order(void)
{
	bool large = one_in(2), triggered = one_in(2);
	unsigned int buffer = large ? LARGE_BUFFER : KERNEL_BUFFER;

	driver_start();
	update(HFI_REG_SEND_CONTROL, 0, triggered ? HFI_SEND_SPECIAL_TRIGGER : 0);
	for (int use = 1; use <= 8; use++) {
		struct packet *packet = kernel_packet(random_below(large ? 4097 : 2049));
		u32 dwords[MAX_DWORDS], order[MAX_DWORDS], count = lay_out(packet, 0, dwords);
		unsigned int before = neighbour.received;

		for (u32 i = 0; i < count; i++) {
			u32 other = random_below(i + 1);

			order[i] = other == i ? i : order[other];
			order[other] = i;
		}
		for (u32 i = 0; i < count + triggered; i++) {
			run_for(1);
			EXPECT_EQ(neighbour.received, before);
			if (i < count)
				pio_store(buffer, order[i], dwords[order[i]]);
			else
				pio_store(buffer, large ? HFI_TRIGGER_LARGE : HFI_TRIGGER_SMALL,
					  htole32(HFI_TRIGGER_MAGIC));
		}
		run_for(IDLE_NS);
		EXPECT_EQ(neighbour.received, before + 1);
		expect_arrival(packet);
		EXPECT_EQ(avail_bits(buffer), use % 2 ? HFI_AVAIL_GENERATION(buffer) : 0);
		free(packet);
	}
	expect_violation(NULL);
}

static void expect_stuck_until_disarmed(void)
{
	EXPECT_EQ(get(HFI_REG_PIO_ERROR(0)), BIT_ULL(USER_BUFFER));
	EXPECT(get(HFI_REG_AVAIL(0)) & HFI_AVAIL_BUSY(USER_BUFFER));
	EXPECT(!pio_send(USER_BUFFER, user_packet(0), 0));
	disarm(USER_BUFFER);
	EXPECT_EQ(avail_bits(USER_BUFFER), HFI_AVAIL_GENERATION(USER_BUFFER));
	update(HFI_REG_SEND_CONTROL, HFI_SEND_SPECIAL_TRIGGER, 0);
	EXPECT(pio_send(USER_BUFFER, user_packet(64), 0));
	expect_violation(NULL);
}

/* The same mistake fails a process's buffer, and is a violation in the kernel's. */
static void hfi_pio_refuses_disorder(void)
{
	static const struct {
		bool triggered;
		u32 dword, value;
		u64 error;
	} mistakes[] = {
		{ false, 1, 0, HFI_ERR_ARMLAUNCH },
		{ false, 21, 0, HFI_ERR_ARMLAUNCH },
		{ false, HFI_PIO_SMALL_SIZE / 4, 0, HFI_ERR_ARMLAUNCH },
		{ false, HFI_TRIGGER_SMALL, HFI_TRIGGER_MAGIC, HFI_ERR_TRIGGER },
		{ true, HFI_TRIGGER_SMALL, HFI_TRIGGER_MAGIC, HFI_ERR_TRIGGER },
		{ true, HFI_TRIGGER_SMALL, 0, HFI_ERR_TRIGGER },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(mistakes); i++) {
		unsigned int buffer = i % 2 ? KERNEL_BUFFER : USER_BUFFER;

		driver_start();
		if (mistakes[i / 2].triggered)
			update(HFI_REG_SEND_CONTROL, 0, HFI_SEND_SPECIAL_TRIGGER);
		pio_store(buffer, 0, htole32(20));
		pio_store(buffer, 1, 0);
		pio_store(buffer, mistakes[i / 2].dword, htole32(mistakes[i / 2].value));
		EXPECT_EQ(take(HFI_REG_ERR_STATUS), mistakes[i / 2].error);
		if (buffer == USER_BUFFER)
			expect_stuck_until_disarmed();
		else
			expect_violation("pio-order");
	}
}

static void hfi_disarming_counts_only_a_used_buffer(void)
{
	driver_start();
	disarm(USER_BUFFER);
	EXPECT_EQ(get(HFI_REG_AVAIL(0)), 0);
	pio_store(USER_BUFFER, 5, 0);
	disarm(USER_BUFFER);
	EXPECT_EQ(avail_bits(USER_BUFFER), HFI_AVAIL_GENERATION(USER_BUFFER));
	EXPECT(pio_send(USER_BUFFER, user_packet(0), 0));
	EXPECT_EQ(avail_bits(USER_BUFFER), 0);
}

/* Each changes one byte of a good packet, or the PBC. */
static const struct forgery {
	u32 byte;
	u8 value;
	u64 pbc;
	u64 chip_error, port_error, symptom;
} forgeries[] = {
	{ 7, OUR_LID + 1, 0, 0, HFI_PERR_SEND_HEADER, HFI_CHECK_SLID },
	{ 11, 0x01, 0, 0, HFI_PERR_SEND_HEADER, HFI_CHECK_PKEY },
	{ 13, 0, 0, 0, HFI_PERR_SEND_HEADER, HFI_CHECK_QP | HFI_CHECK_NOT_PSM },
	{ 1, 0, 0, 0, HFI_PERR_SEND_HEADER, HFI_CHECK_RAW },
	{ 1, IB_LRH_NEXT_GRH, 0, 0, HFI_PERR_SEND_HEADER, HFI_CHECK_GRH | HFI_CHECK_SIZE },
	{ 5, 99, 0, 0, HFI_PERR_SEND_LENGTH, 0 },
	{ 0, 0xf0, 0, HFI_ERR_VL_MISMATCH, 0, 0 },
	{ 0, 0xf0, HFI_PBC_VL15, HFI_ERR_VL15_MISUSE, 0, 0 },
	{ 0, 0x70, HFI_PBC_VL, 0, HFI_PERR_SEND_BAD_VL, 0 },
};

static void hfi_process_cannot_forge_a_header(void)
{
	for (const struct forgery *f = forgeries; f < forgeries + ARRAY_SIZE(forgeries); f++) {
		struct packet *packet = user_packet(0);

		driver_start();
		packet->data[f->byte] = f->value;
		EXPECT(!pio_send(USER_BUFFER, packet, f->pbc));
		EXPECT_EQ(take(HFI_REG_ERR_STATUS), f->chip_error);
		EXPECT_EQ(take(PORT_ERRORS), f->port_error);
		EXPECT_EQ(get(PORT(HFI_PORT_REG_CHECK_SYMPTOM)), f->symptom);
		expect_stuck_until_disarmed();
	}
}

static void hfi_checks_are_only_those_asked_for(void)
{
	struct packet *packet = user_packet(0);

	driver_start();
	put(PORT(HFI_PORT_REG_PKEYS), 0x8001ULL << 48);
	packet->data[10] = 0x80;
	packet->data[11] = 0x01;
	EXPECT(pio_send(USER_BUFFER, packet, 0));
	put(HFI_REG_PIO_CHECK(0), ~BIT_ULL(USER_BUFFER));
	EXPECT(pio_send(USER_BUFFER, verbs_packet(FAR_LID, TP_SEND_ONLY, 0), 0));
}

static void hfi_data_can_block_an_inactive_link(void)
{
	struct packet *smp = verbs_packet(IB_LID_PERMISSIVE, TP_SEND_ONLY, MAD_LEN);
	const u64 control = PORT(HFI_PORT_REG_SEND_CONTROL);
	unsigned int before;

	driver_start();
	EXPECT(control_ok("blocking test 1"));
	ib_port_retrain(&neighbour.node.ports[1]);
	run_for(IDLE_NS);
	take(PORT_ERRORS);
	ib_lrh(smp)->vl_version = IB_LRH_VL;
	EXPECT(!pio_send(KERNEL_BUFFER, kernel_packet(0), 0));
	EXPECT(!pio_send(HFI_PIO_VL15(0), packet_clone(smp), HFI_PBC_VL15));
	EXPECT_EQ(take(PORT_ERRORS), 0);

	before = neighbour.received;
	update(control, 0, HFI_PSEND_BYPASS_LINK);
	update(control, HFI_PSEND_BYPASS_LINK, 0);
	run_for(IDLE_NS);
	EXPECT_EQ(neighbour.received, before);
	EXPECT(pio_send(HFI_PIO_VL15(0), smp, HFI_PBC_VL15));
	expect_violation(NULL);
	EXPECT(control_ok("blocking test 0"));
}

static void hfi_management_has_its_own_buffer(void)
{
	struct packet *smp = verbs_packet(IB_LID_PERMISSIVE, TP_SEND_ONLY, MAD_LEN);

	driver_start();
	ib_port_retrain(&neighbour.node.ports[1]);
	run_for(IDLE_NS);
	take(PORT_ERRORS);
	ib_lrh(smp)->vl_version = IB_LRH_VL;
	EXPECT(pio_send(HFI_PIO_VL15(0), smp, HFI_PBC_VL15));
	EXPECT(!pio_send(KERNEL_BUFFER, kernel_packet(0), 0));
	EXPECT_EQ(take(PORT_ERRORS), HFI_PERR_SEND_DROPPED_DATA);
	expect_violation(NULL);

	EXPECT(!pio_send(HFI_PIO_VL15(0), kernel_packet(0), 0));
	expect_violation("send-packet");
	driver_start();
	pio_store(SDMA_BUFFER, 0, 0);
	expect_violation("pio-buffer");
}

/* Nothing that a process stores to its pages is a violation, or crashes the model. */
static void hfi_process_may_store_anything(void)
{
	driver_start();
	for_each_step(i, 2000) {
		u64 noise = random_u64() >> random_below(64);

		if (one_in(8))
			disarm(USER_BUFFER);
		else if (one_in(4))
			put(HFI_USER_BASE(USER) + random_below(one_in(2) ? 32 : HFI_USER_SIZE),
			    noise);
		else if (one_in(4))
			ib_port_send(&neighbour.node.ports[1],
				     psm_packet(FAR_LID, random_below(2048), random_below(8192),
						noise, noise >> 16, 4 * random_below(64)));
		else
			pio_store(USER_BUFFER, random_below(one_in(9) ? 1024 : 3),
				  one_in(2) ? random_below(3) : noise);
		run_for(1);
	}
	expect_violation(NULL);
}

static u32 queued;

static void describe(u64 address, u32 offset, u32 dwords, u64 flags)
{
	struct hfi_sdma_desc *ring = (struct hfi_sdma_desc *)(machine.ram + RING);

	ring[queued % RING_SIZE].control = htole64(
		(FIELD_PREP(HFI_SDMA_ADDR_LOW, address) | FIELD_PREP(HFI_SDMA_DWORDS, dwords) |
		 FIELD_PREP(HFI_SDMA_GENERATION, queued / RING_SIZE) | offset) ^
		flags);
	queued++;
}

static void kick(void)
{
	put(PORT(HFI_PORT_REG_SDMA_TAIL), queued % RING_SIZE);
	run_for(IDLE_NS);
}

static void sdma_start(void)
{
	driver_start();
	queued = 0;
}

/* Queues and frees a packet in one descriptor, with the bits of @flipped made wrong. */
static void sdma_send(struct packet *packet, u64 pbc_flags, u64 flipped)
{
	u32 count = lay_out(packet, pbc_flags, (u32 *)(machine.ram + SCRATCH));

	describe(SCRATCH, 0, count, (HFI_SDMA_FIRST | HFI_SDMA_LAST) ^ flipped);
	kick();
	free(packet);
}

static void hfi_sdma_gathers_across_wraps(void)
{
	sdma_start();
	for (int i = 0; i < 20; i++) {
		struct packet *packet = kernel_packet(random_below(4097));
		u32 dwords[MAX_DWORDS], count = lay_out(packet, 0, dwords);
		u64 large = 4 * count > HFI_PIO_SMALL_SIZE ? HFI_SDMA_LARGE : 0;
		u64 head = ram64(SDMA_HEAD), ending = one_in(2) ? HFI_SDMA_WRITE_HEAD : 0;

		for (u32 done = 0, piece = 0, part; done < count; done += part, piece++) {
			u64 address = SCRATCH + 0x2000 * piece + 4 * random_below(512);

			part = piece == 4 ? count - done : 1 + random_below(count - done);
			memcpy(machine.ram + address, dwords + done, 4 * part);
			describe(address, done, part,
				 large | (done ? 0 : HFI_SDMA_FIRST) |
					 (done + part == count ? HFI_SDMA_LAST | ending : 0));
		}
		kick();
		expect_arrival(packet);
		EXPECT_EQ(get(PORT(HFI_PORT_REG_SDMA_HEAD)), queued % RING_SIZE);
		EXPECT_EQ(ram64(SDMA_HEAD), ending ? queued % RING_SIZE : head);
		EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_SDMA_IDLE(0));
		free(packet);
	}
	expect_violation(NULL);
}

/* The driver wrote its clear, and then read the head, just before the engine moved that. */
static void hfi_sdma_idle_outlasts_a_posted_clear(void)
{
	struct packet *packet = kernel_packet(0);
	u32 count;

	sdma_start();
	count = lay_out(packet, 0, (u32 *)(machine.ram + SCRATCH));
	describe(SCRATCH, 0, count, HFI_SDMA_FIRST | HFI_SDMA_LAST | HFI_SDMA_WRITE_HEAD);
	put(PORT(HFI_PORT_REG_SDMA_TAIL), queued);
	work_run(UINT16_MAX);
	EXPECT_EQ(ram64(SDMA_HEAD), queued);
	put(HFI_REG_INT_CLEAR, HFI_INT_SDMA_IDLE(0));
	run_for(IDLE_NS);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_SDMA_IDLE(0));
	free(packet);
}

static void hfi_sdma_halts_at_a_bad_descriptor(void)
{
	static const struct {
		u32 len;
		u64 flipped, error;
	} mistakes[] = {
		{ 0, HFI_SDMA_GENERATION, HFI_PERR_SDMA_GENERATION },
		{ 0, HFI_SDMA_FIRST, HFI_PERR_SDMA_FIRST },
		{ 0, BIT_ULL(32), HFI_PERR_SDMA_MISALIGNED },
		{ 0, 1, HFI_PERR_SDMA_MISSING_DWORDS },
		{ 0, BIT_ULL(16), HFI_PERR_SDMA_MISSING_DWORDS },
		{ 4096, 0, HFI_PERR_SDMA_OUT_OF_BOUNDS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		sdma_start();
		sdma_send(kernel_packet(mistakes[i].len), 0, mistakes[i].flipped);
		EXPECT_EQ(take(PORT_ERRORS), mistakes[i].error | HFI_PERR_SDMA_HALTED);
		EXPECT(get(PORT(HFI_PORT_REG_SDMA_STATUS)) & HFI_SDMA_STATUS_HALTED);
		EXPECT_EQ(neighbour.received, 0);
		expect_violation("sdma");
	}

	sdma_start();
	put(PORT(HFI_PORT_REG_SDMA_RING), RING_SIZE);
	expect_violation("sdma");
	sdma_start();
	describe(RAM_SIZE, 0, 8, HFI_SDMA_FIRST);
	kick();
	EXPECT_EQ(get(HFI_REG_HWERR_STATUS), HFI_HWERR_SDMA_READ(0));
	expect_violation("dma-unmapped");
}

static void hfi_sdma_drops_a_bad_packet_and_goes_on(void)
{
	sdma_start();
	sdma_send(kernel_packet(0), HFI_PBC_PORT, 0);
	EXPECT_EQ(take(HFI_REG_ERR_STATUS), HFI_ERR_SDMA_WRONG_PORT);
	sdma_send(kernel_packet(0), HFI_PBC_VL15, 0);
	EXPECT_EQ(take(HFI_REG_ERR_STATUS), HFI_ERR_SDMA_VL15);
	sdma_send(verbs_packet(FAR_LID, TP_SEND_ONLY, 0), 0, 0);
	EXPECT_EQ(take(PORT_ERRORS), HFI_PERR_SEND_HEADER);
	EXPECT_EQ(neighbour.received, 0);
	sdma_send(kernel_packet(0), 0, 0);
	EXPECT_EQ(neighbour.received, 1);
	expect_violation(NULL);
}

static void hfi_sdma_restarts_after_a_stall(void)
{
	const u64 control = PORT(HFI_PORT_REG_SEND_CONTROL);

	sdma_start();
	sdma_send(kernel_packet(0), 0, 0);
	EXPECT(control_ok("stall test"));
	sdma_send(kernel_packet(0), 0, 0);
	EXPECT_EQ(neighbour.received, 1);

	take(HFI_REG_INT_STATUS);
	update(control, 0, HFI_PSEND_SDMA_HALT);
	EXPECT_EQ(take(PORT_ERRORS), HFI_PERR_SDMA_HALTED);
	queued = 0;
	kick();
	update(control, 0, HFI_PSEND_SDMA_CLEANUP);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_SDMA_CLEANED(0));
	update(control, HFI_PSEND_SDMA_HALT, 0);
	sdma_send(kernel_packet(0), 0, HFI_SDMA_INTERRUPT);
	EXPECT_EQ(neighbour.received, 2);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_SDMA(0) | HFI_INT_SDMA_IDLE(0));
	expect_violation(NULL);
}

static void hfi_sdma_sends_or_halts(void)
{
	sdma_start();
	for_each_step(i, 20) {
		struct packet *packet = kernel_packet(4 * random_below(64));
		u32 count = lay_out(packet, 0, (u32 *)(machine.ram + SCRATCH));
		u32 first = 1 + random_below(count - 1), slot = queued % RING_SIZE;

		free(packet);
		describe(SCRATCH, 0, first, HFI_SDMA_FIRST);
		describe(SCRATCH + 4 * first, first, count - first, HFI_SDMA_LAST);
		if (one_in(4))
			random_corrupt((struct hfi_sdma_desc *)(machine.ram + RING) + slot,
				       2 * sizeof(struct hfi_sdma_desc));
		if (one_in(4))
			random_corrupt(machine.ram + SCRATCH, PSM_HEADER_LEN);
		kick();
		if (get(PORT(HFI_PORT_REG_SDMA_STATUS)) & HFI_SDMA_STATUS_HALTED)
			return;
		EXPECT_EQ(get(PORT(HFI_PORT_REG_SDMA_HEAD)) % RING_SIZE, queued % RING_SIZE);
	}
}

static void hfi_bandwidth_test_is_told_apart(void)
{
	for (u32 pbc = 0; pbc <= 16; pbc += 16) {
		driver_start();
		put(HFI_REG_ERR_MASK, ~HFI_ERR_ARMLAUNCH);
		pio_store(KERNEL_BUFFER, 0, pbc);
		pio_store(KERNEL_BUFFER, 1, 0);
		pio_store(KERNEL_BUFFER, 1, 0);
		EXPECT(take(HFI_REG_ERR_STATUS) & HFI_ERR_ARMLAUNCH);
		expect_violation(pbc ? "pio-order" : "pio-no-length");
	}
}

static const struct unit_test tests[] = {
	TEST(hfi_pio_takes_stores_in_any_order, 12),
	TEST(hfi_pio_refuses_disorder, 1),
	TEST(hfi_bandwidth_test_is_told_apart, 1),
	TEST(hfi_disarming_counts_only_a_used_buffer, 1),
	TEST(hfi_process_cannot_forge_a_header, 1),
	TEST(hfi_checks_are_only_those_asked_for, 1),
	TEST(hfi_data_can_block_an_inactive_link, 1),
	TEST(hfi_management_has_its_own_buffer, 1),
	FUZZ_TEST(hfi_process_may_store_anything, 5),
	TEST(hfi_sdma_gathers_across_wraps, 5),
	TEST(hfi_sdma_idle_outlasts_a_posted_clear, 1),
	TEST(hfi_sdma_halts_at_a_bad_descriptor, 1),
	TEST(hfi_sdma_drops_a_bad_packet_and_goes_on, 1),
	TEST(hfi_sdma_restarts_after_a_stall, 1),
	FUZZ_TEST(hfi_sdma_sends_or_halts, 100),
	{},
};
TEST_SUITE(tests);

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The TrueScale model's header queues, eager buffers, expected TIDs and flows. */
#include "fabric/pause.h"
#include "hfi_host.h"

#define ENTRY_SIZE (4 * HFI_HEADER_ENTRY_DWORDS)
#define HEAD(context) (HFI_USER_BASE(context) + HFI_USER_REG_HEADER_HEAD)
#define TAIL(context) (HFI_USER_BASE(context) + HFI_USER_REG_HEADER_TAIL)
#define EAGER_HEAD(context) (HFI_USER_BASE(context) + HFI_USER_REG_EAGER_HEAD)
#define TID 300
#define FLOW 17

static void arrive(struct packet *packet)
{
	ib_seal(packet);
	ib_port_send(&neighbour.node.ports[1], packet);
	run_for(IDLE_NS);
}

static struct packet *verbs(u32 len)
{
	return verbs_packet(FAR_LID, TP_SEND_ONLY, len);
}

static struct packet *eager(u32 len)
{
	return psm_packet(FAR_LID, HFI_PSM_TID_EAGER, 0, 0, 0, len);
}

/* Takes the next entry from a context, and returns its flags; or 0 if there is none. */
static u64 consume(unsigned int context)
{
	u32 head = get(HEAD(context));

	if (head == get(TAIL(context)))
		return 0;
	put(HEAD(context), (head + HFI_HEADER_ENTRY_DWORDS) % (HEADERS * HFI_HEADER_ENTRY_DWORDS));
	return ram64(HEADER_QUEUE(context) + 4 * head + ENTRY_SIZE - HFI_RHF_SIZE);
}

static u64 overflows(unsigned int context)
{
	return get(HFI_REG_COUNTER(HFI_CNT_OVERFLOW + context));
}

static void hfi_splits_headers_from_payload(void)
{
	static const struct {
		enum tp_operation operation;
		u32 header_len;
	} kinds[] = {
		{ TP_SEND_ONLY, 20 },	   { TP_SEND_ONLY_INV, 24 }, { TP_READ_ONLY, 24 },
		{ TP_WRITE_ONLY_IMM, 40 }, { TP_FETCH_ADD, 48 },     { 0, PSM_HEADER_LEN },
	};
	u32 entries[USER + 1] = {}, eagers[USER + 1] = {};

	driver_start();
	for (int i = 0; i < 100; i++) {
		u32 kind = random_below(ARRAY_SIZE(kinds)), header_len = kinds[kind].header_len;
		u32 len = one_in(3) ? 0 : 4 * (1 + random_below(1024));
		unsigned int context = header_len == PSM_HEADER_LEN ? USER : 0;
		struct packet *packet =
			context ? eager(len) : verbs_packet(FAR_LID, kinds[kind].operation, len);
		u32 n = entries[context]++, index = len ? eagers[context]++ : 0;
		u32 offset = ENTRY_SIZE - HFI_RHF_SIZE - header_len;

		arrive(packet_clone(packet));
		EXPECT_EQ(
			consume(context),
			packet->len / 4 | FIELD_PREP(HFI_RHF_OFFSET, offset / 4) |
				FIELD_PREP(HFI_RHF_TYPE, context ? HFI_RHF_EAGER : HFI_RHF_VERBS) |
				FIELD_PREP(HFI_RHF_SEQUENCE, 1 + n % HFI_RHF_LAST_SEQUENCE) |
				FIELD_PREP(HFI_RHF_EAGER_INDEX, index) |
				(len ? HFI_RHF_EAGER_USED : 0));
		EXPECT(!memcmp(machine.ram + HEADER_QUEUE(context) + n % HEADERS * ENTRY_SIZE +
				       offset,
			       packet->data, header_len));
		EXPECT(!memcmp(machine.ram + EAGER(index), packet->data + header_len, len));
		free(packet);
	}
	expect_violation(NULL);
}

static void hfi_receive_interrupt_must_be_armed(void)
{
	const u64 arm = FIELD_PREP(HFI_HEAD_INTERRUPT_AFTER, 1);

	driver_start();
	arrive(verbs(0));
	EXPECT_EQ(take(HFI_REG_INT_STATUS), 0);
	put(HEAD(0), arm);
	run_for(IDLE_NS);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_RECEIVE(0));
	arrive(verbs(0));
	EXPECT_EQ(take(HFI_REG_INT_STATUS), 0);

	put(HEAD(0), get(TAIL(0)) | arm);
	run_for(IDLE_NS);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), 0);
	arrive(verbs(0));
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_RECEIVE(0));

	arrive(psm_packet(FAR_LID, HFI_PSM_TID_EAGER, 0, HFI_PSM_URGENT, 0, 0));
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_URGENT(USER));
}

static void hfi_full_user_context_drops(void)
{
	driver_start();
	for (int i = 0; i < HEADERS; i++)
		arrive(eager(0));
	EXPECT_EQ(take(HFI_REG_ERR_STATUS), HFI_ERR_HEADERS_FULL);
	for (int i = 0; i < HEADERS - 1; i++)
		EXPECT(consume(USER));
	EXPECT(!consume(USER));

	put(EAGER_HEAD(USER), 1);
	arrive(eager(4));
	EXPECT_EQ(take(HFI_REG_ERR_STATUS), HFI_ERR_EAGER_FULL);
	EXPECT_EQ(consume(USER) & (HFI_RHF_ERRORS | HFI_RHF_EAGER_USED), HFI_RHF_ERR_TID);
	EXPECT_EQ(overflows(USER), 2);
	expect_violation(NULL);
}

static void flood(unsigned int count)
{
	for (unsigned int i = 0; i < count; i++)
		ib_port_send(&neighbour.node.ports[1], verbs(4096));
	run_for(IDLE_NS);
}

static void hfi_full_kernel_context_drops(void)
{
	const unsigned int count = 4 * HEADERS;

	driver_start();
	flood(count);
	EXPECT_EQ(overflows(0), count - (HEADERS - 1));
	EXPECT_EQ(take(HFI_REG_ERR_STATUS), HFI_ERR_HEADERS_FULL);
	for (int i = 0; i < HEADERS - 1; i++)
		EXPECT_EQ(FIELD_GET(HFI_RHF_EAGER_INDEX, consume(0)), i);
	EXPECT(!consume(0));
}

static void hfi_checks_the_pkey_of_verbs_packets(void)
{
	struct packet *packet = verbs(0);

	driver_start();
	packet->data[11] = 0x01;
	arrive(packet_clone(packet));
	EXPECT(!consume(0));
	EXPECT_EQ(get(PORT(HFI_PORT_REG_COUNTER(HFI_PCNT_RX_BAD_PKEY))), 1);
	put(PORT(HFI_PORT_REG_PKEYS), 0x7f01);
	arrive(packet);
	EXPECT(consume(0));
}

/* Returns the errors of a send with invalidate. */
static u64 invalidate(u32 len)
{
	u64 flags;

	arrive(verbs_packet(FAR_LID, TP_SEND_ONLY_INV, len));
	flags = consume(0);
	EXPECT_EQ(4 * FIELD_GET(HFI_RHF_OFFSET, flags), ENTRY_SIZE - HFI_RHF_SIZE - 20);
	return flags & HFI_RHF_ERRORS;
}

static void hfi_can_count_an_ieth_as_payload(void)
{
	driver_start();
	EXPECT(control_ok("ieth-payload test 1"));
	EXPECT_EQ(invalidate(4092), 0);
	EXPECT_EQ(invalidate(4096), HFI_RHF_ERR_TID);

	put(HFI_REG_EAGER(1),
	    FIELD_PREP(HFI_BUFFER_SIZE, HFI_BUFFER_4K + 1) | SCRATCH >> HFI_BUFFER_SHIFT);
	EXPECT(control_ok("small-buffers test 1"));
	EXPECT_EQ(invalidate(0), HFI_RHF_ERR_TID);
	EXPECT(control_ok("small-buffers test 0"));
	EXPECT_EQ(invalidate(4096), 0);
	expect_violation(NULL);
	EXPECT(control_ok("ieth-payload test 0"));
}

static void hfi_delay_makes_a_kernel_context_overflow(void)
{
	driver_start();
	put(HEAD(0), HFI_HEAD_INTERRUPT_AFTER);
	EXPECT(control_ok("delay test 100"));
	flood(HEADERS);
	EXPECT_EQ(overflows(0), 1);
	EXPECT(!(get(HFI_REG_INT_STATUS) & HFI_INT_RECEIVE(0)));
	run_for(100 * NSEC_PER_MSEC);
	EXPECT(get(HFI_REG_INT_STATUS) & HFI_INT_RECEIVE(0));
}

static void expected_start(void)
{
	driver_start();
	put(HFI_REG_TID(USER, TID),
	    FIELD_PREP(HFI_BUFFER_SIZE, HFI_BUFFER_4K) | SCRATCH >> HFI_BUFFER_SHIFT);
}

/* Returns whether the payload was placed. */
static bool expected(u32 tid, u32 offset, u32 generation, u32 sequence, u16 flags)
{
	u32 psn = FIELD_PREP(HFI_PSN_FLOW, FLOW) | FIELD_PREP(HFI_FLOW_GENERATION, generation) |
		  sequence;
	struct packet *packet = psm_packet(FAR_LID, tid, offset, flags, psn, 64);
	u8 payload[64];

	memcpy(payload, packet->data + PSM_HEADER_LEN, sizeof(payload));
	arrive(packet);
	return !memcmp(machine.ram + SCRATCH + offset, payload, sizeof(payload));
}

static void expect_header(u64 errors)
{
	u64 flags = consume(USER);

	EXPECT(flags);
	EXPECT_EQ(flags & (HFI_RHF_ERRORS | HFI_RHF_TYPE | HFI_RHF_EAGER_USED), errors);
}

static void hfi_expected_payload_stays_in_its_page(void)
{
	expected_start();
	EXPECT(expected(TID, 4096 - 64, 0, 0, 0));
	expect_header(0);
	EXPECT(!expected(TID, 4096 - 60, 0, 0, 0));
	expect_header(HFI_RHF_ERR_TID);
	EXPECT(!expected(TID + 1, 0, 0, 0, 0));
	expect_header(HFI_RHF_ERR_TID);

	/* The next context's table follows this one's. */
	put(HFI_REG_TID(USER + 1, 0), get(HFI_REG_TID(USER, TID)));
	EXPECT(!expected(HFI_TIDS, 0, 0, 0, 0));
	expect_header(HFI_RHF_ERR_TID);
	expect_violation(NULL);
}

static void hfi_flow_suppresses_headers_until_a_packet_is_lost(void)
{
	const u64 flow = HFI_USER_BASE(USER) + HFI_USER_REG_FLOW(FLOW);
	const u32 settings = HFI_FLOW_VALID | HFI_FLOW_SUPPRESS | HFI_FLOW_BAD_SEQUENCE;

	expected_start();
	put(flow, settings | FIELD_PREP(HFI_FLOW_GENERATION, 3) | HFI_FLOW_SEQUENCE);
	EXPECT(expected(TID, 0, 3, HFI_FLOW_SEQUENCE, HFI_PSM_SUPPRESS));
	EXPECT(!consume(USER));
	EXPECT(expected(TID, 0, 3, 0, 0));
	expect_header(0);

	EXPECT(!expected(TID, 0, 3, 2, HFI_PSM_SUPPRESS));
	expect_header(HFI_RHF_ERR_FLOW_SEQUENCE);
	EXPECT(!expected(TID, 0, 3, 3, 0));
	EXPECT(!consume(USER));

	put(flow, settings | FIELD_PREP(HFI_FLOW_GENERATION, 4) | 1);
	EXPECT(!expected(TID, 0, 3, 1, 0));
	EXPECT(!consume(USER));
	EXPECT(expected(TID, 0, 4, 1, 0));
	expect_header(0);
	EXPECT_EQ(get(HFI_REG_COUNTER(HFI_CNT_FLOW_DROPS)), 2);
}

static void hfi_counts_what_it_cannot_deliver(void)
{
	static const struct {
		u32 byte;
		u8 value;
		enum hfi_port_counter counter;
	} corruptions[] = {
		{ 0, 0x10, HFI_PCNT_RX_BAD_VL },       { 3, OUR_LID + 1, HFI_PCNT_RX_BAD_DLID },
		{ 9, 0x01, HFI_PCNT_RX_MALFORMED },    { 11, 0x01, HFI_PCNT_RX_BAD_PKEY },
		{ 15, 0x79, HFI_PCNT_RX_BAD_CONTEXT },
	};
	struct packet *packet;

	driver_start();
	for (size_t i = 0; i < ARRAY_SIZE(corruptions); i++) {
		packet = eager(0);
		packet->data[corruptions[i].byte] = corruptions[i].value;
		arrive(packet);
		EXPECT_EQ(get(PORT(HFI_PORT_REG_COUNTER(corruptions[i].counter))), 1);
		EXPECT(!consume(USER));
	}
	EXPECT_EQ(get(PORT(HFI_PORT_REG_COUNTER(HFI_PCNT_RX_PACKETS))), ARRAY_SIZE(corruptions));

	packet = eager(4);
	packet->data[24]++;
	arrive(packet);
	expect_header(HFI_RHF_ERR_PSM_HEADER | FIELD_PREP(HFI_RHF_TYPE, HFI_RHF_ERROR));
	expect_violation(NULL);

	put(HFI_REG_EAGER(0), 0);
	arrive(verbs(4));
	expect_violation("eager-invalid");
}

static void hfi_maps_qps_to_contexts(void)
{
	driver_start();
	put(PORT(HFI_PORT_REG_QP_MAP(0)), USER << 7 / 2 * HFI_QP_MAP_BITS);
	update(PORT(HFI_PORT_REG_RCV_CONTROL), 0, HFI_PRCV_QP_MAP);
	arrive(verbs(0));
	EXPECT(consume(USER) && !consume(0));
}

static void hfi_takes_any_packet(void)
{
	driver_start();
	for_each_step(i, 200) {
		struct ib_route route = { .slid = FAR_LID, .dlid = OUR_LID, .global = one_in(4) };
		struct packet *packet = one_in(2) ? eager(4 * random_below(1100)) : NULL;

		if (!packet) {
			packet = noisy_packet(random_below(3), 0, 0);
			ib_encapsulate(packet, &route, IB_PKEY_DEFAULT);
		}
		random_corrupt(packet->data, min(packet->len, PSM_HEADER_LEN));
		if (ib_is_complete(packet))
			ib_seal(packet);
		ib_port_inject(neighbour.node.ports[1].peer, packet);
		run_for(IDLE_NS);
		consume(one_in(2) ? USER : 0);
	}
	expect_violation(NULL);
}

static const struct unit_test tests[] = {
	TEST(hfi_splits_headers_from_payload, 3),
	TEST(hfi_receive_interrupt_must_be_armed, 1),
	TEST(hfi_full_user_context_drops, 1),
	TEST(hfi_full_kernel_context_drops, 1),
	TEST(hfi_checks_the_pkey_of_verbs_packets, 1),
	TEST(hfi_can_count_an_ieth_as_payload, 1),
	TEST(hfi_delay_makes_a_kernel_context_overflow, 1),
	TEST(hfi_expected_payload_stays_in_its_page, 1),
	TEST(hfi_flow_suppresses_headers_until_a_packet_is_lost, 1),
	TEST(hfi_counts_what_it_cannot_deliver, 1),
	TEST(hfi_maps_qps_to_contexts, 1),
	FUZZ_TEST(hfi_takes_any_packet, 5),
	{},
};
TEST_SUITE(tests);

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The Omni-Path switch, with a port of the test's on each of its first two. */
#include "fabric/opa_switch.h"
#include "opa_host.h"

#define SWITCH_LID 9
#define LARGE_LID 0x12345
#define ONE_ITEM FIELD_PREP(OPA_MODIFIER_COUNT, 1)

static struct opa_switch *sw;
static struct opa_stub stubs[2];
static struct opa_smp smp;

static void start_switch(void)
{
	if (!sw)
		sw = opa_switch_create();
	opa_agent_init(sw);
	memset(sw->linear, OPA_NO_PORT, sizeof(sw->linear));
	for (size_t i = 0; i < ARRAY_SIZE(stubs); i++) {
		opa_stub_init(&stubs[i], "stub");
		opa_switch_restart(&sw->ports[i + 1], OPA_PHYS_POLLING, 0);
		if (!stubs[i].port.peer)
			EXPECT(opa_switch_attach(sw, &stubs[i].port));
	}
	run_for(OPA_TRAINING_NS + SETTLE_NS);
}

/* For the switch itself, from the first stub. Returns where its data goes. */
static void *prepare(u8 method, u16 attribute, u32 modifier)
{
	smp = (struct opa_smp){
		.base_version = OPA_MAD_VERSION,
		.class = MAD_CLASS_DIRECTED,
		.class_version = OPA_MAD_VERSION,
		.method = method,
		.hop_pointer = 1,
		.hop_count = 1,
		.attribute = htobe16(attribute),
		.modifier = htobe32(modifier),
		.route = { .slid = OPA_SMP_PERMISSIVE, .dlid = OPA_SMP_PERMISSIVE },
	};
	return smp.directed_data;
}

static void send_smp(bool is_16b, u32 dlid, u32 len)
{
	const struct opa_route route = { is_16b, FAR_LID, dlid, UINT16_MAX };

	opa_port_send(&stubs[0].port, opa_smp_packet(&route, &smp, len));
	run_for(0);
}

static enum mad_status exchange(void)
{
	unsigned int before = stubs[0].received;

	send_smp(one_in(2), OPA_LID_PERMISSIVE, sizeof(smp));
	EXPECT_EQ(stubs[0].received, before + 1);
	memcpy(&smp, stubs[0].header.payload, stubs[0].header.payload_len / 4 * 4);
	return be16toh(smp.status) & ~MAD_RETURNING;
}

static enum mad_status set_state(u8 number, enum opa_port_state state)
{
	struct opa_port_info *info = prepare(MAD_SET, SMP_PORT_INFO, ONE_ITEM | number);

	info->states = htobe32(state);
	return exchange();
}

static void route(u32 lid, u8 number)
{
	u8 *block = prepare(MAD_GET, SMP_LINEAR_FORWARDING, ONE_ITEM | lid / 64);
	struct opa_switch_info *info;

	EXPECT_EQ(exchange(), MAD_OK);
	prepare(MAD_SET, SMP_LINEAR_FORWARDING, ONE_ITEM | lid / 64);
	memcpy(block, stubs[0].header.payload + offsetof(struct opa_smp, directed_data), 64);
	block[lid % 64] = number;
	EXPECT_EQ(exchange(), MAD_OK);

	info = prepare(MAD_SET, SMP_SWITCH_INFO, 0);
	info->linear_top = htobe32(LARGE_LID);
	EXPECT_EQ(exchange(), MAD_OK);
}

static void opa_switch_forwards_only_what_is_routed(void)
{
	start_switch();
	send_smp(true, LARGE_LID, 64);
	EXPECT_EQ(stubs[1].received, 0);
	route(LARGE_LID, 2);
	send_smp(true, LARGE_LID, 64);
	EXPECT_EQ(stubs[1].received, 1);
	EXPECT_EQ(stubs[1].header.dlid, LARGE_LID);
}

static void send_data(void)
{
	u8 bytes[64];
	struct packet *packet =
		opa_packet_create(0, bytes, opa_build(bytes, FAR_LID, OWN_LID, 9, 0));

	opa_seal(packet);
	opa_port_send(&stubs[0].port, packet);
	run_for(0);
}

static void opa_switch_passes_data_between_active_members(void)
{
	struct opa_port_info *info;
	__be16 *pkeys;

	start_switch();
	route(OWN_LID, 2);
	for (u8 number = 1; number <= ARRAY_SIZE(stubs); number++) {
		stubs[number - 1].port.state = OPA_PORT_ACTIVE;
		EXPECT_EQ(set_state(number, OPA_PORT_ARMED), MAD_OK);
		EXPECT_EQ(set_state(number, OPA_PORT_ACTIVE), MAD_BAD_VALUE);
		send_data();
		opa_port_send_idle(&stubs[number - 1].port, 0x103);
		EXPECT_EQ(set_state(number, OPA_PORT_ACTIVE), MAD_OK);
	}
	EXPECT_EQ(stubs[1].received, 0);
	send_data();
	EXPECT_EQ(stubs[1].received, 1);

	info = prepare(MAD_SET, SMP_PORT_INFO, ONE_ITEM | 2);
	info->enforcement = OPA_INFO_ENFORCE_OUT;
	EXPECT_EQ(exchange(), MAD_OK);
	for (int member = 0; member <= 1; member++) {
		pkeys = prepare(MAD_SET, SMP_PKEY_TABLE, ONE_ITEM | 2 << 16);
		pkeys[3] = htobe16(member ? PKEY : PKEY + 1);
		EXPECT_EQ(exchange(), MAD_OK);
		send_data();
		EXPECT_EQ(stubs[1].received, 1 + member);
	}
}

static void opa_switch_repeats_a_trap_until_it_is_repressed(void)
{
	struct opa_port_info *info;

	start_switch();
	route(FAR_LID, 1);
	info = prepare(MAD_SET, SMP_PORT_INFO, ONE_ITEM);
	info->lid = htobe32(SWITCH_LID);
	info->sm_lid = htobe32(FAR_LID);
	EXPECT_EQ(exchange(), MAD_OK);

	stubs[0].received = 0;
	EXPECT(control_ok("link opa-switch 2 down"));
	run_for(NSEC_PER_SEC + SETTLE_NS);
	EXPECT_EQ(stubs[0].received, 2);
	memcpy(&smp, stubs[0].header.payload, stubs[0].header.payload_len);
	EXPECT_EQ(smp.method, MAD_TRAP);
	smp.method = MAD_TRAP_REPRESS;
	send_smp(false, SWITCH_LID, 128);
	run_for(3 * NSEC_PER_SEC);
	EXPECT_EQ(stubs[0].received, 2);
	EXPECT(control_ok("link opa-switch 2 up"));
}

static void opa_switch_takes_any_smp(void)
{
	static const u16 attributes[] = {
		SMP_NODE_INFO,	   SMP_SWITCH_INFO,	   SMP_PORT_INFO,
		SMP_PKEY_TABLE,	   SMP_VL_ARBITRATION,	   SMP_LINEAR_FORWARDING,
		OPA_SMP_AGGREGATE, OPA_SMP_SC_TO_SC,	   OPA_SMP_PORT_STATE_INFO,
		OPA_SMP_SL_TO_SC,  OPA_SMP_BUFFER_CONTROL, SMP_MULTICAST_FORWARDING,
	};

	start_switch();
	for_each_step(i, 2000) {
		u32 modifier = FIELD_PREP(OPA_MODIFIER_COUNT, random_below(4)) | random_below(4) |
			       (one_in(2) ? BIT(random_below(32)) : 0);
		struct opa_segment *segment =
			prepare(one_in(2) ? MAD_GET : MAD_SET,
				attributes[random_below(ARRAY_SIZE(attributes))], modifier);

		random_fill(segment, 64);
		if (be16toh(smp.attribute) == OPA_SMP_AGGREGATE) {
			smp.modifier = htobe32(random_below(4));
			segment->attribute =
				htobe16(attributes[random_below(ARRAY_SIZE(attributes))]);
			segment->modifier = htobe32(modifier);
		}
		random_corrupt(&smp, offsetof(struct opa_smp, route.return_path));
		send_smp(one_in(2), OPA_LID_PERMISSIVE, 8 * random_below(OPA_MAD_LEN / 8 + 1));
		if (stubs[0].port.state == OPA_PORT_DOWN)
			start_switch();
	}

	prepare(MAD_GET, SMP_NODE_INFO, 0);
	EXPECT_EQ(exchange(), MAD_OK);
	EXPECT_EQ(((struct opa_node_info *)smp.directed_data)->num_ports, OPA_SWITCH_PORTS);
}

static const struct unit_test tests[] = {
	TEST(opa_switch_forwards_only_what_is_routed, 2),
	TEST(opa_switch_passes_data_between_active_members, 1),
	TEST(opa_switch_repeats_a_trap_until_it_is_repressed, 1),
	FUZZ_TEST(opa_switch_takes_any_smp, 3),
	{},
};
TEST_SUITE(tests);

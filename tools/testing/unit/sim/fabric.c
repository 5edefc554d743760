// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checksums, the switch as a subnet manager sees it, and the Ethernet bridge. */
#include "device.h"
#include "fabric/agent.h"
#include "fabric/bridge.h"
#include "fabric/wire_faults.h"
#include "fabric/ib_switch.h"
#include "machine.h"

#define NUM_HOSTS 3
#define SWITCH_LID 9
#define IDLE_NS (10 * NSEC_PER_MSEC)

/* An adapter that keeps the last packet that it got. Host N has LID N + 1, on switch port N + 1. */
struct host {
	struct ib_node node;
	struct packet *last;
	unsigned int received;
};

static struct host hosts[NUM_HOSTS];
static struct ib_node *sw;

static struct ib_port *port_of(int host)
{
	return &hosts[host].node.ports[1];
}

static void host_receive(struct ib_port *port, struct packet *packet)
{
	struct host *host = container_of(port->node, struct host, node);

	free(host->last);
	host->last = packet;
	host->received++;
}

static void host_state_changed(struct ib_port *port, enum ib_port_state old)
{
}

static struct mad last_mad(int host)
{
	struct ib_parsed parsed;
	struct mad mad;

	EXPECT(hosts[host].last && ib_parse(hosts[host].last, &parsed));
	EXPECT_EQ(parsed.header.len, MAD_LEN);
	memcpy(&mad, parsed.header.payload, MAD_LEN);
	return mad;
}

/* Sends from host 0. Returns whether anything came back, and if so leaves it in @mad. */
static bool exchange(struct mad *mad, u16 dlid)
{
	struct ib_route route = { .dlid = dlid, .slid = 1 };
	unsigned int before = hosts[0].received;

	ib_port_send(port_of(0), agent_packet(mad, &route, 1, IB_PKEY_DEFAULT));
	run_for(IDLE_NS);
	if (hosts[0].received != before)
		*mad = last_mad(0);
	return hosts[0].received != before;
}

/* A request that takes one directed hop, to the switch. */
static struct mad smp(enum mad_method method, enum mad_attribute attribute, u32 modifier)
{
	return (struct mad){
		.base_version = MAD_VERSION,
		.class = MAD_CLASS_DIRECTED,
		.class_version = MAD_VERSION,
		.method = method,
		.hop_pointer = 1,
		.hop_count = 1,
		.attribute = htobe16(attribute),
		.modifier = htobe32(modifier),
		.directed_slid = htobe16(IB_LID_PERMISSIVE),
		.directed_dlid = htobe16(IB_LID_PERMISSIVE),
		.initial_path = { 0, 1 },
	};
}

static enum mad_status set(enum mad_attribute attribute, u32 modifier, const void *data, size_t len)
{
	struct mad mad = smp(MAD_SET, attribute, modifier);

	memcpy(mad.data, data, len);
	EXPECT(exchange(&mad, IB_LID_PERMISSIVE));
	EXPECT(be16toh(mad.status) & MAD_RETURNING);
	return be16toh(mad.status) & ~MAD_RETURNING;
}

static enum mad_status set_state(int port, enum ib_port_state state)
{
	struct smp_port_info info = { .speed_supported_state = state };

	return set(SMP_PORT_INFO, port, &info, sizeof(info));
}

static const struct ib_node_ops host_ops = { host_receive, host_state_changed, NULL, NULL };

static void cable_hosts(void)
{
	sw = ib_switch_create(0, NUM_HOSTS);
	for (int i = 0; i < NUM_HOSTS; i++) {
		hosts[i].node = (struct ib_node){ &host_ops, IB_NODE_ADAPTER, .num_ports = 1 };
		ib_node_init(&hosts[i].node, &sw->ports[1].limits);
		ib_port_connect(port_of(i), &sw->ports[i + 1]);
		ib_port_set_power(port_of(i), true);
	}
	run_for(IDLE_NS);
}

static void route_subnet(void)
{
	struct smp_port_info management = { .lid = htobe16(SWITCH_LID), .sm_lid = htobe16(1) };
	struct smp_switch_info info = { .linear_top = htobe16(SWITCH_LID) };
	const u8 ports[] = { 0xff, 1, 2, 3 };

	cable_hosts();
	EXPECT_EQ(set(SMP_PORT_INFO, 0, &management, sizeof(management)), MAD_OK);
	EXPECT_EQ(set(SMP_SWITCH_INFO, 0, &info, sizeof(info)), MAD_OK);
	EXPECT_EQ(set(SMP_LINEAR_FORWARDING, 0, ports, sizeof(ports)), MAD_OK);
	for (int i = 0; i < NUM_HOSTS; i++) {
		EXPECT_EQ(set_state(i + 1, IB_PORT_ACTIVE), MAD_BAD_VALUE);
		EXPECT_EQ(set_state(i + 1, IB_PORT_ARMED), MAD_OK);
		EXPECT_EQ(set_state(i + 1, IB_PORT_ACTIVE), MAD_OK);
		port_of(i)->info.lid = htobe16(i + 1);
		ib_port_set_state(port_of(i), IB_PORT_ACTIVE);
	}
	for (int i = 0; i < NUM_HOSTS; i++)
		hosts[i].received = 0;
}

static struct packet *datagram(u16 dlid, bool global, u32 len)
{
	struct tp_header header = { TP_UD, TP_SEND_ONLY, .dest_qpn = 77, .len = len };
	struct ib_route route = { .dlid = dlid, .slid = 1, .global = global };
	struct packet *packet = tp_build(&header);

	random_fill(header.payload, len);
	ib_encapsulate(packet, &route, IB_PKEY_DEFAULT);
	return packet;
}

static void send_data(u16 dlid)
{
	ib_port_send(port_of(0), datagram(dlid, false, 100));
	run_for(0);
}

/* The local packet that the InfiniBand specification works through, with its two CRCs. */
static void crcs_match_the_specification(void)
{
	static const u8 example[] = {
		0x70, 0x12, 0x37, 0x5c, 0x00, 0x0e, 0x17, 0xd2, 0x0a, 0x20, 0x24, 0x87, 0x00, 0x87,
		0xb1, 0xb3, 0x00, 0x0d, 0xec, 0x2a, 0x01, 0x71, 0x0a, 0x1c, 0x01, 0x5d, 0x40, 0x02,
		0x38, 0xf2, 0x7a, 0x05, 0x00, 0x00, 0x00, 0x0e, 0xbb, 0x88, 0x4d, 0x85, 0xfd, 0x5c,
		0xfb, 0xa4, 0x72, 0x8b, 0xc0, 0x69, 0x0e, 0xd4, 0x00, 0x00, 0x96, 0x25, 0xb7, 0x5a,
	};
	struct packet *packet = packet_alloc(sizeof(example));
	struct ib_parsed parsed;

	memcpy(packet->data, example, sizeof(example));
	EXPECT(ib_parse(packet, &parsed));
	EXPECT_EQ(parsed.header.operation, TP_WRITE_ONLY);
	EXPECT_EQ(parsed.header.len, 14);
	EXPECT_EQ(parsed.header.dma_len, 14);
	EXPECT_EQ(ib_vcrc(example, sizeof(example)), htobe16(0x45fa));
	free(packet);
}

static void icrc_covers_all_but_the_variant_bits(void)
{
	bool global = one_in(2);
	struct packet *packet = datagram(2, global, random_below(40));
	u32 bth = sizeof(struct ib_lrh) + (global ? sizeof(struct ib_grh) : 0);
	u8 variant[128] = { IB_LRH_VL };
	struct ib_parsed parsed;

	/* With a GRH, the LRH's version, next header and length are checked in other ways. */
	if (global)
		memcpy(variant, "\xf0\xfc\xff\xff\xf8\x00\xff\xff\x0f\xff\xff\xff\0\0\0\xff", 16);
	variant[bth + TP_BTH_VARIANT_BYTE] = 0xff;

	for (u32 bit = 0; bit < 8 * packet->len; bit++) {
		packet->data[bit / 8] ^= BIT(bit % 8);
		EXPECT_EQ(ib_parse(packet, &parsed), !!(variant[bit / 8] & BIT(bit % 8)));
		packet->data[bit / 8] ^= BIT(bit % 8);
	}
	while (packet->len--)
		EXPECT(!ib_parse(packet, &parsed));
	free(packet);
}

static void directed_routes_cross_the_switch(void)
{
	struct ib_route back = { .dlid = IB_LID_PERMISSIVE, .slid = IB_LID_PERMISSIVE };
	struct mad mad = smp(MAD_GET, SMP_NODE_INFO, 0);

	cable_hosts();
	mad.hop_count = 2;
	mad.initial_path[2] = 3;
	EXPECT(!exchange(&mad, IB_LID_PERMISSIVE));
	EXPECT_EQ(hosts[1].received, 0);

	mad = last_mad(2);
	EXPECT_EQ(mad.hop_pointer, 2);
	EXPECT_EQ(mad.return_path[1], 1);
	mad.status = htobe16(MAD_RETURNING);
	ib_port_send(port_of(2), agent_packet(&mad, &back, 0, IB_PKEY_DEFAULT));
	run_for(0);
	EXPECT_EQ(last_mad(0).hop_pointer, 1);
}

static void unicast_follows_the_table_and_is_counted(void)
{
	struct mad mad = smp(MAD_GET, PMA_PORT_COUNTERS, 0);
	struct pma_port_counters *counters = (struct pma_port_counters *)mad.data;

	route_subnet();
	send_data(2);
	send_data(3);
	send_data(3);
	send_data(SWITCH_LID + 1);
	EXPECT_EQ(hosts[0].received, 0);
	EXPECT_EQ(hosts[1].received, 1);
	EXPECT_EQ(hosts[2].received, 2);
	EXPECT_EQ(sw->ports[1].counters[IB_RELAY_ERRORS], 1);

	mad.class = MAD_CLASS_PERFORMANCE;
	counters->port = 3;
	EXPECT(exchange(&mad, SWITCH_LID));
	EXPECT_EQ(be32toh(counters->transmit_packets), 2);
	EXPECT_EQ(be32toh(counters->transmit_dwords), 2 * hosts[2].last->len / 4);

	mad.method = MAD_SET;
	counters->select = htobe16(BIT(IB_TRANSMIT_PACKETS));
	EXPECT(exchange(&mad, SWITCH_LID));
	EXPECT(!counters->transmit_packets && counters->transmit_dwords);
}

static void multicast_reaches_each_member_once(void)
{
	__be16 masks[] = { 0, htobe16(BIT(1) | BIT(3)) };

	route_subnet();
	EXPECT_EQ(set(SMP_MULTICAST_FORWARDING, 0, masks, sizeof(masks)), MAD_OK);
	hosts[0].received = 0;
	send_data(IB_LID_MULTICAST + 1);
	EXPECT_EQ(hosts[0].received, 1);
	EXPECT_EQ(hosts[1].received, 0);
	EXPECT_EQ(hosts[2].received, 1);
}

static void pulled_cable_traps_until_repressed(void)
{
	struct mad trap;

	route_subnet();
	ib_port_set_cable(port_of(1), false);
	send_data(2);
	EXPECT_EQ(hosts[1].received, 0);
	run_for(NSEC_PER_SEC);
	EXPECT_EQ(hosts[0].received, 2);

	trap = last_mad(0);
	EXPECT_EQ(be16toh(((struct smp_notice *)trap.data)->trap), TRAP_LINK_STATE);
	trap.method = MAD_TRAP_REPRESS;
	EXPECT(!exchange(&trap, SWITCH_LID));
	run_for(10 * NSEC_PER_SEC);
	EXPECT_EQ(hosts[0].received, 2);

	ib_port_set_cable(port_of(1), true);
	run_for(IDLE_NS);
	EXPECT_EQ(port_of(1)->state, IB_PORT_INIT);
}

static void mkey_protects_until_its_lease_ends(void)
{
	struct smp_port_info info = { .mkey = 5, .mkey_lease = htobe16(3), .protection_lmc = 0x80 };
	struct mad mad = smp(MAD_GET, SMP_PORT_INFO, 0), keyed = mad;

	cable_hosts();
	EXPECT_EQ(set(SMP_PORT_INFO, 0, &info, sizeof(info)), MAD_OK);
	keyed.mkey = info.mkey;
	EXPECT(exchange(&keyed, IB_LID_PERMISSIVE));
	EXPECT(!exchange(&mad, IB_LID_PERMISSIVE));

	run_for(3 * NSEC_PER_SEC);
	EXPECT(exchange(&mad, IB_LID_PERMISSIVE));
	EXPECT_EQ(be16toh(((struct smp_port_info *)mad.data)->mkey_violations), 1);
}

static void loss_spares_management(void)
{
	route_subnet();
	wire_fault_set(WIRE_LOSS, 0.25);
	for (int i = 0; i < 1000; i++) {
		struct mad mad = smp(MAD_GET, SMP_NODE_INFO, 0);

		send_data(2);
		EXPECT(exchange(&mad, IB_LID_PERMISSIVE));
	}
	EXPECT(hosts[1].received > 700 && hosts[1].received < 800);
}

/* Gets change nothing, so the subnet must still work. Sets need only leave the agent standing. */
static struct mad random_mad(u8 method)
{
	struct mad mad =
		smp(method, random_below(SMP_LED_INFO + 1), random_u64() >> random_below(64));

	random_fill(mad.data, SMP_DATA_LEN);
	random_fill(mad.initial_path, SMP_MAX_HOPS);
	mad.class = one_in(4) ? MAD_CLASS_PERFORMANCE : MAD_CLASS_DIRECTED;
	return mad;
}

static void switch_survives_random_mads(void)
{
	route_subnet();
	for_each_step(i, 10000) {
		struct mad mad = random_mad(MAD_GET);

		mad.hop_count = random_u64() >> random_below(64);
		mad.hop_pointer = mad.hop_count + random_below(4) - 2;
		mad.status = one_in(2) ? htobe16(MAD_RETURNING) : 0;
		exchange(&mad, IB_LID_PERMISSIVE);
		hosts[2].received = 0;
		send_data(3);
		EXPECT_EQ(hosts[2].received, 1);
	}
}

static void switch_answers_random_settings(void)
{
	struct mad_origin origin = { .trusted = true };

	route_subnet();
	origin.port = &sw->ports[1];
	for_each_step(i, 10000) {
		struct mad mad = random_mad(MAD_SET);

		EXPECT_EQ(agent_process(&mad, &origin), MAD_REPLY);
	}
}

#define RING 5

/* Host N is on port 1 of switch N. Cables from each switch to the next take the following ports. */
static void build_ring(void)
{
	static const struct ib_port_limits limits = {
		.widths = IB_WIDTH_1X | IB_WIDTH_4X,
		.speeds = IB_SPEED_SDR | IB_SPEED_DDR,
	};
	static struct device devices[NUM_HOSTS];
	static const char *const names[NUM_HOSTS] = { "a", "b", "c" };

	for (int i = 0; i < NUM_HOSTS; i++) {
		device_init(&devices[i], &(struct device){ .name = names[i] });
		hosts[i].node = (struct ib_node){ &host_ops, IB_NODE_ADAPTER, .num_ports = 1 };
		ib_node_init(&hosts[i].node, &limits);
		ib_port_set_power(port_of(i), true);
		ib_fabric_add(&hosts[i].node);
	}
	for (int i = 0; i < RING; i++)
		ib_fabric_add_cable(i, (i + 1) % RING);
	ib_fabric_build();
	run_for(IDLE_NS);
}

static bool control_and_wait(const char *command)
{
	bool ok = control_ok("%s", command);

	run_for(IDLE_NS);
	return ok;
}

/* The GUID of the switch that host 0 reaches by the ports in @path, or 0. */
static u64 switch_at(const char *path)
{
	struct mad mad = smp(MAD_GET, SMP_NODE_INFO, 0);

	for (mad.hop_count = 0; *path; path++)
		mad.initial_path[++mad.hop_count] = *path - '0';
	if (!exchange(&mad, IB_LID_PERMISSIVE))
		return 0;
	return be64toh(((struct smp_node_info *)mad.data)->node_guid);
}

static void directed_routes_go_round_a_loop(void)
{
	build_ring();
	EXPECT_EQ(switch_at("12"), IB_SWITCH_GUID(1));
	EXPECT_EQ(switch_at("13"), IB_SWITCH_GUID(RING - 1));
	EXPECT_EQ(switch_at("123322"), IB_SWITCH_GUID(0));
	EXPECT(port_of(2)->peer == &ib_fabric_find("switch2")->ports[1]);

	EXPECT(control_and_wait("link switch1 3 down"));
	EXPECT_EQ(switch_at("123"), 0);
	EXPECT_EQ(switch_at("1311"), IB_SWITCH_GUID(2));
	EXPECT(control_and_wait("link switch1 3 up"));
	EXPECT_EQ(switch_at("123"), IB_SWITCH_GUID(2));
}

static void expect_rate(const struct ib_port *port, u8 width, u8 speed)
{
	EXPECT_EQ(port->state, IB_PORT_INIT);
	EXPECT_EQ(port->info.width_active, width);
	EXPECT_EQ(FIELD_GET(HIGH_NIBBLE, port->info.speed_active_enabled), speed);
}

static void cables_degrade_and_move(void)
{
	build_ring();
	EXPECT(control_and_wait("degrade a 1 1x"));
	expect_rate(port_of(0)->peer, IB_WIDTH_1X, IB_SPEED_DDR);
	EXPECT(control_and_wait("degrade switch0 1 SDR"));
	expect_rate(port_of(0), IB_WIDTH_1X, IB_SPEED_SDR);
	EXPECT(control_and_wait("degrade a 1 none"));
	expect_rate(port_of(0), IB_WIDTH_4X, IB_SPEED_SDR);

	EXPECT(control_and_wait("move a 1 switch3 8"));
	expect_rate(port_of(0), IB_WIDTH_4X, IB_SPEED_DDR);
	EXPECT_EQ(switch_at("1"), IB_SWITCH_GUID(3));
	EXPECT_EQ(ib_fabric_find("switch0")->ports[1].state, IB_PORT_DOWN);
	EXPECT(control_and_wait("move a 1 switch0 1"));
	EXPECT_EQ(switch_at("1"), IB_SWITCH_GUID(0));
}

static void wrong_fabric_commands_change_nothing(void)
{
	static const char *const commands[] = {
		"link switch5 1 down",
		"link switch0 0 down",
		"link switch0 9 down",
		"degrade a 1",
		"degrade a 1 1x 2x",
		"degrade a 2 1x",
		"move a 1 switch1 1",
		"move a 1 switch1",
		"move switch0 1 switch1 8",
		"move switch1 8 switch1 8",
		"replies a",
		"replies a 1 lost=101",
		"replies a 1 lost=100 l=1",
		"replies a 1 lost",
		"replies d 1 lost=100",
	};

	build_ring();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT(!control_and_wait(commands[i]));
		expect_rate(port_of(0), IB_WIDTH_4X, IB_SPEED_DDR);
		EXPECT_EQ(switch_at("1"), IB_SWITCH_GUID(0));
	}
}

static void replies_are_lost_late_duplicated_and_malformed(void)
{
	const struct mad request = smp(MAD_GET, SMP_NODE_INFO, 0);
	struct mad sound = request, mad;

	build_ring();
	EXPECT(exchange(&sound, IB_LID_PERMISSIVE));

	EXPECT(control_and_wait("replies a 1 malformed=100"));
	for (int i = 0; i < 200; i++) {
		mad = request;
		EXPECT(exchange(&mad, IB_LID_PERMISSIVE));
		EXPECT(memcmp(&mad, &sound, MAD_LEN) && mad.method & MAD_METHOD_RESPONSE);
	}

	hosts[0].received = 0;
	EXPECT(control_and_wait("replies a 1 late=100 duplicated=100 delay=500"));
	EXPECT_EQ(switch_at("12"), 0);
	run_for(480 * NSEC_PER_MSEC);
	EXPECT_EQ(hosts[0].received, 0);
	run_for(20 * NSEC_PER_MSEC);
	EXPECT_EQ(hosts[0].received, 2);

	/* Requests pass, and so do the replies to other ports. */
	EXPECT(control_and_wait("replies b 1 lost=100") && control_and_wait("replies a 1 lost=25"));
	EXPECT(!switch_at("121") && hosts[1].received);
	hosts[0].received = 0;
	for (int i = 0; i < 1000; i++)
		switch_at("12");
	EXPECT(hosts[0].received > 700 && hosts[0].received < 800);

	EXPECT(control_and_wait("replies a 1"));
	for (int i = 0; i < 100; i++)
		EXPECT_EQ(switch_at("1"), IB_SWITCH_GUID(0));
}

static struct bridge_port stations[3];
static unsigned int received; /* a bit for each station */

static void station_output(struct bridge_port *port, const u8 *frame, u32 len)
{
	received |= BIT(port - stations);
}

static unsigned int receivers_of(u8 from, u8 to)
{
	const u8 frame[60] = { [5] = to + 1, [11] = from + 1 };

	received = 0;
	bridge_input(&stations[from], frame, sizeof(frame));
	return received;
}

static void bridge_floods_until_it_learns(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(stations); i++) {
		stations[i].output = station_output;
		bridge_join("test", &stations[i]);
	}
	EXPECT_EQ(receivers_of(0, 1), BIT(1) | BIT(2));
	EXPECT_EQ(receivers_of(1, 0), BIT(0));
	EXPECT_EQ(receivers_of(0, 1), BIT(1));
	EXPECT_EQ(receivers_of(0, 0), 0);
}

static const struct unit_test tests[] = {
	TEST(crcs_match_the_specification, 1),
	TEST(icrc_covers_all_but_the_variant_bits, 20),
	TEST(directed_routes_cross_the_switch, 1),
	TEST(unicast_follows_the_table_and_is_counted, 1),
	TEST(multicast_reaches_each_member_once, 1),
	TEST(pulled_cable_traps_until_repressed, 1),
	TEST(mkey_protects_until_its_lease_ends, 1),
	TEST(loss_spares_management, 1),
	TEST(switch_survives_random_mads, 1),
	TEST(switch_answers_random_settings, 1),
	TEST(directed_routes_go_round_a_loop, 1),
	TEST(cables_degrade_and_move, 1),
	TEST(wrong_fabric_commands_change_nothing, 1),
	TEST(replies_are_lost_late_duplicated_and_malformed, 1),
	TEST(bridge_floods_until_it_learns, 1),
	{},
};
TEST_SUITE(tests);

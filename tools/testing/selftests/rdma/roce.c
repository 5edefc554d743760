// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each kind of address gives the packets other headers, of another length. */
#include <netinet/ip.h>

#include "gid.h"
#include "message.h"
#include "runner.h"

static const char *const kind_names[] = {
	[GID_LINK_LOCAL] = "link-local IPv6 address",
	[GID_IPV6_ON_VLAN] = "IPv6 address on a VLAN",
	[GID_IPV4_ON_VLAN] = "IPv4 address on a VLAN",
	[GID_IPV6] = "IPv6 address",
	[GID_IPV4] = "IPv4 address",
};

static void use_kind(struct rig *rig, enum gid_kind kind)
{
	int index = gid_find(rig, kind);

	if (!rig_is_roce(rig))
		skip("the port is not RoCE");
	if (index == NO_GID)
		skip("the port has no RoCE v2 GID for any %s", kind_names[kind]);
	rig_use_gid(rig, index);
}

/* Full packets are those that a longer header could push past the link's MTU. */
static void carries_data(struct rig *rig)
{
	struct pair pair;

	use_kind(rig, rig->argument);
	pair = pair_open(rig, NULL);
	transfer(messages_create(pair, 3, pair_clamp(pair, 2 * rig_mtu(rig) + 1)), 3);
	pair_exercise(pair_reversed(pair));
}

/* Every amount of padding, since the header's length counts it. */
static void header_describes_the_packet(struct rig *rig)
{
	struct pair pair;

	use_kind(rig, rig->argument);
	pair = pair_create(rig, NULL);
	pair.from->attr.ah_attr.grh.traffic_class = IPTOS_DSCP_AF31;
	pair_connect(pair);

	for (uint32_t length = 0; length <= 4; length++) {
		struct message msg;
		struct route route;

		doing("%u bytes", length);
		message_init_at(&msg, pair, rig->opcode, 0, 0, length);
		transfer(&msg, 1);
		route = route_read(rig, pair.to->buffer->mem, &msg.received);
		check(!memcmp(&route.source, &rig->gid, sizeof(rig->gid)));
		check(!memcmp(&route.destination, &rig->gid, sizeof(rig->gid)));
		check_eq(IPTOS_DSCP(route.traffic_class), IPTOS_DSCP_AF31);
		check(route.hop_limit);
	}
}

static void answer_finds_the_way_back(struct rig *rig)
{
	struct ibv_ah_attr back;
	struct message msg;
	struct pair pair;

	use_kind(rig, rig->argument);
	pair = pair_open(rig, NULL);
	message_init_at(&msg, pair, rig->opcode, 0, 0, 100);
	transfer(&msg, 1);

	check_ok(ibv_init_ah_from_wc(rig->context, rig->port_num, &msg.received,
				     (struct ibv_grh *)pair.to->buffer->mem, &back));
	check(!memcmp(&back.grh.dgid, &rig->gid, sizeof(rig->gid)));
	pair.to->ah = ah_create(rig->pd, &back);
	pair_exercise(pair_reversed(pair));
}

static void query_returns_the_path(struct rig *rig)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	use_kind(rig, rig->argument);
	check_ok(ibv_query_qp(pair_open(rig, NULL).from->qp, &attr, IBV_QP_AV, &init));
	check_eq(attr.ah_attr.grh.sgid_index, rig->gid_index);
	check(!memcmp(&attr.ah_attr.grh.dgid, &rig->gid, sizeof(rig->gid)));
}

/* What a QP keeps of its last path must not outlive a reset. */
static void qp_changes_its_address(struct rig *rig)
{
	static const enum gid_kind kinds[] = { GID_IPV6_ON_VLAN, GID_IPV4, GID_IPV6, GID_IPV4 };
	struct pair pair = pair_create(rig, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		doing("to the %s", kind_names[kinds[i]]);
		use_kind(rig, kinds[i]);
		pair_restart(pair);
		pair_exercise(pair);
	}
}

static void address_without_a_global_route(struct rig *rig)
{
	struct ibv_ah_attr attr = { .port_num = rig->port_num, .dlid = 1 };

	if (!rig_is_roce(rig))
		skip("the port is not RoCE");
	check(!ibv_create_ah(rig->pd, &attr));
}

static const struct test_argument addresses[] = {
	{ "ipv4", GID_IPV4 },
	{ "ipv6", GID_IPV6 },
	{ "link_local", GID_LINK_LOCAL },
	{ "ipv4_vlan", GID_IPV4_ON_VLAN },
	{ "ipv6_vlan", GID_IPV6_ON_VLAN },
	{},
};

static const struct test_case cases[] = {
	CASE_WITH(carries_data, addresses, RC_SEND | RC_READ | UD_SEND),
	CASE_WITH(header_describes_the_packet, addresses, UD_SEND | UD_SEND_IMM),
	CASE_WITH(answer_finds_the_way_back, addresses, UD_SEND),
	CASE_WITH(query_returns_the_path, addresses, 0),
	CASE_FOR(qp_changes_its_address, RC_SEND | UD_SEND),
	CASE(address_without_a_global_route),
	{},
};

const struct test_program program = {
	.purpose = "RoCE v2 over each kind of address that the port has: IPv4, IPv6 and VLANs.",
	.cases = cases,
};

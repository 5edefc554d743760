// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The SM's role, and a manager that is just enough for the adapters on one switch. */
#include <linux/bitfield.h>

#include "test.h"

#define ST_HIGH_NIBBLE		GENMASK(7, 4)
#define ST_LOW_NIBBLE		GENMASK(3, 0)
#define ST_SUBNET_PREFIX	0xfe80000000000000ULL
#define ST_NO_PORT		0xff
#define ST_TRAP_LINK_STATE	128
#define ST_SM_PRIORITY		11
#define ST_SM_MASTER		3

/* A switch sends a trap this often, a second apart, unless it is repressed. */
#define ST_TRAP_TRIES		6

/* The adapter on switch port N gets the LID N above the switch's. */
#define ST_SWITCH_LID		16
#define ST_MAX_PORTS		(IB_SMP_DATA_SIZE - ST_SWITCH_LID - 1)

struct st_switch_info {
	__be16 capacities[3];
	__be16 linear_top;
};

struct st_sm_info {
	__be64 guid;
	__be64 key;
	__be32 activity;
	u8 priority_state;
} __packed;

struct st_manager {
	struct st_client *client;
	u16 lid;
	unsigned int sm_infos;
	unsigned int link_traps;
	u8 data[IB_SMP_DATA_SIZE];	/* of the last reply, and for the next Set */
};

static void st_serve_request(struct st_manager *sm, struct weft_smi_block *block)
{
	const struct ib_mad_notice_attr *notice = weft_smi_data(block);
	struct st_sm_info *info = weft_smi_data(block);
	u16 status = 0;

	kt_check(!block->context);
	if (block->smp->method == IB_MGMT_METHOD_TRAP) {
		sm->link_traps += be16_to_cpu(notice->trap_num) == ST_TRAP_LINK_STATE &&
				  block->slid == ST_SWITCH_LID;
	} else if (block->smp->attr_id == IB_SMP_ATTR_SM_INFO) {
		*info = (struct st_sm_info){
			.guid = cpu_to_be64(sm->client->port.guid),
			.activity = cpu_to_be32(++sm->sm_infos),
			.priority_state = FIELD_PREP(ST_HIGH_NIBBLE, ST_SM_PRIORITY) | ST_SM_MASTER,
		};
	} else {
		status = IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
	}
	weft_smi_prepare_reply(block, status);
	kt_check_eq(weft_smi_post(sm->client->smi, block, NULL, NULL), 0);
}

/* Answers the requests that have come. Returns whether a reply has, whose data it keeps. */
static bool st_serve(struct st_manager *sm)
{
	struct weft_smi_block *block, *next;
	bool replied = false;

	for (block = st_take(sm->client); block; block = next) {
		next = block->next;
		block->next = NULL;
		if (block->context != sm) {
			st_serve_request(sm, block);
			continue;
		}
		kt_check_eq(be16_to_cpu(block->smp->status & ~IB_SMP_DIRECTION), 0);
		memcpy(sm->data, weft_smi_data(block), sizeof(sm->data));
		st_put(sm->client, block);
		replied = true;
	}
	return replied;
}

/* Asks the switch, or what is @beyond that port of it. */
static void *st_exchange(struct st_manager *sm, u8 method, u8 beyond, __be16 attribute,
			 u32 modifier)
{
	struct weft_smi_block *block = st_get(sm->client, 1);
	const u8 path[] = { st_port, beyond };

	kt_check_eq(weft_smi_prepare_directed(block, &sm->client->port, path, beyond ? 2 : 1), 0);
	block->smp->method = method;
	block->smp->attr_id = attribute;
	block->smp->attr_mod = cpu_to_be32(modifier);
	block->context = sm;
	/* A second try of a change of state would be refused. */
	block->timeout_ms = ST_FOREVER_MS;
	if (method == IB_MGMT_METHOD_SET)
		memcpy(weft_smi_data(block), sm->data, sizeof(sm->data));
	st_post(sm->client, block);
	st_await(st_serve(sm));
	return sm->data;
}

/*
 * @lid is 0 for a switch's outer ports. The MTU and lanes stay as they are, or the next manager
 * would take the link down to change them back.
 */
static void st_set_port(struct st_manager *sm, u8 beyond, u8 number, u16 lid,
			enum ib_port_state state)
{
	struct ib_port_info *info =
		st_exchange(sm, IB_MGMT_METHOD_GET, beyond, IB_SMP_ATTR_PORT_INFO, number);

	if (lid) {
		info->gid_prefix = cpu_to_be64(ST_SUBNET_PREFIX);
		info->lid = cpu_to_be16(lid);
		info->sm_lid = cpu_to_be16(sm->lid);
	}
	info->linkspeed_portstate = state;
	info->portphysstate_linkdown = 0;
	st_exchange(sm, IB_MGMT_METHOD_SET, beyond, IB_SMP_ATTR_PORT_INFO, number);
	kt_check(!state || FIELD_GET(ST_LOW_NIBBLE, info->linkspeed_portstate) == state);
}

static bool st_leads_to_an_adapter(struct st_manager *sm, u8 number)
{
	struct ib_port_info *link =
		st_exchange(sm, IB_MGMT_METHOD_GET, 0, IB_SMP_ATTR_PORT_INFO, number);
	struct ib_node_info *node;

	if (FIELD_GET(ST_LOW_NIBBLE, link->linkspeed_portstate) != IB_PORT_INIT)
		return false;
	node = st_exchange(sm, IB_MGMT_METHOD_GET, number, IB_SMP_ATTR_NODE_INFO, 0);
	return node->node_type == RDMA_NODE_IB_CA;
}

static void st_route(struct st_manager *sm, u8 num_ports)
{
	struct st_switch_info *info;

	st_set_port(sm, 0, 0, ST_SWITCH_LID, IB_PORT_NOP);
	info = st_exchange(sm, IB_MGMT_METHOD_GET, 0, IB_SMP_ATTR_SWITCH_INFO, 0);
	info->linear_top = cpu_to_be16(ST_SWITCH_LID + num_ports);
	st_exchange(sm, IB_MGMT_METHOD_SET, 0, IB_SMP_ATTR_SWITCH_INFO, 0);

	memset(sm->data, ST_NO_PORT, sizeof(sm->data));
	for (u8 number = 0; number <= num_ports; number++)
		sm->data[ST_SWITCH_LID + number] = number;
	st_exchange(sm, IB_MGMT_METHOD_SET, 0, IB_SMP_ATTR_LINEAR_FORWARD_TABLE, 0);
}

/* Returns how many adapters' ports it has made active. */
static unsigned int st_sweep(struct st_manager *sm)
{
	struct ib_node_info *node =
		st_exchange(sm, IB_MGMT_METHOD_GET, 0, IB_SMP_ATTR_NODE_INFO, 0);
	u8 num_ports = min_t(u8, node->num_ports, ST_MAX_PORTS);
	unsigned int active = 0;

	kt_check_eq(node->node_type, RDMA_NODE_IB_SWITCH);
	sm->lid = ST_SWITCH_LID + node->local_port_num;
	st_route(sm, num_ports);

	for (u8 number = 1; number <= num_ports; number++) {
		if (!st_leads_to_an_adapter(sm, number))
			continue;
		for (int state = IB_PORT_ARMED; state <= IB_PORT_ACTIVE; state++) {
			st_set_port(sm, number, 0, ST_SWITCH_LID + number, state);
			st_set_port(sm, 0, number, 0, state);
		}
		active++;
	}
	return active;
}

/* The script runs sminfo and traffic, and then pulls another cable of the switch. */
static void manages_a_subnet(void)
{
	struct st_manager sm = { .client = st_open(32, ST_CALLBACK) };
	const u32 changes = WEFT_SMI_PORT_LID | WEFT_SMI_PORT_ACTIVE;
	struct st_client *client = sm.client;

	kt_check_eq(weft_smi_claim_sm(client->smi, client->port.adapter, st_port), 0);
	kt_check_eq(st_sweep(&sm), 2);
	st_await((st_recorded(client)->port_changes & changes) == changes);

	kt_log("# waiting for a trap");
	st_await(!st_serve(&sm) && sm.link_traps);
	kt_check(sm.sm_infos);

	for (int i = 0; i < 10 * ST_TRAP_TRIES; i++) {
		msleep(100);
		st_serve(&sm);
	}
	kt_check(sm.link_traps < ST_TRAP_TRIES);
	kt_check_eq(weft_smi_release_sm(client->smi, client->port.adapter, st_port), 0);
	st_await(!st_serve(&sm) && st_stats(client).free == client->blocks);
}

static bool st_advertises_sm(struct st_client *client)
{
	struct weft_smi_block *block = st_get(client, 1);
	bool is_sm;

	st_prepare_get(block, &client->port, 0, IB_SMP_ATTR_PORT_INFO);
	block = st_call(client, block);
	is_sm = st_read_link(block).is_sm;
	st_put(client, block);
	return is_sm;
}

/* The subnet has no manager, which would come asking. */
static void one_client_has_the_role(void)
{
	struct st_client *first = st_open(2, ST_CALLBACK), *second = st_open(2, ST_CALLBACK);
	u64 adapter = first->port.adapter;
	struct weft_smi_block *block;

	kt_check_eq(weft_smi_claim_sm(first->smi, adapter, 0), -ENODEV);
	kt_check(!st_advertises_sm(first));
	kt_check_eq(weft_smi_claim_sm(first->smi, adapter, st_port), 0);
	kt_check_eq(weft_smi_claim_sm(first->smi, adapter, st_port), -EALREADY);
	kt_check_eq(weft_smi_claim_sm(second->smi, adapter, st_port), -EBUSY);
	kt_check_eq(weft_smi_release_sm(second->smi, adapter, st_port), -EPERM);
	kt_check(st_advertises_sm(first));

	/* The core ends a route of no hops at once, and hands the request over. */
	block = st_get(second, 1);
	st_prepare_get(block, &second->port, 0, IB_SMP_ATTR_SM_INFO);
	block->context = second;
	kt_check_eq(st_send(second, block), -ENOMSG);
	st_await(block = st_take(first));
	kt_check(block->smp->attr_id == IB_SMP_ATTR_SM_INFO && !block->context);
	weft_smi_prepare_reply(block, 0);
	kt_check_eq(st_send(first, block), 0);
	kt_check_eq(st_stats(second).free, 2);

	kt_check_eq(weft_smi_release_sm(first->smi, adapter, st_port), 0);
	kt_check(!st_advertises_sm(first));
	kt_check_eq(weft_smi_claim_sm(second->smi, adapter, st_port), 0);
	st_close(second);
	kt_check(!st_advertises_sm(first));
}

/* A program has the role on this port. */
static void role_is_not_taken_from_a_program(void)
{
	struct st_client *client = st_open(2, ST_CALLBACK), *witness = st_open(2, ST_CALLBACK);

	kt_check_eq(weft_smi_claim_sm(client->smi, client->port.adapter, st_port), -EBUSY);
	st_close(client);
	kt_check(st_advertises_sm(witness));
}

const struct st_case st_manager_cases[] = {
	ST_NAMED_CASE(one_client_has_the_role),
	ST_NAMED_CASE(role_is_not_taken_from_a_program),
	ST_NAMED_CASE(manages_a_subnet),
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Two Omni-Path adapters of this host, cabled to each other. The first case is their manager, and
 * the others need the ports as it leaves them.
 */
#include <linux/random.h>
#include <rdma/opa_port_info.h>

#include "test.h"

/* Both are beyond InfiniBand's range, and one is beyond its 16 bits. */
#define ST_NEAR_LID		0x123456
#define ST_FAR_LID		0xc001

#define ST_SUBNET_PREFIX	0xfe80000000000000ULL
#define ST_CONFIG_STARTS	BIT(9)
#define ST_NEIGHBOUR_ARMED	BIT(4)
#define ST_VL0_MTU_8K		0x60
#define ST_VL_CREDITS		272
#define ST_VL15			15
#define ST_DATA_PKEY		0x8001
#define ST_LIMITED_PKEY_INDEX	1
#define ST_POOL			4

#define ST_LID_HEADER		offsetof(struct opa_smp, route.lid.data)
#define ST_DR_HEADER		offsetof(struct opa_smp, route.dr.data)

struct st_buffer_control {
	__be16 reserved;
	__be16 shared;
	struct {
		__be16 dedicated;
		__be16 shared;
	} vl[OPA_MAX_VLS];
};

/* It has the manager's role, for which alone an agent passes requests on. */
static struct st_client *st_open_far(void)
{
	struct st_client *far = st_open(ST_POOL, ST_CALLBACK);

	kt_require(*st_peer, "it needs peer=");
	kt_check(st_find_port(far, st_peer, 1, &far->port) && far->port.opa);
	kt_check_ok(weft_smi_claim_sm(far->smi, far->port.adapter, 1));
	return far;
}

/* By directed route: for the port itself, or with one hop for the other. */
static void st_exchange(struct st_client *client, unsigned int hops, u8 method, __be16 attribute,
			void *data, size_t size)
{
	struct weft_smi_block *block = st_get(client, 1);
	u32 modifier = ST_OPA_ONE_BLOCK;

	st_prepare_get(block, &client->port, hops, attribute);
	if (attribute == OPA_ATTRIB_ID_PORT_INFO)
		modifier |= ST_CONFIG_STARTS;
	block->smp->method = method;
	block->smp->attr_mod = cpu_to_be32(modifier);
	block->timeout_ms = ST_FOREVER_MS;
	if (method == IB_MGMT_METHOD_SET)
		memcpy(weft_smi_data(block), data, size);
	block = st_call(client, block);
	memcpy(data, weft_smi_data(block), size);
	st_put(client, block);
}

static struct opa_port_info *st_get_port(struct st_client *client, unsigned int hops)
{
	static struct opa_port_info info;

	st_exchange(client, hops, IB_MGMT_METHOD_GET, OPA_ATTRIB_ID_PORT_INFO, &info, sizeof(info));
	return &info;
}

static void st_set_port(struct st_client *client, unsigned int hops, u32 lid,
			enum ib_port_state state)
{
	struct opa_port_info *info = st_get_port(client, hops);

	info->lid = cpu_to_be32(lid);
	info->sm_lid = cpu_to_be32(ST_NEAR_LID);
	info->subnet_prefix = cpu_to_be64(ST_SUBNET_PREFIX);
	info->port_states.portphysstate_portstate = state;
	/* Only a lane that has credits may have an MTU. */
	memset(&info->neigh_mtu, 0, sizeof(info->neigh_mtu));
	info->neigh_mtu.pvlx_to_mtu[0] = ST_VL0_MTU_8K;
	st_exchange(client, hops, IB_MGMT_METHOD_SET, OPA_ATTRIB_ID_PORT_INFO, info, sizeof(*info));

	kt_check_eq(be32_to_cpu(info->lid), lid);
	if (state)
		kt_check_eq(info->port_states.portphysstate_portstate & OPA_PI_MASK_PORT_STATE,
			    state);
}

static void st_set_tables(struct st_client *client, unsigned int hops)
{
	__be16 pkeys[OPA_PARTITION_TABLE_BLK_SIZE] = {
		cpu_to_be16(ST_DATA_PKEY),
		cpu_to_be16(IB_DEFAULT_PKEY_PARTIAL),
		cpu_to_be16(IB_DEFAULT_PKEY_FULL),
		/* A port starts with the others, so it is this one that causes an event. */
		cpu_to_be16(ST_DATA_PKEY + 1),
	};
	struct st_buffer_control credits = {
		.vl[0].dedicated = cpu_to_be16(ST_VL_CREDITS),
		.vl[ST_VL15].dedicated = cpu_to_be16(ST_VL_CREDITS),
	};

	st_exchange(client, hops, IB_MGMT_METHOD_SET, OPA_ATTRIB_ID_PARTITION_TABLE, pkeys,
		    sizeof(pkeys));
	st_exchange(client, hops, IB_MGMT_METHOD_SET, OPA_ATTRIB_ID_BUFFER_CONTROL_TABLE, &credits,
		    sizeof(credits));
}

static void opa_manager_brings_ports_up(void)
{
	const u32 changes = WEFT_SMI_PORT_LID | WEFT_SMI_PORT_PKEY | WEFT_SMI_PORT_SM |
			    WEFT_SMI_PORT_ACTIVE;
	static const u32 lids[] = { ST_NEAR_LID, ST_FAR_LID };
	struct st_client *client = st_open(2, ST_CALLBACK);
	struct weft_smi_port far;

	kt_require(*st_peer, "it needs peer=");
	for (int hops = 0; hops < ARRAY_SIZE(lids); hops++) {
		st_set_port(client, hops, lids[hops], IB_PORT_NOP);
		st_set_tables(client, hops);
		st_set_port(client, hops, lids[hops], IB_PORT_ARMED);
	}
	for (int hops = 0; hops < ARRAY_SIZE(lids); hops++) {
		st_await(st_get_port(client, hops)->port_states.ledenable_offlinereason &
			 ST_NEIGHBOUR_ARMED);
		st_set_port(client, hops, lids[hops], IB_PORT_ACTIVE);
	}

	st_await((st_recorded(client)->port_changes & changes) == changes);
	kt_check_ok(weft_smi_update(client->smi));
	kt_check(st_find_port(client, st_peer, 1, &far));
	kt_check(far.attr.state == IB_PORT_ACTIVE && far.attr.lid == ST_FAR_LID);
	kt_check_eq(far.attr.sm_lid, ST_NEAR_LID);
}

/* A request for the far client: by that LID, or by directed route if it is 0. */
static struct weft_smi_block *st_new_request(struct st_client *near, u32 dlid)
{
	struct weft_smi_block *block = st_get(near, 1);

	if (dlid)
		weft_smi_prepare_routed(block, &near->port, dlid);
	else
		st_prepare_get(block, &near->port, 1, 0);
	block->smp->attr_id = OPA_ATTRIB_ID_SM_INFO;
	block->timeout_ms = ST_FOREVER_MS;
	return block;
}

static struct weft_smi_block *st_next(struct st_client *client)
{
	struct weft_smi_block *block;

	st_await(block = st_take(client));
	kt_check(!block->next);
	return block;
}

/* Sends @length bytes of a packet that is random to its end, and returns what arrives. */
static struct weft_smi_block *st_transfer(struct st_client *from, struct st_client *to,
					  struct weft_smi_block *block, u32 length)
{
	size_t header = opa_get_smp_header_size(block->opa_smp);
	static u8 data[OPA_SMP_LID_DATA_SIZE];

	get_random_bytes(data, sizeof(data));
	memcpy(weft_smi_data(block), data, sizeof(struct opa_smp) - header);
	block->length = length;
	st_post(from, block);

	block = st_next(to);
	if (!length)
		length = sizeof(struct opa_smp);
	kt_check_eq(block->received, ALIGN(length, 8));
	kt_check(!memcmp(weft_smi_data(block), data, length - header));
	kt_check(!memchr_inv((u8 *)block->smp + length, 0, sizeof(struct opa_smp) - length));
	return block;
}

static void st_round_trip(struct st_client *near, struct st_client *far, u32 dlid, u32 there,
			  u32 back)
{
	struct weft_smi_block *block = st_transfer(near, far, st_new_request(near, dlid), there);

	kt_check_eq(block->slid, dlid ? ST_NEAR_LID : WEFT_SMI_LID_PERMISSIVE);
	kt_check_eq(block->pkey_index, far->port.pkey_index);
	weft_smi_prepare_reply(block, 0);
	block = st_transfer(far, near, block, back);
	kt_check_eq(block->slid, dlid ? dlid : WEFT_SMI_LID_PERMISSIVE);
	st_put(near, block);
	st_await(!st_stats(near).posted && !st_stats(far).posted);
	kt_check(!st_recorded(near)->send_errors && !st_recorded(far)->send_errors);
}

static void opa_packets_vary_in_length(void)
{
	static const u32 lengths[] = { 0, ST_DR_HEADER, 256, 1001, 2047, 2048 };
	struct st_client *near = st_open(ST_POOL, ST_CALLBACK), *far = st_open_far();
	struct weft_smi_block *block;

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		u32 back = lengths[(i + 1) % ARRAY_SIZE(lengths)];

		st_round_trip(near, far, 0, lengths[i], back);
		st_round_trip(near, far, ST_FAR_LID, lengths[i], back);
	}
	st_round_trip(near, far, ST_FAR_LID, ST_LID_HEADER, ST_LID_HEADER);

	block = st_new_request(near, ST_FAR_LID);
	block->length = ST_LID_HEADER - 1;
	kt_check_eq(st_send(near, block), -EMSGSIZE);
	block = st_new_request(near, 0);
	block->length = ST_DR_HEADER - 1;
	kt_check_eq(st_send(near, block), -EMSGSIZE);
}

static void opa_addresses_have_24_bits(void)
{
	/* The low 16 bits of two are no LID and the permissive LID. The last is as it was. */
	static const u32 lids[] = { 1, 0xbfff, 0xc000, 0x10000, 0x1ffff, 0xefffff, ST_FAR_LID };
	struct st_client *near = st_open(ST_POOL, ST_CALLBACK), *far = st_open_far();

	for (int i = 0; i < ARRAY_SIZE(lids); i++) {
		struct weft_smi_block *block;

		st_set_port(near, 1, lids[i], IB_PORT_NOP);
		st_round_trip(near, far, lids[i], 0, 0);

		block = st_new_request(near, lids[i]);
		st_set_attribute(block, OPA_ATTRIB_ID_PORT_INFO);
		block = st_call(near, block);
		kt_check(block->slid == lids[i] && st_read_link(block).lid == lids[i]);
		kt_check(block->grh);
		st_put(near, block);
	}
}

static void st_post_trap(struct st_client *near, u32 timeout_ms)
{
	struct weft_smi_block *block = st_new_request(near, ST_FAR_LID);

	block->smp->method = IB_MGMT_METHOD_TRAP;
	block->smp->attr_id = IB_SMP_ATTR_NOTICE;
	block->pkey_index = ST_LIMITED_PKEY_INDEX;
	block->timeout_ms = timeout_ms;
	st_post(near, block);
}

static void opa_manager_answers_requests(void)
{
	struct st_client *near = st_open(ST_POOL, ST_CALLBACK), *far = st_open_far();
	struct weft_smi_block *block;

	st_post_trap(near, ST_FOREVER_MS);
	block = st_next(far);
	kt_check(block->slid == ST_NEAR_LID && block->pkey_index == ST_LIMITED_PKEY_INDEX);
	weft_smi_prepare_reply(block, 0);
	kt_check_ok(st_send(far, block));
	block = st_next(near);
	kt_check_eq(block->smp->method, IB_MGMT_METHOD_TRAP_REPRESS);
	st_put(near, block);

	/* A flood costs only what the pool holds. */
	for (int i = 0; i < ST_POOL + 3; i++) {
		st_await(!st_stats(near).posted);
		st_post_trap(near, 0);
	}
	st_await(st_stats(far).dropped == 3 && st_recorded(far)->received == 1 + ST_POOL);
	st_put(far, st_take(far));
}

const struct st_case st_opa_cases[] = {
	ST_NAMED_CASE(opa_manager_brings_ports_up),
	ST_NAMED_CASE(opa_packets_vary_in_length),
	ST_NAMED_CASE(opa_addresses_have_24_bits),
	ST_NAMED_CASE(opa_manager_answers_requests),
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each call of the interface, on a real port that has a link. */
#include "test.h"

/* More than some kernels let one agent have awaiting replies. */
#define ST_LONG_LIST	300UL

#define ST_OPA_NODE_INFO_LENGTH \
	ALIGN(offsetof(struct opa_smp, route.dr.data) + sizeof(struct opa_node_info), 8)

static struct weft_smi_block *st_new_get(struct st_client *client, unsigned int hops,
					 __be16 attribute)
{
	struct weft_smi_block *block = st_get(client, 1);

	st_prepare_get(block, &client->port, hops, attribute);
	return block;
}

static struct weft_smi_block *st_new_dead_end_get(struct st_client *client, u32 timeout_ms)
{
	struct weft_smi_block *block = st_new_get(client, 2, IB_SMP_ATTR_NODE_INFO);

	block->timeout_ms = timeout_ms;
	block->retries = 0;
	return block;
}

static void open_checks_the_pool_size(void)
{
	struct weft_smi_config config = {};

	kt_check_eq(PTR_ERR(weft_smi_open(&config)), -EINVAL);
	config.blocks = WEFT_SMI_MAX_BLOCKS + 1;
	kt_check_eq(PTR_ERR(weft_smi_open(&config)), -EINVAL);
	kt_check_eq(st_stats(st_open(WEFT_SMI_MAX_BLOCKS, ST_POLLING)).free, WEFT_SMI_MAX_BLOCKS);
}

static int st_hook_result;

static void st_post_again(struct st_client *client, const struct weft_smi_block *list)
{
	unsigned int count = 1;
	struct weft_smi_block *block = weft_smi_get(client->smi, &count);

	st_hook_result = weft_smi_post(client->smi, block, NULL, NULL);
	weft_smi_put(client->smi, block);
}

static void close_ends_what_is_in_flight(void)
{
	struct st_client *client = st_open(8, ST_CALLBACK);

	client->hook = st_post_again;
	st_get(client, 3);
	st_post(client, st_new_dead_end_get(client, ST_FOREVER_MS));
	st_post(client, st_new_dead_end_get(client, ST_FOREVER_MS));

	kt_check_eq(st_close(client), 3);
	kt_check_eq(st_recorded(client)->completions, 2);
	kt_check_eq(st_recorded(client)->statuses[0], -ECANCELED);
	kt_check_eq(st_recorded(client)->adapter_changes, 0);
	kt_check_eq(st_hook_result, -ESHUTDOWN);
}

static void snapshot_agrees_with_the_agent(void)
{
	struct st_client *client = st_open(4, ST_CALLBACK);
	const struct weft_smi_port *port = &client->port;
	struct weft_smi_adapter adapter = {};
	const struct weft_smi_info *info;
	struct weft_smi_block *reply;
	struct st_node node;
	struct st_link link;

	info = weft_smi_info(client->smi);
	for (u32 i = 0; i < info->num_adapters; i++)
		if (info->adapters[i].id == port->adapter)
			adapter = info->adapters[i];
	weft_smi_info_put(info);

	reply = st_call(client, st_new_get(client, 0, IB_SMP_ATTR_NODE_INFO));
	node = st_read_node(reply);
	kt_check_eq(adapter.guid, node.node_guid);
	kt_check_eq(adapter.num_ports, node.num_ports);
	kt_check(adapter.capabilities & IB_DEVICE_SYS_IMAGE_GUID);
	kt_check_eq(port->guid, node.port_guid);
	kt_check_eq(port->attr.pkey_tbl_len, node.num_pkeys);
	st_put(client, reply);

	reply = st_call(client, st_new_get(client, 0, IB_SMP_ATTR_PORT_INFO));
	link = st_read_link(reply);
	kt_check(!port->status);
	kt_check_eq(port->number, link.number);
	kt_check_eq(port->attr.state, link.state);
	kt_check_eq(port->attr.lid, link.lid);
	if (!port->opa)
		kt_check_eq(port->attr.gid_tbl_len,
			    ((struct ib_port_info *)weft_smi_data(reply))->guid_cap);
	st_put(client, reply);
}

static void pool_gives_what_it_has(void)
{
	struct st_client *client = st_open(5, ST_CALLBACK);
	struct weft_smi_block *first = st_get(client, 3), *rest;
	unsigned int count = 3;

	rest = weft_smi_get(client->smi, &count);
	kt_check_eq(count, 2);
	kt_check(rest->next && !rest->next->next);
	kt_check(!weft_smi_get(client->smi, &count));
	kt_check_eq(count, 0);
	kt_check_eq(st_stats(client).owned, 5);

	rest->next->dlid = 7;
	memset(rest->next->opa_smp, 0xff, sizeof(struct opa_smp));
	st_put(client, rest);
	rest = st_get(client, 2);
	for (struct weft_smi_block *block = rest; block; block = block->next) {
		kt_check(!block->dlid && !memchr_inv(block->opa_smp, 0, sizeof(struct opa_smp)));
		kt_check_eq(block->timeout_ms, WEFT_SMI_TIMEOUT_MS);
	}
	st_put(client, rest);
	st_put(client, first);
	st_put(client, NULL);
}

static void st_check_refused(struct st_client *client, struct weft_smi_block *list)
{
	struct weft_smi_stats before = st_stats(client);

	kt_check_eq(weft_smi_put(client->smi, list), -EPERM);
	kt_check_eq(weft_smi_post(client->smi, list, NULL, NULL), -EPERM);
	kt_check_eq(st_stats(client).owned, before.owned);
	kt_check_eq(st_stats(client).free, before.free);
}

static void st_put_posted_list(struct st_client *client, const struct weft_smi_block *list)
{
	st_hook_result = weft_smi_put(client->smi, (struct weft_smi_block *)list);
}

static void misuse_is_refused(void)
{
	struct st_client *client = st_open(4, ST_CALLBACK), *other = st_open(1, ST_CALLBACK);
	struct weft_smi_block *owned = st_get(client, 1), *foreign = st_get(other, 1);
	struct weft_smi_block *returned = st_get(client, 1), *posted;

	st_put(client, returned);
	posted = st_new_dead_end_get(client, ST_FOREVER_MS);
	st_post(client, posted);

	st_check_refused(client, returned);
	st_check_refused(client, posted);
	st_check_refused(client, foreign);
	st_check_refused(client, (void *)owned + sizeof(long));
	owned->next = returned;
	st_check_refused(client, owned);
	owned->next = owned;
	st_check_refused(client, owned);
	kt_check_eq(weft_smi_post(client->smi, NULL, NULL, NULL), -EINVAL);

	owned->next = NULL;
	st_put(client, owned);
	st_put(other, foreign);
	client->hook = st_put_posted_list;
	kt_check_eq(st_close(client), 0);
	kt_check_eq(st_hook_result, -EPERM);
}

static void list_completes_once_after_its_replies(void)
{
	struct st_client *client = st_open(2 * ST_LONG_LIST, ST_CALLBACK);
	struct weft_smi_block *list = st_get(client, ST_LONG_LIST), *block;
	DECLARE_BITMAP(answered, ST_LONG_LIST) = {};
	const struct st_record *seen;
	unsigned long i = 0;

	/* Every tenth is for the port itself, whose agent the core calls directly. */
	for (block = list; block; block = block->next, i++) {
		st_prepare_get(block, &client->port, i % 10 != 0, IB_SMP_ATTR_NODE_INFO);
		block->context = (void *)i;
	}
	st_send(client, list);

	seen = st_recorded(client);
	kt_check_eq(seen->length, ST_LONG_LIST);
	kt_check_eq(seen->received_before, ST_LONG_LIST);
	kt_check_eq(seen->send_errors, 0);
	for (i = 0; i < ST_LONG_LIST; i++)
		kt_check(!seen->statuses[i] && seen->contexts[i] == (void *)i);

	list = st_take(client);
	for (block = list; block; block = block->next) {
		struct st_node node = st_read_node(block);

		i = (unsigned long)block->context;
		kt_check(i < ST_LONG_LIST && !__test_and_set_bit(i, answered));
		kt_check_eq(node.port_guid == client->port.guid, i % 10 == 0);
		kt_check_eq(block->received, client->port.opa ? ST_OPA_NODE_INFO_LENGTH :
								sizeof(struct ib_smp));
		kt_check(block->adapter == client->port.adapter && block->port == st_port);
		kt_check(block->slid == WEFT_SMI_LID_PERMISSIVE && !block->grh);
	}
	st_put(client, list);
}

static void replies_wait_to_be_polled(void)
{
	struct st_client *client = st_open(8, ST_POLLING), *bystander = st_open(8, ST_POLLING);
	struct weft_smi_block *list;
	unsigned int count;

	kt_check(!weft_smi_receive(client->smi, &count) && !count);
	kt_check_eq(st_send(client, st_new_get(client, 1, IB_SMP_ATTR_NODE_INFO)), 0);
	kt_check_eq(st_send(client, st_new_get(client, 1, IB_SMP_ATTR_NODE_DESC)), 0);
	kt_check_eq(st_stats(client).waiting, 2);
	kt_check_eq(st_stats(bystander).waiting, 0);

	list = weft_smi_receive(client->smi, &count);
	kt_check_eq(count, 2);
	kt_check(list->smp->attr_id == IB_SMP_ATTR_NODE_INFO);
	kt_check(list->next->smp->attr_id == IB_SMP_ATTR_NODE_DESC && !list->next->next);
	st_put(client, list);
}

static void empty_pool_fails_the_request(void)
{
	struct st_client *client = st_open(1, ST_CALLBACK);

	kt_check_eq(st_send(client, st_new_get(client, 1, IB_SMP_ATTR_NODE_INFO)), -ENOBUFS);
	kt_check_eq(st_stats(client).dropped, 1);
	kt_check_eq(st_recorded(client)->received, 0);
}

static void hint_keeps_blocks_for_replies(void)
{
	struct st_client *client = st_open(4, ST_CALLBACK);
	const struct weft_smi_port *port = &client->port;
	struct weft_smi_block *list;
	unsigned int count = 4;

	kt_check_eq(weft_smi_expect(client->smi, port->adapter, 0, 1), -ENODEV);
	kt_check_eq(weft_smi_expect(client->smi, port->adapter, port->number, UINT_MAX), 4);
	kt_check_eq(weft_smi_expect(client->smi, port->adapter, port->number, 2), 2);

	list = weft_smi_get(client->smi, &count);
	kt_check_eq(count, 2);
	st_prepare_get(list, port, 1, IB_SMP_ATTR_NODE_INFO);
	st_prepare_get(list->next, port, 1, IB_SMP_ATTR_NODE_DESC);
	st_send(client, list);
	kt_check_eq(st_recorded(client)->received, 2);
	kt_check_eq(st_stats(client).reserved, 0);
	st_put(client, st_take(client));
}

static void st_check_fails(struct st_client *client, struct weft_smi_block *block, int status)
{
	unsigned int before = st_recorded(client)->send_errors;
	const struct st_record *seen;

	block->context = &before;
	kt_check_eq(st_send(client, block), status);
	seen = st_recorded(client);
	kt_check_eq(seen->send_errors, before + 1);
	kt_check_eq(seen->error_status, status);
	kt_check(seen->error_context == &before && seen->error_post_context == &client->record);
}

static void bad_blocks_get_send_errors(void)
{
	static const u32 opa_lids[] = { 0, 0xf00000, 0x1000001, 0xf0000000 };
	static const u32 ib_lids[] = { 0, 0xc000, 0x10001, U32_MAX };
	struct st_client *client = st_open(4, ST_CALLBACK);
	bool opa = client->port.opa;
	u8 path[WEFT_SMI_MAX_HOPS + 1] = { st_port + 1 };
	struct weft_smi_block *block;

	for (int i = 0; i < ARRAY_SIZE(ib_lids); i++) {
		block = st_get(client, 1);
		weft_smi_prepare_routed(block, &client->port, opa ? opa_lids[i] : ib_lids[i]);
		st_check_fails(client, block, -EINVAL);
	}

	block = st_get(client, 1);
	kt_check_eq(weft_smi_prepare_directed(block, &client->port, path, sizeof(path)), -E2BIG);
	kt_check_eq(weft_smi_prepare_directed(block, &client->port, path, 1), 0);
	st_check_fails(client, block, -EINVAL);

	block = st_new_dead_end_get(client, 1);
	block->smp->mgmt_class = IB_MGMT_CLASS_PERF_MGMT;
	st_check_fails(client, block, -EINVAL);
	block = st_new_dead_end_get(client, 1);
	block->sl = opa ? OPA_MAX_SLS : 16;
	st_check_fails(client, block, -EINVAL);
	block = st_new_dead_end_get(client, 1);
	block->smp->base_version = OPA_MGMT_BASE_VERSION + opa;
	st_check_fails(client, block, -EPROTONOSUPPORT);
	block = st_new_dead_end_get(client, 1);
	block->length = (opa ? sizeof(struct opa_smp) : sizeof(struct ib_smp)) + 1;
	st_check_fails(client, block, -EMSGSIZE);
	block = st_new_dead_end_get(client, 1);
	block->adapter = 0;
	st_check_fails(client, block, -ENODEV);

	st_check_fails(client, st_new_dead_end_get(client, 20), -ETIMEDOUT);
	kt_check_eq(st_send(client, st_new_dead_end_get(client, 0)), 0);
}

static void one_failure_spares_the_list(void)
{
	struct st_client *client = st_open(4, ST_CALLBACK);
	struct weft_smi_block *list = st_new_dead_end_get(client, 1);

	list->port = 0;
	list->next = st_new_get(client, 1, IB_SMP_ATTR_NODE_INFO);
	kt_check_eq(st_send(client, list), -ENODEV);
	kt_check_eq(st_recorded(client)->statuses[1], 0);
	kt_check_eq(st_recorded(client)->send_errors, 1);
	kt_check_eq(st_recorded(client)->received, 1);
	st_put(client, st_take(client));
}

/* The subnet has a manager. */
static void lid_route_reaches_the_manager(void)
{
	struct st_client *client = st_open(4, ST_CALLBACK);
	struct weft_smi_block *block = st_get(client, 1);

	weft_smi_prepare_routed(block, &client->port, client->port.attr.sm_lid);
	st_set_attribute(block, IB_SMP_ATTR_PORT_INFO);
	block = st_call(client, block);
	kt_check_eq(block->slid, client->port.attr.sm_lid);
	kt_check_eq(st_read_link(block).lid, client->port.attr.sm_lid);
	kt_check(st_read_link(block).is_sm);
	st_put(client, block);
}

const struct st_case st_call_cases[] = {
	ST_CASE(open_checks_the_pool_size),
	ST_CASE(close_ends_what_is_in_flight),
	ST_CASE(snapshot_agrees_with_the_agent),
	ST_CASE(pool_gives_what_it_has),
	ST_CASE(misuse_is_refused),
	ST_CASE(list_completes_once_after_its_replies),
	ST_CASE(replies_wait_to_be_polled),
	ST_CASE(empty_pool_fails_the_request),
	ST_CASE(hint_keeps_blocks_for_replies),
	ST_CASE(bad_blocks_get_send_errors),
	ST_CASE(one_failure_spares_the_list),
	ST_NAMED_CASE(lid_route_reaches_the_manager),
	{}
};

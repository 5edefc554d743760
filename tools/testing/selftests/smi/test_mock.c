// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Omni-Path, and whatever needs the far end or the driver to act on cue. */
#include "test.h"

#define ST_FAR_LID	0x654321
#define ST_LID_HEADER	offsetof(struct opa_smp, route.lid.data)
#define ST_DR_HEADER	offsetof(struct opa_smp, route.dr.data)

static struct st_client *st_open_on_mock(unsigned int blocks)
{
	struct st_client *client;

	st_mock_add();
	client = st_open(blocks, ST_CALLBACK);
	kt_check(st_find_port(client, ST_MOCK_NAME, 1, &client->port));
	return client;
}

static struct weft_smi_block *st_routed(struct st_client *client, u32 dlid, u32 timeout_ms)
{
	struct weft_smi_block *block = st_get(client, 1);

	weft_smi_prepare_routed(block, &client->port, dlid);
	block->smp->attr_id = IB_SMP_ATTR_PORT_INFO;
	block->timeout_ms = timeout_ms;
	return block;
}

/* The reply that the last request deserves. */
static struct opa_smp *st_valid_reply(void)
{
	struct opa_smp *smp = &st_mock_last()->smp;

	smp->method = IB_MGMT_METHOD_GET_RESP;
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		smp->status = IB_SMP_DIRECTION;
	return smp;
}

static int st_wait_status(struct st_client *client)
{
	st_await(!st_stats(client).posted);
	return st_recorded(client)->statuses[0];
}

static void opa_packets_vary_in_length(void)
{
	struct st_client *client = st_open_on_mock(2);
	struct weft_smi_block *block = st_routed(client, ST_FAR_LID, ST_FOREVER_MS);
	struct st_mock_packet *sent;
	struct opa_smp *reply;

	kt_check(client->port.opa && client->port.attr.lid == ST_MOCK_LID);
	memset(weft_smi_data(block), 0xa5, OPA_SMP_LID_DATA_SIZE);
	block->length = 1001;
	st_post(client, block);
	sent = st_mock_last();
	kt_check_eq(sent->length, 1008);
	kt_check_eq(sent->pkey_index, ST_MOCK_PKEY_INDEX);
	kt_check_eq(sent->smp.base_version, OPA_MGMT_BASE_VERSION);
	kt_check_eq(sent->smp.class_version, OPA_SM_CLASS_VERSION);
	kt_check(!memchr_inv(sent->smp.route.lid.data, 0xa5, 1001 - ST_LID_HEADER));
	kt_check(!memchr_inv((u8 *)&sent->smp + 1001, 0, 7));

	reply = st_valid_reply();
	memset(reply->route.lid.data, 0x5a, OPA_SMP_LID_DATA_SIZE);
	st_mock_deliver(reply, 1504, ST_FAR_LID, NULL);
	kt_check_eq(st_wait_status(client), 0);
	block = st_take(client);
	kt_check(block && block->received == 1504 && block->slid == ST_FAR_LID);
	kt_check(!memchr_inv(weft_smi_data(block), 0x5a, 1504 - ST_LID_HEADER));
	kt_check(!memchr_inv((u8 *)block->smp + 1504, 0, sizeof(struct opa_smp) - 1504));
	st_put(client, block);

	kt_check_eq(st_send(client, st_routed(client, 1, 0)), 0);
	kt_check_eq(st_mock_last()->length, sizeof(struct opa_smp));
	block = st_routed(client, 1, 0);
	block->length = sizeof(struct opa_smp) + 1;
	kt_check_eq(st_send(client, block), -EMSGSIZE);
	block = st_routed(client, 1, 0);
	block->length = ST_LID_HEADER - 1;
	kt_check_eq(st_send(client, block), -EMSGSIZE);
}

static void opa_addresses_have_32_bits(void)
{
	static const u32 lids[] = { 1, 0xbfff, 0xc000, 0x10000, 0xefffffff };
	struct st_client *client = st_open_on_mock(1);
	int addresses = st_mock_addresses();
	struct weft_smi_block *block;
	struct rdma_ah_attr *sent;

	for (int i = 0; i < ARRAY_SIZE(lids); i++) {
		block = st_routed(client, lids[i], 0);
		block->sl = 31;
		block->path_bits = 3;
		block->static_rate = IB_RATE_25_GBPS;
		kt_check_eq(st_send(client, block), 0);

		sent = &st_mock_last()->address;
		kt_check_eq(sent->type, RDMA_AH_ATTR_TYPE_OPA);
		kt_check_eq(rdma_ah_get_dlid(sent), lids[i]);
		kt_check_eq(rdma_ah_get_make_grd(sent), lids[i] >= 0xc000);
		kt_check(rdma_ah_get_sl(sent) == 31 && rdma_ah_get_path_bits(sent) == 3);
		kt_check_eq(rdma_ah_get_static_rate(sent), IB_RATE_25_GBPS);
	}
	kt_check_eq(st_send(client, st_routed(client, 0xf0000000, 0)), -EINVAL);
	kt_check_eq(st_mock_addresses(), addresses);
}

static void opa_directed_route_returns(void)
{
	struct st_client *client = st_open_on_mock(2);
	struct weft_smi_block *block = st_get(client, 1);
	struct opa_smp *smp;

	st_prepare_get(block, &client->port, 2, IB_SMP_ATTR_NODE_INFO);
	block->length = ST_DR_HEADER;
	st_post(client, block);
	kt_check_eq(st_mock_last()->length, ST_DR_HEADER);
	smp = st_valid_reply();
	kt_check(smp->hop_ptr == 1 && smp->hop_cnt == 2);
	kt_check(!memcmp(smp->route.dr.initial_path, "\0\1\xff", 4));
	kt_check(smp->route.dr.dr_slid == OPA_LID_PERMISSIVE);
	kt_check(smp->route.dr.dr_dlid == OPA_LID_PERMISSIVE);

	memcpy(smp->route.dr.data, "answered", 8);
	st_mock_deliver(smp, ST_DR_HEADER + 8, U32_MAX, NULL);
	kt_check_eq(st_wait_status(client), 0);
	block = st_take(client);
	kt_check(block && !strcmp(weft_smi_data(block), "answered"));
	kt_check_eq(block->slid, WEFT_SMI_LID_PERMISSIVE);
	st_put(client, block);
}

static void opa_manager_answers_requests(void)
{
	static const struct ib_grh grh = { .hop_limit = 9 };
	static const struct ib_smp request = {
		.base_version = OPA_MGMT_BASE_VERSION,
		.mgmt_class = IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.class_version = OPA_SM_CLASS_VERSION,
		.method = IB_MGMT_METHOD_TRAP,
		.tid = cpu_to_be64(0x123456789),
	};
	struct st_client *client = st_open_on_mock(2);
	struct weft_smi_block *block;
	struct st_mock_packet *sent;

	st_mock_deliver(&request, sizeof(request), ST_FAR_LID, NULL);
	kt_check_eq(st_stats(client).free, 2);
	kt_check_eq(weft_smi_claim_sm(client->smi, client->port.adapter, 1), 0);
	st_mock_deliver(&request, sizeof(request), ST_FAR_LID, &grh);
	st_await(block = st_take(client));
	kt_check(block->grh && block->grh->hop_limit == 9);
	kt_check(block->sl == ST_MOCK_SL && block->path_bits == ST_MOCK_PATH_BITS);

	weft_smi_prepare_reply(block, 0);
	kt_check_eq(st_send(client, block), 0);
	sent = st_mock_last();
	kt_check(sent->smp.method == IB_MGMT_METHOD_TRAP_REPRESS && sent->smp.tid == request.tid);
	kt_check_eq(rdma_ah_get_dlid(&sent->address), ST_FAR_LID);
	kt_check_eq(sent->pkey_index, ST_MOCK_PKEY_INDEX);

	/* A flood costs only what the pool holds. */
	for (int i = 0; i < 5; i++)
		st_mock_deliver(&request, sizeof(request), ST_FAR_LID, NULL);
	kt_check_eq(st_stats(client).dropped, 3);
	st_await(st_recorded(client)->received == 3);
	st_put(client, st_take(client));
}

static void request_is_retried_and_answered_once(void)
{
	struct st_client *client = st_open_on_mock(4);
	struct weft_smi_block *block = st_routed(client, ST_FAR_LID, 10);
	struct opa_smp *reply;

	block->retries = 2;
	kt_check_eq(st_send(client, block), -ETIMEDOUT);
	kt_check_eq(st_mock_sent(), 3);

	/* Too late for its own request, and not to be taken for the next one's. */
	reply = st_valid_reply();
	st_post(client, st_routed(client, ST_FAR_LID, ST_FOREVER_MS));
	st_mock_deliver(reply, sizeof(*reply), ST_FAR_LID, NULL);
	kt_check_eq(st_stats(client).free, 3);

	reply = st_valid_reply();
	st_mock_deliver(reply, sizeof(*reply), ST_FAR_LID, NULL);
	st_mock_deliver(reply, sizeof(*reply), ST_FAR_LID, NULL);
	kt_check_eq(st_wait_status(client), 0);
	kt_check_eq(st_stats(client).free, 3);
	kt_check_eq(st_recorded(client)->received, 1);
	st_put(client, st_take(client));
}

static void wrong_reply_fails_its_request(void)
{
	static const size_t fields[] = {
		offsetof(struct opa_smp, class_version), offsetof(struct opa_smp, method),
		offsetof(struct opa_smp, attr_id), offsetof(struct opa_smp, attr_mod),
	};
	struct st_client *client = st_open_on_mock(2);

	/* The last is right, but cut short. */
	for (int i = 0; i <= ARRAY_SIZE(fields); i++) {
		bool cut = i == ARRAY_SIZE(fields);
		u8 *reply;

		st_post(client, st_routed(client, ST_FAR_LID, ST_FOREVER_MS));
		reply = (u8 *)st_valid_reply();
		if (!cut)
			reply[fields[i]] ^= 2;
		st_mock_deliver(reply, cut ? IB_MGMT_MAD_HDR : ST_LID_HEADER, ST_FAR_LID, NULL);
		kt_check_eq(st_wait_status(client), -EBADMSG);
		kt_check_eq(st_stats(client).malformed, i + 1);
	}
	kt_check_eq(st_recorded(client)->received, 0);
}

static void each_port_change_is_an_event(void)
{
	static const struct {
		enum ib_event_type event;
		u32 change;
	} kinds[] = {
		{ IB_EVENT_PORT_ACTIVE, WEFT_SMI_PORT_ACTIVE },
		{ IB_EVENT_PORT_ERR, WEFT_SMI_PORT_DOWN },
		{ IB_EVENT_LID_CHANGE, WEFT_SMI_PORT_LID },
		{ IB_EVENT_PKEY_CHANGE, WEFT_SMI_PORT_PKEY },
		{ IB_EVENT_SM_CHANGE, WEFT_SMI_PORT_SM },
		{ IB_EVENT_CLIENT_REREGISTER, WEFT_SMI_PORT_SM },
	};
	u64 adapter = st_open_on_mock(1)->port.adapter;

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct st_client *client = st_open(1, ST_CALLBACK);

		st_mock_event(kinds[i].event);
		st_await(st_recorded(client)->port_changes);
		kt_check_eq(st_recorded(client)->port_changes, kinds[i].change);
		kt_check_eq(st_recorded(client)->event_adapter, adapter);
		kt_check_eq(st_recorded(client)->event_port, 1);
		/* This waits for the core to end the event, so the next client cannot hear it. */
		st_close(client);
	}
}

static void adapters_come_and_go(void)
{
	struct st_client *client = st_open(4, ST_CALLBACK);
	struct weft_smi_port port, again;
	const struct weft_smi_info *old;
	struct weft_smi_block *list;
	char *no_variables[1] = {};
	bool unchanged;

	st_mock_add();
	st_await(st_recorded(client)->adapter_changes == WEFT_SMI_ADAPTER_ADDED);
	kt_check(!st_find_port(client, ST_MOCK_NAME, 1, &port));
	kt_check_eq(weft_smi_update(client->smi), 0);
	kt_check(st_find_port(client, ST_MOCK_NAME, 1, &port));
	kt_check(port.adapter == st_recorded(client)->event_adapter);
	kt_check(port.guid == ST_MOCK_GUID + 1);
	kt_check_eq(weft_smi_claim_sm(client->smi, port.adapter, 1), 0);

	/* One list for two adapters, of which only the real one answers. */
	list = st_get(client, 2);
	st_prepare_get(list, &port, 1, IB_SMP_ATTR_NODE_INFO);
	st_prepare_get(list->next, &client->port, 1, IB_SMP_ATTR_NODE_INFO);
	list->timeout_ms = ST_FOREVER_MS;
	st_post(client, list);
	st_await(list = st_take(client));
	st_put(client, list);
	st_mock_event(IB_EVENT_DEVICE_FATAL);
	st_await(st_recorded(client)->adapter_changes & WEFT_SMI_ADAPTER_FAILED);
	kt_check_eq(st_recorded(client)->completions, 0);

	st_mock_remove();
	st_await(st_recorded(client)->adapter_changes & WEFT_SMI_ADAPTER_REMOVED);
	kt_check_eq(st_wait_status(client), -ECANCELED);
	kt_check_eq(st_recorded(client)->statuses[1], 0);
	kt_check_eq(weft_smi_release_sm(client->smi, port.adapter, 1), -ENODEV);
	kt_check_eq(weft_smi_uevent(client->smi, port.adapter, no_variables), -ENODEV);

	st_mock_add();
	old = weft_smi_info(client->smi);
	weft_smi_update(client->smi);
	unchanged = old->adapters[old->num_adapters - 1].id == port.adapter;
	weft_smi_info_put(old);
	kt_check(unchanged);
	kt_check(st_find_port(client, ST_MOCK_NAME, 1, &again) && again.adapter != port.adapter);
}

static void sends_end_before_the_removal_is_told(void)
{
	struct st_client *client = st_open_on_mock(4);

	for (int i = 0; i < 4; i++)
		st_post(client, st_routed(client, ST_FAR_LID, ST_FOREVER_MS));
	st_mock_remove();
	st_await(st_recorded(client)->adapter_changes & WEFT_SMI_ADAPTER_REMOVED);
	kt_check_eq(st_recorded(client)->completions_at_removal, 4);
}

const struct st_case st_mock_cases[] = {
	ST_CASE(opa_packets_vary_in_length),
	ST_CASE(opa_addresses_have_32_bits),
	ST_CASE(opa_directed_route_returns),
	ST_CASE(opa_manager_answers_requests),
	ST_CASE(request_is_retried_and_answered_once),
	ST_CASE(wrong_reply_fails_its_request),
	ST_CASE(each_port_change_is_an_event),
	ST_CASE(adapters_come_and_go),
	ST_CASE(sends_end_before_the_removal_is_told),
	{}
};

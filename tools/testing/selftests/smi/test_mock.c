// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Whatever needs the far end or the driver to act on cue. */
#include "test.h"

#define ST_FAR_LID	0x654321
#define ST_LID_HEADER	offsetof(struct opa_smp, route.lid.data)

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
	struct opa_smp *smp = st_mock_last();

	smp->method = IB_MGMT_METHOD_GET_RESP;
	return smp;
}

static int st_wait_status(struct st_client *client)
{
	st_await(!st_stats(client).posted);
	return st_recorded(client)->statuses[0];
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
	st_mock_deliver(reply, sizeof(*reply), ST_FAR_LID);
	kt_check_eq(st_stats(client).free, 3);

	reply = st_valid_reply();
	st_mock_deliver(reply, sizeof(*reply), ST_FAR_LID);
	st_mock_deliver(reply, sizeof(*reply), ST_FAR_LID);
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
		st_mock_deliver(reply, cut ? IB_MGMT_MAD_HDR : ST_LID_HEADER, ST_FAR_LID);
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
	ST_CASE(request_is_retried_and_answered_once),
	ST_CASE(wrong_reply_fails_its_request),
	ST_CASE(each_port_change_is_an_event),
	ST_CASE(adapters_come_and_go),
	ST_CASE(sends_end_before_the_removal_is_told),
	{}
};

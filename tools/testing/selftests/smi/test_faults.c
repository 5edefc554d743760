// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Faults that a script provokes, either beforehand or once a case has logged "# waiting". */
#include "test.h"

#define ST_STORM_LIST		100UL
#define ST_STORM_ROUNDS		4
#define ST_STORM_TIMEOUT_MS	300

/* Requests that nothing will answer */
#define ST_STUCK		120

static enum ib_port_state st_state_in_snapshot(struct st_client *client)
{
	struct weft_smi_port port;

	kt_check(st_find_port(client, st_device, st_port, &port));
	return port.attr.state;
}

/* The port is active at first. */
static void pulled_cable_is_an_event(void)
{
	struct st_client *client = st_open(1, ST_CALLBACK);

	kt_log("# waiting for the cable to be pulled");
	st_await(st_recorded(client)->port_changes & WEFT_SMI_PORT_DOWN);
	kt_check_eq(st_recorded(client)->event_adapter, client->port.adapter);
	kt_check_eq(st_recorded(client)->event_port, st_port);
	kt_check_eq(st_state_in_snapshot(client), IB_PORT_ACTIVE);
	kt_check_eq(weft_smi_update(client->smi), 0);
	kt_check_eq(st_state_in_snapshot(client), IB_PORT_DOWN);

	kt_log("# waiting for it to be plugged in");
	st_await(st_recorded(client)->port_changes & WEFT_SMI_PORT_ACTIVE);
	kt_check_eq(weft_smi_update(client->smi), 0);
	kt_check_eq(st_state_in_snapshot(client), IB_PORT_ACTIVE);
}

struct st_counts {
	unsigned int answered;
	unsigned int timed_out;
	unsigned int malformed;
};

/* A request has exactly one reply if it succeeded, and none if it failed. */
static void st_storm_round(struct st_client *client, struct st_counts *counts)
{
	struct weft_smi_block *list = st_get(client, ST_STORM_LIST), *block;
	u8 replies[ST_STORM_LIST] = {};
	const struct st_record *seen;
	unsigned long i = 0;

	for (block = list; block; block = block->next, i++) {
		st_prepare_get(block, &client->port, 1,
			       i % 2 ? IB_SMP_ATTR_NODE_INFO : IB_SMP_ATTR_NODE_DESC);
		block->context = (void *)i;
		block->timeout_ms = ST_STORM_TIMEOUT_MS;
		block->retries = i % 3;
	}
	st_send(client, list);

	list = st_take(client);
	for (block = list; block; block = block->next) {
		i = (unsigned long)block->context;
		kt_check(i < ST_STORM_LIST && block->smp->method == IB_MGMT_METHOD_GET_RESP);
		kt_check_eq(block->smp->attr_id == IB_SMP_ATTR_NODE_INFO, i % 2);
		replies[i]++;
	}
	st_put(client, list);

	seen = st_recorded(client);
	for (i = 0; i < ST_STORM_LIST; i++) {
		kt_check_eq(replies[i], !seen->statuses[i]);
		counts->answered += !seen->statuses[i];
		counts->timed_out += seen->statuses[i] == -ETIMEDOUT;
		counts->malformed += seen->statuses[i] == -EBADMSG;
	}
}

/* Some replies are lost, some later than the timeout, some duplicated and some malformed. */
static void spoilt_replies_lose_no_block(void)
{
	struct st_client *client = st_open(2 * ST_STORM_LIST, ST_CALLBACK);
	struct st_counts counts = {};

	for (int round = 0; round < ST_STORM_ROUNDS; round++)
		st_storm_round(client, &counts);
	kt_log("# %u answered, %u timed out, %u malformed", counts.answered, counts.timed_out,
	       counts.malformed);
	kt_check(counts.answered && counts.timed_out && counts.malformed);
	kt_check_eq(counts.answered + counts.timed_out + counts.malformed,
		    ST_STORM_ROUNDS * ST_STORM_LIST);

	/* The last stragglers have no request left. */
	msleep(3 * ST_STORM_TIMEOUT_MS);
	kt_check_eq(st_recorded(client)->received, counts.answered);
	kt_check_eq(st_recorded(client)->send_errors, counts.timed_out + counts.malformed);
	kt_check_eq(st_stats(client).malformed, counts.malformed);
}

/* Posts go on throughout, so that some meet the removal half way. */
static bool st_post_until_removed(struct st_client *client, unsigned int *lists)
{
	struct weft_smi_block *block;

	st_put(client, st_take(client));
	if (st_stats(client).posted < ST_STUCK + 20) {
		block = st_get(client, 1);
		st_prepare_get(block, &client->port, (*lists)++ % 2, IB_SMP_ATTR_NODE_INFO);
		st_post(client, block);
	}
	return st_recorded(client)->adapter_changes & WEFT_SMI_ADAPTER_REMOVED;
}

static void unbinding_returns_every_block(void)
{
	struct st_client *client = st_open(ST_MAX_LIST, ST_CALLBACK);
	struct weft_smi_block *kept = st_get(client, 1), *list = st_get(client, ST_STUCK);
	const struct weft_smi_port *port = &client->port;
	unsigned int lists = 1;

	for (struct weft_smi_block *block = list; block; block = block->next) {
		st_prepare_get(block, port, 2, IB_SMP_ATTR_NODE_INFO);
		block->timeout_ms = ST_FOREVER_MS;
	}
	st_post(client, list);
	kt_check_eq(weft_smi_expect(client->smi, port->adapter, port->number, 50), 50);

	kt_log("# waiting for the adapter to be unbound");
	st_await(st_post_until_removed(client, &lists));

	st_await(!st_stats(client).posted);
	st_put(client, st_take(client));
	kt_check_eq(st_recorded(client)->completions, lists);
	kt_check(st_recorded(client)->send_errors >= ST_STUCK);
	kt_check_eq(st_stats(client).reserved, 0);
	st_prepare_get(kept, port, 0, IB_SMP_ATTR_NODE_INFO);
	kt_check_eq(st_send(client, kept), -ENODEV);
}

const struct st_case st_fault_cases[] = {
	ST_NAMED_CASE(pulled_cable_is_an_event),
	ST_NAMED_CASE(spoilt_replies_lose_no_block),
	ST_NAMED_CASE(unbinding_returns_every_block),
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A client that writes down what its callbacks are told. */
#include "test.h"

static LIST_HEAD(st_clients);

static void st_receive(struct weft_smi *smi, struct weft_smi_block *list, void *context)
{
	struct st_client *client = context;
	struct weft_smi_block **end;

	mutex_lock(&client->lock);
	for (end = &client->inbox; *end;)
		end = &(*end)->next;
	for (*end = list; list; list = list->next)
		client->record.received++;
	mutex_unlock(&client->lock);
}

static void st_event(struct weft_smi *smi, const struct weft_smi_event *event, void *context)
{
	struct st_client *client = context;
	struct st_record *record = &client->record;

	mutex_lock(&client->lock);
	record->event_adapter = event->adapter;
	record->event_port = event->port;
	switch (event->type) {
	case WEFT_SMI_EVENT_PORT:
		record->port_changes |= event->changes;
		break;
	case WEFT_SMI_EVENT_ADAPTER:
		record->adapter_changes |= event->changes;
		if (event->changes & WEFT_SMI_ADAPTER_REMOVED)
			record->completions_at_removal = record->completions;
		break;
	case WEFT_SMI_EVENT_SEND_ERROR:
		record->send_errors++;
		record->error_status = event->block->status;
		record->error_context = event->block->context;
		record->error_post_context = event->post_context;
		break;
	}
	mutex_unlock(&client->lock);
}

/* Each list is posted with its client's record, to tell that from the client's own context. */
static void st_done(struct weft_smi *smi, const struct weft_smi_block *list, void *post_context)
{
	struct st_client *client = container_of(post_context, struct st_client, record);
	struct st_record *record = post_context;

	if (client->hook)
		client->hook(client, list);

	mutex_lock(&client->lock);
	for (record->length = 0; list && record->length < ST_MAX_LIST; list = list->next) {
		record->contexts[record->length] = list->context;
		record->statuses[record->length++] = list->status;
	}
	record->received_before = record->received;
	record->completions++;
	mutex_unlock(&client->lock);
}

/* Looks in the present snapshot. An empty name means the first adapter. */
bool st_find_port(struct st_client *client, const char *device, u32 number,
		  struct weft_smi_port *port)
{
	const struct weft_smi_info *info = weft_smi_info(client->smi);
	const struct weft_smi_adapter *adapter = info->adapters;
	bool found = false;

	for (; !found && adapter < info->adapters + info->num_adapters; adapter++) {
		if (*device && strcmp(device, adapter->name))
			continue;
		for (u32 i = 0; !found && i < adapter->num_ports; i++) {
			*port = adapter->ports[i];
			found = port->number == number;
		}
	}
	weft_smi_info_put(info);
	return found;
}

struct st_client *st_open(unsigned int blocks, enum st_reception reception)
{
	struct st_client *client = kzalloc_obj(*client);
	struct weft_smi_config config = {
		.blocks = blocks,
		.receive = reception == ST_CALLBACK ? st_receive : NULL,
		.event = st_event,
		.context = client,
	};
	struct weft_smi *smi;

	kt_check(client);
	mutex_init(&client->lock);
	list_add(&client->node, &st_clients);
	smi = weft_smi_open(&config);
	kt_check_eq(PTR_ERR_OR_ZERO(smi), 0);
	client->smi = smi;
	client->blocks = blocks;
	kt_check(st_find_port(client, st_device, st_port, &client->port));
	return client;
}

/* The record stays until the case ends. */
unsigned int st_close(struct st_client *client)
{
	unsigned int owned = client->smi ? weft_smi_close(client->smi) : 0;

	client->smi = NULL;
	return owned;
}

struct weft_smi_stats st_stats(struct st_client *client)
{
	struct weft_smi_stats stats;

	weft_smi_stats(client->smi, &stats);
	kt_check_eq(stats.free + stats.owned + stats.posted + stats.waiting, client->blocks);
	return stats;
}

/* Counting is not enough: each block must really come out of the pool again. */
void st_check_pools(void)
{
	struct st_client *client;

	list_for_each_entry(client, &st_clients, node) {
		if (!client->smi)
			continue;
		st_await(!st_stats(client).posted);
		st_put(client, st_get(client, client->blocks));
		kt_check_eq(st_close(client), 0);
	}
}

void st_close_all(void)
{
	struct st_client *client, *next;

	list_for_each_entry_safe(client, next, &st_clients, node) {
		st_close(client);
		list_del(&client->node);
		kfree(client);
	}
}

/* A copy, which the next call overwrites. */
const struct st_record *st_recorded(struct st_client *client)
{
	static struct st_record copy;

	mutex_lock(&client->lock);
	copy = client->record;
	mutex_unlock(&client->lock);
	return &copy;
}

struct weft_smi_block *st_get(struct st_client *client, unsigned int count)
{
	unsigned int got = count;
	struct weft_smi_block *list = weft_smi_get(client->smi, &got);

	kt_check_eq(got, count);
	return list;
}

/* All that the receive callback has been given since the last call. */
struct weft_smi_block *st_take(struct st_client *client)
{
	struct weft_smi_block *list = NULL;

	mutex_lock(&client->lock);
	swap(list, client->inbox);
	mutex_unlock(&client->lock);
	return list;
}

void st_put(struct st_client *client, struct weft_smi_block *list)
{
	kt_check_eq(weft_smi_put(client->smi, list), 0);
}

/* A Get for the port itself, for its neighbour, or with 2 hops for a port that no node has. */
void st_prepare_get(struct weft_smi_block *block, const struct weft_smi_port *from,
		    unsigned int hops, __be16 attribute)
{
	const u8 path[] = { from->number, U8_MAX };

	kt_check_eq(weft_smi_prepare_directed(block, from, path, hops), 0);
	st_set_attribute(block, attribute);
	/* A crowded host must not turn into a timeout. */
	block->retries = 30;
}

void st_post(struct st_client *client, struct weft_smi_block *list)
{
	kt_check_eq(weft_smi_post(client->smi, list, st_done, &client->record), 0);
}

/* Posts the only list in flight, and returns its first status once its blocks are free. */
int st_send(struct st_client *client, struct weft_smi_block *list)
{
	unsigned int before = st_recorded(client)->completions;

	st_post(client, list);
	st_await(!st_stats(client).posted);
	kt_check_eq(st_recorded(client)->completions, before + 1);
	return st_recorded(client)->statuses[0];
}

/* Returns the one reply, which does not refuse. */
struct weft_smi_block *st_call(struct st_client *client, struct weft_smi_block *request)
{
	struct weft_smi_block *reply;

	kt_check_eq(st_send(client, request), 0);
	reply = st_take(client);
	kt_check(reply && !reply->next);
	kt_check_eq(be16_to_cpu(reply->smp->status & ~IB_SMP_DIRECTION), 0);
	return reply;
}

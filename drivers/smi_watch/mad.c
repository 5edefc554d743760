// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* MAD requests: SMP Gets, which a thread sends and later waits for. */
#include "watch.h"

void watch_receive(struct weft_smi *smi, struct weft_smi_block *list, void *context)
{
	for (struct weft_smi_block *block = list; block; block = block->next) {
		struct watch_query *query = block->context;

		if (block->smp->status & ~IB_SMP_DIRECTION)
			query->status = -EREMOTEIO;
		else if (!watch_decode(block, &query->resp))
			query->status = -EBADMSG;
	}
	weft_smi_put(smi, list);
}

static void watch_complete_query(struct watch_query *query, int status)
{
	struct watch_done_queue *done = query->done;

	if (status)
		query->status = status;
	spin_lock(&done->lock);
	list_add_tail(&query->node, &done->ended);
	spin_unlock(&done->lock);
	complete(&done->count);
}

static void watch_done(struct weft_smi *smi, const struct weft_smi_block *block, void *query)
{
	watch_complete_query(query, block->status);
}

void watch_done_queue_init(struct watch_done_queue *done)
{
	spin_lock_init(&done->lock);
	INIT_LIST_HEAD(&done->ended);
	init_completion(&done->count);
}

static int watch_post(const struct watch_port *port, struct watch_query *query)
{
	unsigned int count = 1;
	struct weft_smi_block *block = weft_smi_get(watch_smi, &count);
	int err = 0;

	if (!block)
		return -ENOBUFS;
	if (query->lid)
		weft_smi_prepare_routed(block, &port->address, query->lid);
	else
		err = weft_smi_prepare_directed(block, &port->address, query->path, query->hops);
	block->smp->attr_id = query->attribute;
	block->smp->attr_mod =
		cpu_to_be32(port->address.opa ? watch_opa_modifier(query) : query->modifier);
	block->smp->mkey = cpu_to_be64(READ_ONCE(watch_mkey));
	block->context = query;

	if (!err)
		err = weft_smi_post(watch_smi, block, watch_done, query);
	if (err)
		weft_smi_put(watch_smi, block);
	return err;
}

/* Whatever happens, the query reaches @done once, within the timeouts of a block. */
void watch_send_query(const struct watch_port *port, struct watch_query *query,
		      struct watch_done_queue *done)
{
	int err;

	query->done = done;
	query->status = 0;
	err = watch_post(port, query);
	if (err)
		watch_complete_query(query, err);
}

struct watch_query *watch_collect(struct watch_done_queue *done)
{
	struct watch_query *query;

	wait_for_completion(&done->count);
	spin_lock(&done->lock);
	query = list_first_entry(&done->ended, struct watch_query, node);
	list_del(&query->node);
	spin_unlock(&done->lock);
	return query;
}

/* weft_smi retries after a timeout. Retrying after a bad response is up to us. */
int watch_query_sync(const struct watch_port *port, struct watch_query *query)
{
	struct watch_done_queue done;
	int tries = 0;

	watch_done_queue_init(&done);
	do {
		watch_send_query(port, query, &done);
		watch_collect(&done);
	} while (watch_is_bad_response(query->status) && ++tries < WATCH_TRIES);
	return query->status;
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Gets, as questions that a thread asks and later collects. */
#include "watch.h"

void watch_receive(struct weft_smi *smi, struct weft_smi_block *list, void *context)
{
	for (struct weft_smi_block *block = list; block; block = block->next) {
		struct watch_query *query = block->context;

		if (block->smp->status & ~IB_SMP_DIRECTION)
			query->status = -EREMOTEIO;
		else if (!watch_decode(query->attribute, weft_smi_data(block), &query->answer))
			query->status = -EBADMSG;
	}
	weft_smi_put(smi, list);
}

static void watch_end(struct watch_query *query, int status)
{
	struct watch_inbox *inbox = query->inbox;

	if (status)
		query->status = status;
	spin_lock(&inbox->lock);
	list_add_tail(&query->node, &inbox->ended);
	spin_unlock(&inbox->lock);
	complete(&inbox->count);
}

static void watch_done(struct weft_smi *smi, const struct weft_smi_block *block, void *query)
{
	watch_end(query, block->status);
}

void watch_inbox_init(struct watch_inbox *inbox)
{
	spin_lock_init(&inbox->lock);
	INIT_LIST_HEAD(&inbox->ended);
	init_completion(&inbox->count);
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
	block->smp->attr_mod = cpu_to_be32(query->modifier);
	block->smp->mkey = cpu_to_be64(READ_ONCE(watch_mkey));
	block->context = query;

	if (!err)
		err = weft_smi_post(watch_smi, block, watch_done, query);
	if (err)
		weft_smi_put(watch_smi, block);
	return err;
}

/* Whatever happens, the query reaches the inbox once, within the timeouts of a block. */
void watch_ask(const struct watch_port *port, struct watch_query *query, struct watch_inbox *inbox)
{
	int err;

	query->inbox = inbox;
	query->status = 0;
	err = watch_post(port, query);
	if (err)
		watch_end(query, err);
}

struct watch_query *watch_collect(struct watch_inbox *inbox)
{
	struct watch_query *query;

	wait_for_completion(&inbox->count);
	spin_lock(&inbox->lock);
	query = list_first_entry(&inbox->ended, struct watch_query, node);
	list_del(&query->node);
	spin_unlock(&inbox->lock);
	return query;
}

/* weft_smi repeats a question that meets silence. A garbled answer is ours to ask again for. */
int watch_ask_and_wait(const struct watch_port *port, struct watch_query *query)
{
	struct watch_inbox inbox;
	int tries = 0;

	watch_inbox_init(&inbox);
	do {
		watch_ask(port, query, &inbox);
		watch_collect(&inbox);
	} while (watch_was_garbled(query->status) && ++tries < WATCH_TRIES);
	return query->status;
}

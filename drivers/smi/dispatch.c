// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Running a client's callbacks. They stay off the core's workqueues, which carry
 * every other user's MADs, and which unregistering an agent must flush.
 */
#include "smi.h"

/* Changes pile up in a mask, so none is lost for want of memory. @port may be NULL. */
void smi_queue_event(struct smi_adapter *adapter, struct smi_port *port, u32 changes)
{
	struct weft_smi *smi = adapter->smi;
	unsigned long flags;

	spin_lock_irqsave(&smi->lock, flags);
	if (port)
		port->changes |= changes;
	else
		adapter->changes |= changes;
	if (list_empty(&adapter->changed_node))
		list_add_tail(&adapter->changed_node, &smi->changed);
	spin_unlock_irqrestore(&smi->lock, flags);
	queue_work(smi_wq, &smi->dispatch);
}

static bool smi_take_change(struct smi_adapter *adapter, struct weft_smi_event *event)
{
	*event = (struct weft_smi_event){ .type = WEFT_SMI_EVENT_ADAPTER, .adapter = adapter->id };
	swap(event->changes, adapter->changes);

	for (u32 i = 0; !event->changes && i < adapter->num_ports; i++) {
		event->type = WEFT_SMI_EVENT_PORT;
		event->port = adapter->ports[i].number;
		swap(event->changes, adapter->ports[i].changes);
	}
	return event->changes;
}

static bool smi_take_event(struct weft_smi *smi, struct weft_smi_event *event)
{
	struct smi_adapter *adapter, *next;

	list_for_each_entry_safe(adapter, next, &smi->changed, changed_node) {
		if (!smi_take_change(adapter, event)) {
			list_del_init(&adapter->changed_node);
			continue;
		}
		if (event->changes & WEFT_SMI_ADAPTER_REMOVED) {
			list_del(&adapter->changed_node);
			kfree(adapter);
		}
		return true;
	}
	return false;
}

static void smi_deliver_event(struct weft_smi *smi, const struct weft_smi_event *event)
{
	if (smi->config.event)
		smi->config.event(smi, event, smi->config.context);
}

static void smi_complete(struct weft_smi *smi, struct smi_post *post)
{
	const struct weft_smi_block *list = smi_chain(&post->slots);

	for (const struct weft_smi_block *block = list; block; block = block->next) {
		const struct weft_smi_event event = {
			.type = WEFT_SMI_EVENT_SEND_ERROR,
			.adapter = block->adapter,
			.port = block->port,
			.block = block,
			.post_context = post->context,
		};

		if (block->status)
			smi_deliver_event(smi, &event);
	}
	if (post->done)
		post->done(smi, list, post->context);

	spin_lock_irq(&smi->lock);
	smi_move_all(smi, &post->slots, SMI_FREE, &smi->free);
	spin_unlock_irq(&smi->lock);
}

/*
 * All three queues are read at one moment. So a reply precedes its request's
 * completion, and that precedes the event of its adapter's removal.
 */
static bool smi_dispatch_once(struct weft_smi *smi)
{
	struct weft_smi_block *received = NULL;
	struct weft_smi_event event;
	struct smi_post *post, *next;
	bool changed, closing, busy;
	unsigned int count;
	LIST_HEAD(finished);

	spin_lock_irq(&smi->lock);
	if (smi->config.receive)
		received = smi_take_received(smi, &count);
	list_splice_init(&smi->finished, &finished);
	changed = smi_take_event(smi, &event);
	closing = smi->closing;
	spin_unlock_irq(&smi->lock);

	busy = received || changed || !list_empty(&finished);
	if (received)
		smi->config.receive(smi, received, smi->config.context);
	list_for_each_entry_safe(post, next, &finished, node)
		smi_complete(smi, post);
	if (changed && !closing)
		smi_deliver_event(smi, &event);
	return busy;
}

void smi_dispatch(struct work_struct *work)
{
	while (smi_dispatch_once(container_of(work, struct weft_smi, dispatch)))
		cond_resched();
}

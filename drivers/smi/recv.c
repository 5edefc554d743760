// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receiving. A packet is copied to a block, so that no client ever holds the core's memory. */
#include "smi.h"

static void smi_fill(struct smi_slot *slot, const struct smi_port *port,
		     const struct ib_mad_recv_wc *wc, void *context)
{
	struct weft_smi_block *block = &slot->block;

	smi_slot_clear(slot);
	memcpy(&slot->packet, wc->recv_buf.mad, wc->mad_len);
	block->context = context;
	block->adapter = port->adapter->id;
	block->port = port->number;
	block->received = wc->mad_len;
	block->slid = smi_source_lid(port, wc);
	block->path_bits = wc->wc->dlid_path_bits;
	block->sl = wc->wc->sl;
	block->pkey_index = wc->wc->pkey_index;
	if (wc->wc->wc_flags & IB_WC_GRH) {
		slot->grh = *wc->recv_buf.grh;
		block->grh = &slot->grh;
	}
}

/* Queues a copy for the client, or returns why not. @request is NULL unless it is a reply. */
static int smi_queue_recv(struct smi_port *port, const struct ib_mad_recv_wc *wc,
			  const struct ib_mad_hdr *request, void *context)
{
	struct weft_smi *smi = port->adapter->smi;
	struct smi_slot *slot;
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&smi->lock, flags);
	if (!smi_length_ok(wc) ||
	    (request && !smi_reply_matches(&wc->recv_buf.mad->mad_hdr, request))) {
		smi->malformed++;
		err = -EBADMSG;
		goto out_unlock;
	}
	slot = smi_take_for_recv(port);
	if (!slot) {
		smi->dropped++;
		err = -ENOBUFS;
		goto out_unlock;
	}
	smi_fill(slot, port, wc, context);
	list_add_tail(&slot->node, &smi->received);
out_unlock:
	spin_unlock_irqrestore(&smi->lock, flags);
	return err;
}

void smi_reply_handler(struct ib_mad_agent *agent, struct ib_mad_send_buf *sent,
		       struct ib_mad_recv_wc *wc)
{
	struct smi_port *port = agent->context;
	/* For a MAD that never left this host, @sent is its sender's buffer, whoever that is. */
	struct smi_slot *slot = sent && sent->mad_agent == agent ? sent->context[0] : NULL;

	if (slot && slot->reply_status == -ENOMSG) {
		slot->reply_status = smi_queue_recv(port, wc, sent->mad, slot->block.context);
		queue_work(smi_wq, &port->adapter->smi->dispatch);
	}
	ib_free_recv_mad(wc);
}

void smi_request_handler(struct ib_mad_agent *agent, struct ib_mad_send_buf *sent,
			 struct ib_mad_recv_wc *wc)
{
	struct smi_port *port = agent->context;

	if (!ib_response_mad(&wc->recv_buf.mad->mad_hdr) && !smi_queue_recv(port, wc, NULL, NULL))
		queue_work(smi_wq, &port->adapter->smi->dispatch);
	ib_free_recv_mad(wc);
}

struct weft_smi_block *smi_take_received(struct weft_smi *smi, unsigned int *count)
{
	LIST_HEAD(slots);

	*count = smi_move_all(smi, &smi->received, SMI_OWNED, &slots);
	return smi_chain(&slots);
}

/**
 * weft_smi_receive() - take all that has arrived, without waiting
 * @smi: a client that has no receive callback
 * @count: is set to the length of the list
 *
 * Context: Any.
 * Return: The blocks, oldest first, or NULL.
 */
struct weft_smi_block *weft_smi_receive(struct weft_smi *smi, unsigned int *count)
{
	struct weft_smi_block *list;
	unsigned long flags;

	spin_lock_irqsave(&smi->lock, flags);
	list = smi_take_received(smi, count);
	spin_unlock_irqrestore(&smi->lock, flags);
	return list;
}
EXPORT_SYMBOL_GPL(weft_smi_receive);

/**
 * weft_smi_expect() - set blocks aside for what is about to arrive on a port
 * @smi: a client from weft_smi_open()
 * @adapter: a &weft_smi_adapter.id
 * @port: a &weft_smi_port.number of that adapter
 * @count: how many. This replaces the port's last hint, so 0 withdraws it.
 *
 * Neither weft_smi_get() nor another port can have those blocks, and each
 * arrival uses one up. Without a hint, arrivals take any free block.
 *
 * Context: May sleep.
 * Return: How many are set aside, which is fewer if the pool is short, or -ENODEV.
 */
int weft_smi_expect(struct weft_smi *smi, u64 adapter, u32 port, unsigned int count)
{
	struct smi_port *found;
	int reserved = -ENODEV;

	down_read(&smi->adapters_lock);
	found = smi_find_port(smi, adapter, port);
	if (found)
		reserved = smi_reserve(found, count);
	up_read(&smi->adapters_lock);
	return reserved;
}
EXPORT_SYMBOL_GPL(weft_smi_expect);

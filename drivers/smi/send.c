// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting. A packet is copied, because the core's buffers each belong to one agent. */
#include "smi.h"

static void smi_post_put(struct weft_smi *smi, struct smi_post *post)
{
	unsigned long flags;

	if (!atomic_dec_and_test(&post->unfinished))
		return;
	spin_lock_irqsave(&smi->lock, flags);
	list_add_tail(&post->node, &smi->finished);
	spin_unlock_irqrestore(&smi->lock, flags);
	queue_work(smi_wq, &smi->dispatch);
}

static void smi_slot_complete(struct weft_smi *smi, struct smi_slot *slot, int status)
{
	slot->block.status = status;
	smi_post_put(smi, slot->post);
}

static struct ib_ah *smi_get_ah(struct smi_port *port, const struct weft_smi_block *block)
{
	struct rdma_ah_attr attr;
	int err;

	err = smi_address(port, block, &attr);
	if (err)
		return ERR_PTR(err);
	if (rdma_ah_get_dlid(&attr) == WEFT_SMI_LID_PERMISSIVE && !block->sl &&
	    !block->path_bits && !block->static_rate)
		return port->permissive;
	return rdma_create_ah(port->agent->qp->pd, &attr, RDMA_CREATE_AH_SLEEPABLE);
}

static void smi_put_ah(struct smi_port *port, struct ib_ah *ah)
{
	if (ah != port->permissive)
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static int smi_send_status(const struct smi_slot *slot, enum ib_wc_status status)
{
	switch (status) {
	case IB_WC_SUCCESS:
		return slot->reply_status;
	case IB_WC_RESP_TIMEOUT_ERR:
		return -ETIMEDOUT;
	case IB_WC_WR_FLUSH_ERR:
		return -ECANCELED;
	default:
		return -EIO;
	}
}

void smi_send_handler(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	struct smi_slot *slot = wc->send_buf->context[0];
	struct smi_port *port = agent->context;

	smi_put_ah(port, wc->send_buf->ah);
	smi_slot_complete(port->adapter->smi, slot, smi_send_status(slot, wc->status));
	/* Last, because this is what lets the agent's unregistering return. */
	ib_free_send_mad(wc->send_buf);
}

/* The core finds a reply's agent by the high half of the transaction ID. */
static void smi_start_transaction(struct smi_port *port, struct smi_slot *slot,
				  struct ib_mad_send_buf *buf)
{
	u32 number = atomic_inc_return(&port->adapter->smi->next_tid);
	struct ib_mad_hdr *header = buf->mad;

	header->tid = cpu_to_be64((u64)port->agent->hi_tid << 32 | number);
	slot->packet.tid = header->tid;
	buf->timeout_ms = min_t(u32, slot->block.timeout_ms, INT_MAX);
	buf->retries = slot->block.retries;
	if (buf->timeout_ms)
		slot->reply_status = -ENOMSG;
}

static int smi_send(struct smi_port *port, struct smi_slot *slot)
{
	const struct weft_smi_block *block = &slot->block;
	int length = smi_send_length(block, port->opa);
	struct ib_mad_send_buf *buf;
	struct ib_ah *ah;
	int err;

	if (length < 0)
		return length;
	ah = smi_get_ah(port, block);
	if (IS_ERR(ah))
		return PTR_ERR(ah);

	buf = ib_create_send_mad(port->agent, 0, smi_send_pkey_index(port, block), 0,
				 IB_MGMT_MAD_HDR,
				 ALIGN(length, SMI_OPA_ALIGNMENT) - IB_MGMT_MAD_HDR,
				 GFP_KERNEL, slot->packet.base_version);
	if (IS_ERR(buf)) {
		err = PTR_ERR(buf);
		goto err_put_ah;
	}
	memcpy(buf->mad, &slot->packet, length);
	buf->ah = ah;
	buf->context[0] = slot;
	slot->reply_status = 0;
	if (!ib_response_mad(buf->mad))
		smi_start_transaction(port, slot, buf);

	/* Never a chain: a core that holds one MAD back for flow control forgets the rest. */
	err = ib_post_send_mad(buf, NULL);
	if (err)
		goto err_free_buf;
	return 0;

err_free_buf:
	ib_free_send_mad(buf);
err_put_ah:
	smi_put_ah(port, ah);
	return err;
}

/**
 * weft_smi_post() - send a list of SMPs
 * @smi: a client from weft_smi_open()
 * @list: blocks that it owns, for any mixture of ports
 * @done: is called once, when they have all ended; or NULL
 * @post_context: for @done and for send-error events
 *
 * Each request is given a new transaction ID, and ends when its reply has come.
 * A response keeps its ID, and ends when it has been sent, as does a request
 * with no timeout. A reply that refuses the request is a reply like any other.
 *
 * A block's status is then 0, or one of these, with a send-error event:
 *
 * * -ETIMEDOUT: no try was answered.
 * * -ENOBUFS: the pool had no block for the reply.
 * * -EBADMSG: the reply was cut short, or did not match the request.
 * * -ENOMSG: the port's own agent gave no reply to a route of no hops.
 * * -ENODEV: there is no such adapter or port.
 * * -ECANCELED: the adapter went or the client closed in the meantime.
 * * -EINVAL: it is no SMP, its LID, SL or route is impossible, or the port's
 *   own agent refused it.
 * * -EMSGSIZE, -EPROTONOSUPPORT: the port cannot take its length or version.
 * * -EIO, or another error from the driver.
 *
 * Context: May sleep.
 * Return: 0 if the list was taken, whatever its blocks' statuses. Otherwise nothing
 * was: -EPERM if the client does not own them all, -EINVAL for no list, and
 * -ESHUTDOWN during weft_smi_close().
 */
int weft_smi_post(struct weft_smi *smi, struct weft_smi_block *list, weft_smi_done_fn done,
		  void *post_context)
{
	struct smi_post *post;
	struct smi_slot *slot;
	LIST_HEAD(slots);
	int count;

	spin_lock_irq(&smi->lock);
	count = smi->closing ? -ESHUTDOWN : smi_take_list(smi, list, SMI_POSTED, &slots, _RET_IP_);
	spin_unlock_irq(&smi->lock);
	if (count < 0)
		return count;
	if (!count)
		return -EINVAL;

	post = &list_first_entry(&slots, struct smi_slot, node)->own_post;
	list_replace(&slots, &post->slots);
	post->done = done;
	post->context = post_context;
	/* The extra one keeps the list ours while we walk it. */
	atomic_set(&post->unfinished, count + 1);

	down_read(&smi->adapters_lock);
	list_for_each_entry(slot, &post->slots, node) {
		struct smi_port *port = smi_find_port(smi, slot->block.adapter, slot->block.port);
		int err;

		slot->post = post;
		err = port ? smi_send(port, slot) : -ENODEV;
		if (err)
			smi_slot_complete(smi, slot, err);
	}
	up_read(&smi->adapters_lock);

	smi_post_put(smi, post);
	return 0;
}
EXPORT_SYMBOL_GPL(weft_smi_post);

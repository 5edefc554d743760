// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Who sends when. A QP sends in the context of whatever gave it work, for a
 * burst or until it finds no room, and then joins a list of its port. One
 * server at a time gives those QPs their turns, and delivers the packets that
 * the port has sent to itself, which cannot be done under the sender's lock.
 */
#include <linux/vmalloc.h>

#include "qp.h"

#define HFI_LOOPBACK_ENTRIES	32
/* Rounds after which a server leaves the rest to the workqueue */
#define HFI_ROUNDS		8

struct hfi_loopback {
	__be32 header[HFI_MAX_HEADER / sizeof(__be32)];
	struct hfi_received packet;
	hfi_sdma_done_t *done;
	void *owner;
	void *cookie;
	u8 copy[HFI_MAX_MTU];
};

static struct hfi_ibdev *hfi_ibport_dev(const struct hfi_ibport *ibport)
{
	return to_hfi_ibdev(ibport->port->dev->ibdev);
}

/* Needs the schedule_lock. */
static void hfi_mark_due(struct hfi_ibport *ibport, enum hfi_wait wait)
{
	struct hfi_scheduler *scheduler = &ibport->scheduler;

	scheduler->due |= BIT(wait);
	if (!scheduler->claimed)
		queue_work(hfi_ibport_dev(ibport)->wq, &scheduler->work);
}

/* @wakeups is the count from before the QP last tried to send. */
static void hfi_enlist(struct hfi_qp *qp, enum hfi_wait wait, u32 wakeups)
{
	struct hfi_ibport *ibport = qp->ibport;
	struct hfi_ibdev *ib = hfi_qp_ibdev(qp);

	spin_lock(&ib->schedule_lock);
	list_move_tail(&qp->waiter, &ibport->scheduler.waiting[wait]);
	if (wait == HFI_WAIT_TURN || wakeups != ibport->scheduler.wakeups)
		hfi_mark_due(ibport, wait);
	spin_unlock(&ib->schedule_lock);
}

/* For a caller that is in no position to send. */
void hfi_qp_schedule(struct hfi_qp *qp)
{
	hfi_enlist(qp, HFI_WAIT_TURN, 0);
}

/* A server that has just taken the QP off its list finds it in the RESET state. */
void hfi_qp_unschedule(struct hfi_qp *qp)
{
	struct hfi_ibdev *ib = hfi_qp_ibdev(qp);

	spin_lock(&ib->schedule_lock);
	list_del_init(&qp->waiter);
	spin_unlock(&ib->schedule_lock);
}

/* Responses and requests alternate, so that neither a long read nor a long write starves. */
static enum hfi_step hfi_qp_step(struct hfi_qp *qp)
{
	bool due = qp->resp.pending || qp->resp.nak || qp->resp.ack_due;
	enum hfi_step response = due ? hfi_responder_step(qp) : HFI_IDLE, request;

	if (response == HFI_BLOCKED || qp->sq.cursor == qp->sq.posted)
		return response;
	request = hfi_sq_step(qp);
	return request == HFI_IDLE ? response : request;
}

/* Returns the list that the QP has joined, or %HFI_WAITS if it has nothing to send for now. */
enum hfi_wait hfi_qp_progress(struct hfi_qp *qp)
{
	enum hfi_step step = HFI_MOVED;
	u32 wakeups;

	if (qp->state == IB_QPS_RESET)
		return HFI_WAITS;
	wakeups = READ_ONCE(qp->ibport->scheduler.wakeups);

	for (int steps = 0; steps < HFI_BURST && step == HFI_MOVED; steps++) {
		/* First, since the consumer is waiting for completions, and a fence may be. */
		if (hfi_sq_needs_completing(qp))
			hfi_sq_complete(qp);
		step = hfi_qp_step(qp);
	}
	hfi_transmit_kick(qp);
	if (step == HFI_IDLE)
		return HFI_WAITS;

	hfi_sq_complete(qp);
	if (step == HFI_MOVED)
		qp->wait = HFI_WAIT_TURN;
	hfi_enlist(qp, qp->wait, wakeups);
	return qp->wait;
}

void hfi_verbs_send_room(struct hfi_port *port)
{
	struct hfi_ibport *ibport = to_hfi_ibport(port);
	struct hfi_scheduler *scheduler = &ibport->scheduler;
	struct hfi_ibdev *ib = hfi_ibport_dev(ibport);
	unsigned long flags;

	spin_lock_irqsave(&ib->schedule_lock, flags);
	WRITE_ONCE(scheduler->wakeups, scheduler->wakeups + 1);
	for (int wait = HFI_WAIT_DATA_LANE; wait < HFI_WAITS; wait++)
		if (!list_empty(&scheduler->waiting[wait]))
			hfi_mark_due(ibport, wait);
	spin_unlock_irqrestore(&ib->schedule_lock, flags);
}

static void hfi_loopback_fill(struct hfi_loopback *entry, const struct hfi_packet *packet)
{
	u8 *to = entry->copy;

	memcpy(entry->header, packet->header, packet->header_len);
	entry->packet = (struct hfi_received){
		.header = entry->header,
		.header_len = packet->header_len,
		.payload = entry->copy,
		.len = packet->header_len + ALIGN(packet->payload_len, 4) + IB_ICRC_BYTES,
	};
	if (packet->segment_count == 1 && !packet->copy) {
		entry->packet.payload = packet->segments->iov_base;
		return;
	}
	for (u32 i = 0; i < packet->segment_count; i++) {
		memcpy(to, packet->segments[i].iov_base, packet->segments[i].iov_len);
		to += packet->segments[i].iov_len;
	}
}

/* Like hfi_sdma_queue(), for a packet to the port itself. */
int hfi_loopback_queue(struct hfi_qp *qp, const struct hfi_packet *packet, hfi_sdma_done_t *done,
		       void *cookie)
{
	struct hfi_ibport *ibport = qp->ibport;
	struct hfi_scheduler *scheduler = &ibport->scheduler;
	struct hfi_ibdev *ib = hfi_ibport_dev(ibport);
	int err = -EBUSY;

	spin_lock(&ib->schedule_lock);
	if (scheduler->queued - scheduler->delivered < HFI_LOOPBACK_ENTRIES) {
		u32 index = scheduler->queued++ % HFI_LOOPBACK_ENTRIES;
		struct hfi_loopback *entry = &scheduler->loopback[index];

		hfi_loopback_fill(entry, packet);
		entry->done = done;
		entry->owner = qp;
		entry->cookie = cookie;
		hfi_mark_due(ibport, HFI_WAIT_LOOPBACK);
		err = 0;
	}
	spin_unlock(&ib->schedule_lock);
	return err;
}

/* Delivers the loopback packets up to @end. Each entry is free before its sender hears of it. */
static void hfi_loopback_deliver(struct hfi_ibport *ibport, u32 end)
{
	struct hfi_scheduler *scheduler = &ibport->scheduler;
	struct hfi_ibdev *ib = hfi_ibport_dev(ibport);
	struct hfi_rx_batch batch = {};

	rcu_read_lock();
	while (scheduler->delivered != end) {
		u32 index = scheduler->delivered % HFI_LOOPBACK_ENTRIES;
		struct hfi_loopback *entry = &scheduler->loopback[index];
		void *owner = entry->owner, *cookie = entry->cookie;
		hfi_sdma_done_t *done = entry->done;

		hfi_deliver(ibport->port, &entry->packet, &batch);

		spin_lock_irq(&ib->schedule_lock);
		scheduler->delivered++;
		WRITE_ONCE(scheduler->wakeups, scheduler->wakeups + 1);
		spin_unlock_irq(&ib->schedule_lock);
		done(owner, cookie, 0);
	}
	hfi_rx_batch_end(ibport->port, &batch);
	rcu_read_unlock();
}

/* Gives the first QP of a list its turn. If it finds no room, nor would the others. */
static void hfi_serve_list(struct hfi_ibport *ibport, enum hfi_wait wait)
{
	struct list_head *list = &ibport->scheduler.waiting[wait];
	struct hfi_ibdev *ib = hfi_ibport_dev(ibport);
	bool more = false;
	struct hfi_qp *qp;

	rcu_read_lock();
	spin_lock_irq(&ib->schedule_lock);
	qp = list_first_entry_or_null(list, struct hfi_qp, waiter);
	if (qp)
		list_del_init(&qp->waiter);
	spin_unlock_irq(&ib->schedule_lock);
	if (qp) {
		spin_lock_irq(&qp->lock);
		more = hfi_qp_progress(qp) != wait || qp->ibport != ibport;
		spin_unlock_irq(&qp->lock);
	}
	rcu_read_unlock();

	if (!more)
		return;
	spin_lock_irq(&ib->schedule_lock);
	if (!list_empty(list))
		hfi_mark_due(ibport, wait);
	spin_unlock_irq(&ib->schedule_lock);
}

/* Whoever gets true must call hfi_port_serve(), and nobody else serves the port until then. */
bool hfi_port_claim(struct hfi_ibport *ibport)
{
	struct hfi_ibdev *ib = hfi_ibport_dev(ibport);
	unsigned long flags;
	bool free;

	spin_lock_irqsave(&ib->schedule_lock, flags);
	free = !ibport->scheduler.claimed;
	ibport->scheduler.claimed = true;
	spin_unlock_irqrestore(&ib->schedule_lock, flags);
	return free;
}

/* In process context, with no lock held. */
void hfi_port_serve(struct hfi_ibport *ibport)
{
	struct hfi_scheduler *scheduler = &ibport->scheduler;
	struct hfi_ibdev *ib = hfi_ibport_dev(ibport);

	spin_lock_irq(&ib->schedule_lock);
	for (int round = 0; round < HFI_ROUNDS && scheduler->due; round++) {
		unsigned long due = scheduler->due, wait;
		u32 queued = scheduler->queued;

		scheduler->due = 0;
		spin_unlock_irq(&ib->schedule_lock);
		hfi_loopback_deliver(ibport, queued);
		for_each_set_bit(wait, &due, HFI_WAITS)
			hfi_serve_list(ibport, wait);
		spin_lock_irq(&ib->schedule_lock);
	}
	scheduler->claimed = false;
	if (scheduler->due)
		queue_work(ib->wq, &scheduler->work);
	spin_unlock_irq(&ib->schedule_lock);
}

static void hfi_scheduler_work(struct work_struct *work)
{
	struct hfi_ibport *ibport = container_of(work, struct hfi_ibport, scheduler.work);

	if (hfi_port_claim(ibport))
		hfi_port_serve(ibport);
}

/* The caller frees @loopback. */
int hfi_scheduler_init(struct hfi_ibport *ibport)
{
	struct hfi_scheduler *scheduler = &ibport->scheduler;

	INIT_WORK(&scheduler->work, hfi_scheduler_work);
	for (int wait = 0; wait < HFI_WAITS; wait++)
		INIT_LIST_HEAD(&scheduler->waiting[wait]);
	/* Just over a power of two, which kmalloc() would double. */
	scheduler->loopback = vcalloc(HFI_LOOPBACK_ENTRIES, sizeof(*scheduler->loopback));
	return scheduler->loopback ? 0 : -ENOMEM;
}

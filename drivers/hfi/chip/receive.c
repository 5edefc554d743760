// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Takes ordinary InfiniBand packets from a port's kernel contexts, and hands them to the verbs.
 *
 * The first packet interrupts at once, and no other does until the queue has been emptied. So an
 * idle link has no added latency, and a busy one few interrupts.
 */
#include <rdma/ib_hdrs.h>
#include <rdma/ib_pack.h>

#include "internal.h"

#define HFI_RECEIVE_BUDGET	64
/* Never reached while we ask for single packets; the chip wants it set before the head. */
#define HFI_RECEIVE_TIMEOUT	375
/* The chip has at least 1,024 eager buffers, so it does not miss these few. */
#define HFI_EAGER_BATCH		16
#define HFI_RHF_PLACE		(HFI_HDRQ_ENTRY_SIZE - HFI_RHF_SIZE)

/* Returns the flags of an entry that has arrived, or 0. */
static u64 hfi_receive_peek(const struct hfi_receive *receive, u32 head, u8 sequence)
{
	const __le64 *flags = receive->entries + head * HFI_HDRQ_ENTRY_SIZE + HFI_RHF_PLACE;
	u64 rhf = le64_to_cpu(READ_ONCE(*flags));

	return FIELD_GET(HFI_RHF_SEQUENCE, rhf) == sequence ? rhf : 0;
}

static bool hfi_ieth_is_payload(const struct hfi_received *packet)
{
	const struct ib_header *hdr = packet->header;
	const struct ib_other_headers *ohdr = &hdr->u.oth;
	u8 opcode;

	if (packet->header_len == IB_LRH_BYTES + IB_GRH_BYTES + IB_BTH_BYTES)
		ohdr = &hdr->u.l.oth;
	else if (packet->header_len != IB_LRH_BYTES + IB_BTH_BYTES)
		return false;
	opcode = be32_to_cpu(ohdr->bth[0]) >> IB_BTH_OPCODE_SHIFT;
	return opcode == IB_OPCODE_RC_SEND_ONLY_WITH_INVALIDATE ||
	       opcode == IB_OPCODE_RC_SEND_LAST_WITH_INVALIDATE;
}

/*
 * If the chip counts the key of a send with invalidate as payload, a full packet overflows the
 * largest buffer that it is known to have. We try the next size only once that has happened, and
 * go back for good if the chip does not fill the first such buffer. The sender repeats the packet.
 * The context receives nothing during the change, so no other oversized packet may cause it.
 */
static void hfi_receive_check_eager(struct hfi_receive *receive, const struct hfi_received *packet,
				    u32 payload_len)
{
	bool too_small = payload_len > HFI_EAGER_SIZE && hfi_ieth_is_payload(packet) &&
			 !receive->larger_failed;

	if (receive->ctxt.eager_size == HFI_EAGER_SIZE ? too_small : !receive->eager_works)
		queue_work(system_highpri_wq, &receive->resize);
}

/* Returns false if the flags make no sense. */
static bool hfi_receive_parse(struct hfi_receive *receive, u64 rhf, struct hfi_received *packet)
{
	struct hfi_ctxt *ctxt = &receive->ctxt;
	u32 offset = 4 * FIELD_GET(HFI_RHF_OFFSET, rhf);
	u32 index = FIELD_GET(HFI_RHF_EAGER_INDEX, rhf);
	u32 place = index * ctxt->eager_size;
	int payload_len;

	if (rhf & HFI_RHF_EAGER_USED) {
		if (unlikely(index >= ctxt->eager_count))
			return false;
		receive->eager = index;
	}
	if (unlikely(offset >= HFI_RHF_PLACE))
		return false;

	packet->header = receive->entries + receive->head * HFI_HDRQ_ENTRY_SIZE + offset;
	packet->header_len = HFI_RHF_PLACE - offset;
	packet->len = 4 * FIELD_GET(HFI_RHF_DWORDS, rhf);
	packet->payload = NULL;
	packet->corrupt = rhf & HFI_RHF_ERRORS;
	payload_len = packet->len - packet->header_len - IB_ICRC_BYTES;
	if (unlikely(packet->corrupt)) {
		if ((rhf & HFI_RHF_ERRORS) == HFI_RHF_ERR_TID && payload_len > 0)
			hfi_receive_check_eager(receive, packet, payload_len);
		return true;
	}

	/* Headers end at the flags, so the longest one read from here would leave the queue. */
	if (unlikely(receive->head == HFI_HDRQ_ENTRIES - 1)) {
		memcpy_and_pad(receive->moved, sizeof(receive->moved), packet->header,
			       packet->header_len, 0);
		packet->header = receive->moved;
	}
	if (rhf & HFI_RHF_EAGER_USED) {
		packet->payload = page_address(ctxt->eager[place / HFI_EAGER_CHUNK_SIZE].page) +
				  place % HFI_EAGER_CHUNK_SIZE;
		receive->eager_works = true;
	}
	return FIELD_GET(HFI_RHF_TYPE, rhf) == HFI_RHF_VERBS &&
	       payload_len <= (int)ctxt->eager_size;
}

bool hfi_receive_next(struct hfi_receive *receive, struct hfi_received *packet)
{
	u64 rhf = hfi_receive_peek(receive, receive->head, receive->sequence);

	if (!rhf)
		return false;
	/* The chip writes the flags last, so the packet is read after them. */
	dma_rmb();
	if (unlikely(!hfi_receive_parse(receive, rhf, packet))) {
		weft_count(&receive->ctxt.port->dev->wdev, WEFT_COUNT_BAD_ENTRIES);
		packet->corrupt = true;
	}
	receive->head = (receive->head + 1) % HFI_HDRQ_ENTRIES;
	receive->sequence = receive->sequence % HFI_RHF_LAST_SEQUENCE + 1;
	return true;
}

/* Gives the chip back what we have read, and with @arm asks it to interrupt for the next packet. */
static void hfi_receive_release(struct hfi_receive *receive, bool arm)
{
	void __iomem *reg = hfi_ctxt_reg(&receive->ctxt, HFI_USER_REG_HEADER_HEAD);
	u64 head = receive->head * HFI_HEADER_ENTRY_DWORDS |
		   FIELD_PREP(HFI_HEAD_INTERRUPT_AFTER, arm);

	if ((receive->eager - receive->eager_head) % receive->ctxt.eager_count >= HFI_EAGER_BATCH) {
		receive->eager_head = receive->eager;
		writeq(receive->eager, hfi_ctxt_reg(&receive->ctxt, HFI_USER_REG_EAGER_HEAD));
	}
	writeq(head, reg);
	/* The chip is only known to take the request when it is written twice. */
	if (arm)
		writeq(head, reg);
}

static int hfi_receive_poll(struct irq_poll *poll, int budget)
{
	struct hfi_receive *receive = container_of(poll, struct hfi_receive, poll);
	struct hfi_port *port = receive->ctxt.port;
	int done = port->dev->upcalls->receive(port, receive, budget);
	u8 sequence;
	u32 head;

	/* An interrupt that this forgets was cleared before the request below. */
	smp_store_mb(receive->interrupted, false);
	hfi_receive_release(receive, done < budget);
	if (done == budget)
		return done;

	head = receive->head;
	sequence = receive->sequence;
	irq_poll_complete(poll);
	/*
	 * An interrupt before that scheduled nothing. Its posted clear may yet swallow the one that
	 * we have asked for, whose packet is still to come, so we must then ask again.
	 */
	smp_mb();
	if (READ_ONCE(receive->interrupted) || hfi_receive_peek(receive, head, sequence))
		irq_poll_sched(poll);
	return done;
}

void hfi_receive_interrupt(struct hfi_receive *receive)
{
	/* Either the running poll sees this, or it has ended and is scheduled again. */
	smp_store_mb(receive->interrupted, true);
	irq_poll_sched(&receive->poll);
}

static void hfi_receive_enable(struct hfi_receive *receive)
{
	struct hfi_ctxt *ctxt = &receive->ctxt;

	receive->head = 0;
	receive->sequence = 1;
	receive->eager = 0;
	receive->eager_head = 0;
	hfi_write(ctxt->port->dev, HFI_REG_RCV_TIMEOUT(ctxt->index), HFI_RECEIVE_TIMEOUT);
	hfi_ctxt_enable(ctxt, true);
	irq_poll_enable(&receive->poll);
	hfi_ctxt_arm(ctxt);
}

static void hfi_receive_disable(struct hfi_receive *receive)
{
	irq_poll_disable(&receive->poll);
	hfi_ctxt_enable(&receive->ctxt, false);
}

/* The poll is disabled. If memory is short, the next packet that is lost asks again. */
static void hfi_receive_change_eager(struct hfi_receive *receive)
{
	struct hfi_ctxt *ctxt = &receive->ctxt;

	if (ctxt->eager_size == HFI_EAGER_SIZE) {
		if (!hfi_ctxt_resize_eager(ctxt, 2 * HFI_EAGER_SIZE))
			receive->eager_works = false;
	} else if (!hfi_ctxt_resize_eager(ctxt, HFI_EAGER_SIZE)) {
		receive->larger_failed = true;
		hfi_port_warn(ctxt->port, "a full send with invalidate needs an MTU of 2048\n");
	}
}

static void hfi_receive_resize_work(struct work_struct *work)
{
	struct hfi_receive *receive = container_of(work, struct hfi_receive, resize);

	mutex_lock(&receive->lock);
	if (receive->running) {
		hfi_receive_disable(receive);
		/* What the poll has asked for meanwhile is about the old size. */
		cancel_work(work);
		hfi_receive_change_eager(receive);
		hfi_receive_enable(receive);
	}
	mutex_unlock(&receive->lock);
}

void hfi_receive_start(struct hfi_port *port)
{
	for (u32 n = 0; n < port->dev->kernel_ctxts; n++) {
		struct hfi_receive *receive = port->receive[n];

		mutex_lock(&receive->lock);
		receive->running = true;
		hfi_receive_enable(receive);
		mutex_unlock(&receive->lock);
	}
}

void hfi_receive_stop(struct hfi_port *port)
{
	for (u32 n = 0; n < port->dev->kernel_ctxts; n++) {
		struct hfi_receive *receive = port->receive[n];

		mutex_lock(&receive->lock);
		receive->running = false;
		hfi_receive_disable(receive);
		mutex_unlock(&receive->lock);
		cancel_work_sync(&receive->resize);
	}
}

int hfi_receive_init(struct hfi_port *port)
{
	struct device *device = &port->dev->pdev->dev;

	for (u32 n = 0; n < port->dev->kernel_ctxts; n++) {
		struct hfi_receive *receive = devm_kzalloc(device, sizeof(*receive), GFP_KERNEL);
		int err;

		if (!receive)
			return -ENOMEM;
		port->receive[n] = receive;
		mutex_init(&receive->lock);
		INIT_WORK(&receive->resize, hfi_receive_resize_work);
		irq_poll_init(&receive->poll, HFI_RECEIVE_BUDGET, hfi_receive_poll);
		irq_poll_disable(&receive->poll);
		err = hfi_ctxt_create(&receive->ctxt, port, hfi_kernel_ctxt(port, n));
		if (err)
			return err;
		receive->entries = page_address(receive->ctxt.hdrq_page);
		err = devm_add_action_or_reset(device, hfi_ctxt_free_memory, &receive->ctxt);
		if (err)
			return err;
	}
	return 0;
}

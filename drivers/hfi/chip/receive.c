// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Takes ordinary InfiniBand packets from a port's own context, and hands them to the verbs.
 *
 * The first packet interrupts at once, and no other does until the queue has been emptied. So an
 * idle link has no added latency, and a busy one few interrupts.
 */
#include <linux/irq_poll.h>

#include "internal.h"

#define HFI_RECEIVE_BUDGET	64
/* Never reached while we ask for single packets; the chip wants it set before the head. */
#define HFI_RECEIVE_TIMEOUT	375
#define HFI_RHF_PLACE		(HFI_HDRQ_ENTRY_SIZE - HFI_RHF_SIZE)

/* Only @poll touches this while it is enabled. */
struct hfi_receive {
	struct hfi_ctxt ctxt;
	void *entries;
	struct irq_poll poll;
	/* The next entry, and the sequence number that it will have. */
	u32 head;
	u8 sequence;
	/* The latest eager buffer that the chip has not been given back, or -1. */
	int eager;
};

/* Returns the flags of an entry that has arrived, or 0. */
static u64 hfi_receive_peek(const struct hfi_receive *receive, u32 head, u8 sequence)
{
	const __le64 *flags = receive->entries + head * HFI_HDRQ_ENTRY_SIZE + HFI_RHF_PLACE;
	u64 rhf = le64_to_cpu(READ_ONCE(*flags));

	return FIELD_GET(HFI_RHF_SEQUENCE, rhf) == sequence ? rhf : 0;
}

/* Returns false if the flags make no sense. */
static bool hfi_receive_one(struct hfi_receive *receive, u64 rhf)
{
	struct hfi_ctxt *ctxt = &receive->ctxt;
	void *entry = receive->entries + receive->head * HFI_HDRQ_ENTRY_SIZE;
	u32 offset = 4 * FIELD_GET(HFI_RHF_OFFSET, rhf);
	u32 index = FIELD_GET(HFI_RHF_EAGER_INDEX, rhf);
	struct hfi_received packet = {
		.header = entry + offset,
		.header_len = HFI_RHF_PLACE - offset,
		.len = 4 * FIELD_GET(HFI_RHF_DWORDS, rhf),
		.errors = upper_32_bits(rhf & HFI_RHF_ERRORS),
	};
	u8 moved[HFI_MAX_HEADER] __aligned(8);

	if (rhf & HFI_RHF_EAGER_USED) {
		if (unlikely(index >= ctxt->eager_count))
			return false;
		receive->eager = index;
	}
	if (unlikely(offset >= HFI_RHF_PLACE ||
		     (FIELD_GET(HFI_RHF_TYPE, rhf) != HFI_RHF_VERBS && !packet.errors)))
		return false;

	/* Headers end at the flags, so the longest one read from here would leave the queue. */
	if (unlikely(receive->head == HFI_HDRQ_ENTRIES - 1)) {
		memcpy_and_pad(moved, sizeof(moved), packet.header, packet.header_len, 0);
		packet.header = moved;
	}
	if (rhf & HFI_RHF_EAGER_USED && !packet.errors) {
		size_t place = index * HFI_EAGER_SIZE;
		const struct hfi_eager_chunk *chunk = &ctxt->eager[place / HFI_EAGER_CHUNK_SIZE];

		packet.payload = page_address(chunk->page) + place % HFI_EAGER_CHUNK_SIZE;
	}
	hfi_verbs_receive(ctxt->port, &packet);
	return true;
}

/* Gives the chip back what we have read, and with @arm asks it to interrupt for the next packet. */
static void hfi_receive_release(struct hfi_receive *receive, bool arm)
{
	void __iomem *reg = hfi_ctxt_reg(&receive->ctxt, HFI_USER_REG_HEADER_HEAD);
	u64 head = receive->head * HFI_HEADER_ENTRY_DWORDS |
		   FIELD_PREP(HFI_HEAD_INTERRUPT_AFTER, arm);

	if (receive->eager >= 0)
		writeq(receive->eager, hfi_ctxt_reg(&receive->ctxt, HFI_USER_REG_EAGER_HEAD));
	receive->eager = -1;
	writeq(head, reg);
	/* The chip is only known to take the request when it is written twice. */
	if (arm)
		writeq(head, reg);
}

static int hfi_receive_poll(struct irq_poll *poll, int budget)
{
	struct hfi_receive *receive = container_of(poll, struct hfi_receive, poll);
	u8 sequence;
	int done;
	u32 head;

	for (done = 0; done < budget; done++) {
		u64 rhf = hfi_receive_peek(receive, receive->head, receive->sequence);

		if (!rhf)
			break;
		/* The chip writes the flags last, so the packet is read after them. */
		dma_rmb();
		if (unlikely(!hfi_receive_one(receive, rhf)))
			weft_count(&receive->ctxt.port->dev->wdev, WEFT_COUNT_BAD_ENTRIES);
		receive->head = (receive->head + 1) % HFI_HDRQ_ENTRIES;
		receive->sequence = receive->sequence % HFI_RHF_LAST_SEQUENCE + 1;
	}
	if (done)
		hfi_verbs_receive_done(receive->ctxt.port);
	hfi_receive_release(receive, done < budget);
	if (done == budget)
		return done;

	head = receive->head;
	sequence = receive->sequence;
	irq_poll_complete(poll);
	/* An interrupt before that scheduled nothing, so the look below must see its packet. */
	smp_mb();
	if (hfi_receive_peek(receive, head, sequence))
		irq_poll_sched(poll);
	return done;
}

void hfi_receive_interrupt(struct hfi_port *port)
{
	irq_poll_sched(&port->receive->poll);
}

void hfi_receive_start(struct hfi_port *port)
{
	struct hfi_receive *receive = port->receive;

	hfi_write(port->dev, HFI_REG_RCV_TIMEOUT(port->index), HFI_RECEIVE_TIMEOUT);
	hfi_ctxt_enable(&receive->ctxt, true);
	irq_poll_enable(&receive->poll);
	hfi_ctxt_arm(&receive->ctxt);
}

void hfi_receive_stop(struct hfi_port *port)
{
	irq_poll_disable(&port->receive->poll);
	hfi_ctxt_enable(&port->receive->ctxt, false);
}

int hfi_receive_init(struct hfi_port *port)
{
	struct device *device = &port->dev->pdev->dev;
	struct hfi_receive *receive = devm_kzalloc(device, sizeof(*receive), GFP_KERNEL);
	int err;

	if (!receive)
		return -ENOMEM;
	port->receive = receive;
	receive->sequence = 1;
	receive->eager = -1;
	irq_poll_init(&receive->poll, HFI_RECEIVE_BUDGET, hfi_receive_poll);
	irq_poll_disable(&receive->poll);
	err = hfi_ctxt_create(&receive->ctxt, port, port->index);
	if (err)
		return err;
	receive->entries = page_address(receive->ctxt.hdrq_page);
	return devm_add_action_or_reset(device, hfi_ctxt_free_memory, &receive->ctxt);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Event queues and their interrupts.
 *
 * The device is never told how far we have read, and writes over whatever is
 * unread. An entry's colour cannot show that, for it comes back every second
 * lap. So we erase each entry that we take, and ignore the colours: the device
 * has lapped us if it has written the entry before the first unread one.
 */
#include <linux/dma-mapping.h>
#include <weft/trace.h>

#include "rdma.h"

/* As in Linux. Firmware that wrapped sooner than we expect would silence the queue. */
#define IONIC_EQ_DEPTH_SHIFT	10
#define IONIC_EQ_DEPTH		BIT(IONIC_EQ_DEPTH_SHIFT)
#define IONIC_EQ_SIZE		(IONIC_EQ_DEPTH << IONIC_EQE_SHIFT)

/* A lap is looked for this often, so that a device that we keep up with does not seem to lap. */
#define IONIC_EQ_BATCH		64

/* No event has this type. */
#define IONIC_EQE_ERASED	cpu_to_be32(U32_MAX)

static bool ionic_eqe_written(const struct ionic_eq *eq, u32 counter)
{
	return READ_ONCE(eq->entries[counter % IONIC_EQ_DEPTH]) != IONIC_EQE_ERASED;
}

static void ionic_eq_erase(struct ionic_eq *eq)
{
	memset(eq->entries, U8_MAX, IONIC_EQ_SIZE);
}

/* Returns any entry that has been written, or NULL. */
static __be32 *ionic_eq_scan(const struct ionic_eq *eq)
{
	return PTR_ALIGN_DOWN(memchr_inv(eq->entries, U8_MAX, IONIC_EQ_SIZE), sizeof(__be32));
}

static bool ionic_eq_ready(struct weft_eq *core)
{
	const struct ionic_eq *eq = container_of(core, struct ionic_eq, core);

	if (eq->state != IONIC_EQ_IN_STEP)
		return ionic_eq_scan(eq);
	return ionic_eqe_written(eq, core->consumer);
}

/* All that the device has written since the ring was emptied is one run of entries. */
static void ionic_eq_search(struct ionic_eq *eq)
{
	const __be32 *found = ionic_eq_scan(eq);
	u32 i;

	if (!found)
		return;
	eq->core.consumer = found - eq->entries;
	for (i = 0; i < IONIC_EQ_DEPTH && ionic_eqe_written(eq, eq->core.consumer - 1); i++)
		eq->core.consumer--;
	eq->state = IONIC_EQ_IN_STEP;
}

static void ionic_eq_recover(struct ionic_eq *eq)
{
	ionic_eq_erase(eq);
	/* What the device wrote meanwhile may have gaps, so it would mislead the search. */
	mb();
	eq->state = ionic_eq_scan(eq) ? IONIC_EQ_LAPPED : IONIC_EQ_SEARCHING;

	/* Only now, so that this covers every event that was erased. */
	if (eq->number < eq->rdma->limits.pipes)
		ionic_rdma_fail_soon(eq->rdma, "its asynchronous events overran their queue");
	else
		weft_eq_overrun(&eq->core);
}

static u32 ionic_eq_poll_batch(struct ionic_eq *eq)
{
	u32 start = eq->core.consumer, done;

	for (done = 0; done < IONIC_EQ_BATCH && ionic_eqe_written(eq, start + done); done++) {
		__be32 *entry = &eq->entries[eq->core.consumer++ % IONIC_EQ_DEPTH];
		u32 event = be32_to_cpu(READ_ONCE(*entry));

		WRITE_ONCE(*entry, IONIC_EQE_ERASED);
		/* The handler must see the completions that the event announces. */
		dma_rmb();
		trace_weft_event(eq->rdma->dev->pdev, eq->core.vector,
				 event & (IONIC_EQE_TYPE | IONIC_EQE_CODE),
				 FIELD_GET(IONIC_EQE_QUEUE, event));
		ionic_handle_event(eq, event);
	}

	/* If one of those stores erased an event of the next lap, this load must show it. */
	mb();
	if (unlikely(ionic_eqe_written(eq, start - 1)))
		eq->state = IONIC_EQ_LAPPED;
	return done;
}

static irqreturn_t ionic_eq_interrupt(int irq, void *data)
{
	struct ionic_eq *eq = container_of(data, struct ionic_eq, core);
	unsigned long flags;
	u32 done;

	spin_lock_irqsave(&eq->core.lock, flags);
	if (unlikely(eq->state == IONIC_EQ_SEARCHING))
		ionic_eq_search(eq);
	/* An event beyond one lap came while the vector was masked, and will interrupt again. */
	for (done = 0; eq->state == IONIC_EQ_IN_STEP && done < IONIC_EQ_DEPTH;
	     done += IONIC_EQ_BATCH)
		if (ionic_eq_poll_batch(eq) < IONIC_EQ_BATCH)
			break;
	if (unlikely(eq->state == IONIC_EQ_LAPPED))
		ionic_eq_recover(eq);

	/* Unlike the Ethernet queues' vectors, these are given no credits back. */
	ionic_vector_credit(eq->rdma->dev, eq->core.vector, 0, IONIC_CREDITS_UNMASK);
	spin_unlock_irqrestore(&eq->core.lock, flags);
	return IRQ_HANDLED;
}

static const struct weft_eq_ops ionic_eq_ops = {
	.interrupt = ionic_eq_interrupt,
	.ready = ionic_eq_ready,
};

static int ionic_eq_alloc(struct ionic_rdma *rdma, struct ionic_eq *eq, u32 number)
{
	static const char *const async_names[IONIC_MAX_PIPES] = { "async0", "async1" };
	u32 pipes = rdma->limits.pipes;
	int err;

	weft_eq_init(&eq->core, &rdma->wdev, &ionic_eq_ops,
		     ionic_first_rdma_vector(rdma->dev) + number);
	eq->rdma = rdma;
	eq->number = number;
	eq->entries = dma_alloc_coherent(ionic_device(rdma), IONIC_EQ_SIZE, &eq->dma, GFP_KERNEL);
	if (!eq->entries)
		return -ENOMEM;
	ionic_eq_erase(eq);

	ionic_vector_reset(rdma->dev, eq->core.vector);
	/* Both pipes' halves of a completion vector go to one CPU, where their CQs' lock is. */
	err = weft_eq_start(&eq->core, number < pipes ? async_names[number] : NULL,
			    number / pipes - 1);
	if (err)
		dma_free_coherent(ionic_device(rdma), IONIC_EQ_SIZE, eq->entries, eq->dma);
	return err;
}

static void ionic_eq_free(struct ionic_rdma *rdma, struct ionic_eq *eq)
{
	weft_eq_stop(&eq->core);
	/* Only now, since the handler unmasks it. */
	ionic_vector_mask(rdma->dev, eq->core.vector, true);
	dma_free_coherent(ionic_device(rdma), IONIC_EQ_SIZE, eq->entries, eq->dma);
}

/* After a failure too, the caller resets the device and then calls ionic_eqs_destroy(). */
int ionic_eqs_create(struct ionic_rdma *rdma)
{
	u32 count = rounddown(rdma->dev->rdma_vectors, rdma->limits.pipes);
	u32 base = le32_to_cpu(ionic_identity(rdma)->eq.base);
	int err;

	rdma->eqs = kzalloc_objs(*rdma->eqs, count);
	if (!rdma->eqs)
		return -ENOMEM;

	while (rdma->eq_count < count) {
		struct ionic_eq *eq = &rdma->eqs[rdma->eq_count];

		err = ionic_eq_alloc(rdma, eq, rdma->eq_count);
		if (err)
			return err;

		/* As in the vendor's driver, only this command adds the base. */
		err = ionic_rdma_queue_cmd(rdma, IONIC_CMD_RDMA_CREATE_EQ, base + eq->number,
					   eq->core.vector, eq->dma, IONIC_EQ_DEPTH_SHIFT,
					   IONIC_EQE_SHIFT);
		if (err) {
			ionic_eq_free(rdma, eq);
			if (rdma->eq_count < IONIC_MIN_EQS || ionic_rdma_failed(rdma))
				return err;
			dev_warn(ionic_device(rdma), "the firmware gave only %u of %u event queues\n",
				 rdma->eq_count, count);
			break;
		}
		ionic_vector_mask(rdma->dev, eq->core.vector, false);
		rdma->eq_count++;
	}
	rdma->ibdev.num_comp_vectors =
		min(rdma->eq_count / rdma->limits.pipes - 1, num_online_cpus());
	return 0;
}

void ionic_eqs_destroy(struct ionic_rdma *rdma)
{
	while (rdma->eq_count)
		ionic_eq_free(rdma, &rdma->eqs[--rdma->eq_count]);
	kfree(rdma->eqs);
}

/* Routes a CQ's completion events. A pipe writes only to EQs of its own. */
int ionic_eq_attach(struct ionic_rdma *rdma, struct ionic_pipe_cq *cq, u32 comp_vector)
{
	cq->eq = &rdma->eqs[(1 + comp_vector) * rdma->limits.pipes + cq->pipe];
	return weft_eq_attach(&cq->eq->core, cq->number, cq->object.notifier);
}

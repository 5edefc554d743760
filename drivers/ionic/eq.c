// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Event queues and their interrupts.
 */
#include <linux/dma-mapping.h>
#include <weft/trace.h>

#include "rdma.h"

/* The device cannot be told to wait, so this many events at once is the most a vector takes. */
#define IONIC_EQ_DEPTH_SHIFT	12
#define IONIC_EQ_DEPTH		BIT(IONIC_EQ_DEPTH_SHIFT)
#define IONIC_EQ_SIZE		(IONIC_EQ_DEPTH << IONIC_EQE_SHIFT)

/* Returns whether the device has written entry number @counter. */
static bool ionic_eq_read(const struct ionic_eq *eq, u32 counter, u32 *event)
{
	*event = be32_to_cpu(READ_ONCE(eq->entries[counter % IONIC_EQ_DEPTH]));
	return (bool)(*event & IONIC_EQE_COLOR) != (bool)(counter & IONIC_EQ_DEPTH);
}

static irqreturn_t ionic_eq_interrupt(int irq, void *data)
{
	struct ionic_eq *eq = data;
	u32 end = eq->consumer + IONIC_EQ_DEPTH;
	u32 event;

	/* An event beyond one lap came while the vector was masked, and will interrupt again. */
	while (eq->consumer != end && ionic_eq_read(eq, eq->consumer, &event)) {
		/* The handler must see the completions that the event announces. */
		dma_rmb();
		trace_weft_event(eq->rdma->dev->pdev, eq->vector,
				 event & (IONIC_EQE_TYPE | IONIC_EQE_CODE),
				 FIELD_GET(IONIC_EQE_QUEUE, event));
		ionic_handle_event(eq, event);
		WRITE_ONCE(eq->consumer, eq->consumer + 1);
	}

	/* Unlike the Ethernet queues' vectors, these are given no credits back. */
	ionic_vector_credit(eq->rdma->dev, eq->vector, 0, IONIC_CREDITS_UNMASK);
	return IRQ_HANDLED;
}

/* A vector masks itself as it fires, so one lost interrupt would silence it for good. */
void ionic_eqs_check(struct ionic_rdma *rdma)
{
	struct ionic_dev *dev = rdma->dev;
	struct ionic_eq *eq;

	for (eq = rdma->eqs; eq < rdma->eqs + rdma->eq_count; eq++) {
		u32 consumer = READ_ONCE(eq->consumer), event;

		if (weft_irq_is_lost(&dev->health, &eq->watch, consumer,
				     ionic_eq_read(eq, consumer, &event)))
			weft_irq_poll_handler(dev->pdev, eq->vector, ionic_eq_interrupt, eq);
	}
}

static int ionic_eq_request_irq(struct ionic_rdma *rdma, struct ionic_eq *eq)
{
	struct pci_dev *pdev = rdma->dev->pdev;
	u32 pipes = rdma->limits.pipes;

	/* Both pipes' halves of a completion vector go to one CPU, where their CQs' lock is. */
	if (eq->number >= pipes)
		return weft_irq_request_spread(pdev, eq->vector, eq->number / pipes - 1,
					       ionic_eq_interrupt, eq);
	return pci_request_irq(pdev, eq->vector, ionic_eq_interrupt, NULL, eq, "%s-async%u@%s",
			       KBUILD_MODNAME, eq->number, pci_name(pdev));
}

static int ionic_eq_alloc(struct ionic_rdma *rdma, struct ionic_eq *eq, u32 number)
{
	int err;

	eq->rdma = rdma;
	eq->number = number;
	eq->vector = IONIC_FIRST_RDMA_VECTOR + number;
	xa_init(&eq->cqs);
	eq->entries = dma_alloc_coherent(ionic_device(rdma), IONIC_EQ_SIZE, &eq->dma, GFP_KERNEL);
	if (!eq->entries)
		return -ENOMEM;

	ionic_vector_reset(rdma->dev, eq->vector);
	err = ionic_eq_request_irq(rdma, eq);
	if (err)
		dma_free_coherent(ionic_device(rdma), IONIC_EQ_SIZE, eq->entries, eq->dma);
	return err;
}

/* After a failure too, the caller resets the device and then calls ionic_eqs_destroy(). */
int ionic_eqs_create(struct ionic_rdma *rdma)
{
	u32 count = rounddown(rdma->dev->rdma_vectors, rdma->limits.pipes);
	int err;

	rdma->eqs = kzalloc_objs(*rdma->eqs, count);
	if (!rdma->eqs)
		return -ENOMEM;

	while (rdma->eq_count < count) {
		struct ionic_eq *eq = &rdma->eqs[rdma->eq_count];

		err = ionic_eq_alloc(rdma, eq, rdma->eq_count);
		if (err)
			return err;
		rdma->eq_count++;

		err = ionic_rdma_queue_cmd(rdma, IONIC_CMD_RDMA_CREATE_EQ, eq->number, eq->vector,
					   eq->dma, IONIC_EQ_DEPTH_SHIFT, IONIC_EQE_SHIFT);
		if (err)
			return err;
		ionic_vector_mask(rdma->dev, eq->vector, false);
	}
	rdma->ibdev.num_comp_vectors = count / rdma->limits.pipes - 1;
	return 0;
}

void ionic_eqs_destroy(struct ionic_rdma *rdma)
{
	while (rdma->eq_count) {
		struct ionic_eq *eq = &rdma->eqs[--rdma->eq_count];

		weft_irq_free(rdma->dev->pdev, eq->vector, eq);
		/* Only now, since the handler unmasks it. */
		ionic_vector_mask(rdma->dev, eq->vector, true);
		xa_destroy(&eq->cqs);
		dma_free_coherent(ionic_device(rdma), IONIC_EQ_SIZE, eq->entries, eq->dma);
	}
	kfree(rdma->eqs);
}

/* Routes a CQ's completion events. A pipe writes only to EQs of its own. */
int ionic_eq_attach(struct ionic_rdma *rdma, struct ionic_pipe_cq *cq, u32 comp_vector, u32 pipe)
{
	cq->eq = &rdma->eqs[(1 + comp_vector) * rdma->limits.pipes + pipe];
	return xa_insert(&cq->eq->cqs, cq->number, cq, GFP_KERNEL);
}

/* On return no interrupt handler has the CQ in hand. */
void ionic_eq_detach(struct ionic_pipe_cq *cq)
{
	struct ionic_eq *eq = cq->eq;

	xa_erase(&eq->cqs, cq->number);
	weft_irq_synchronize(eq->rdma->dev->pdev, eq->vector);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Event queues and their interrupts.
 */
#include <linux/dma-mapping.h>

#include "cdma.h"

/* The device holds events back while a ring is full, so the depth costs only time. */
#define CDMA_EQ_DEPTH_SHIFT	8
#define CDMA_EQ_DEPTH		BIT(CDMA_EQ_DEPTH_SHIFT)
#define CDMA_EQ_SIZE		(CDMA_EQ_DEPTH * sizeof(struct cdma_eqe))

static bool cdma_eq_ready(struct weft_eq *core)
{
	const struct cdma_eq *eq = container_of(core, struct cdma_eq, core);
	u32 flags = le32_to_cpu(READ_ONCE(eq->entries[core->consumer % CDMA_EQ_DEPTH].flags));

	return (bool)(flags & CDMA_EQE_OWNER) == !(core->consumer & CDMA_EQ_DEPTH);
}

static irqreturn_t cdma_eq_interrupt(int irq, void *data)
{
	struct cdma_eq *eq = container_of(data, struct cdma_eq, core);
	unsigned long flags;
	u32 done;

	spin_lock_irqsave(&eq->core.lock, flags);
	/* The device can be no more than a lap ahead of the last doorbell. */
	for (done = 0; done < CDMA_EQ_DEPTH && cdma_eq_ready(&eq->core); done++) {
		/* The rest of the entry, and what it announces, were written before its flags. */
		dma_rmb();
		cdma_handle_event(eq, &eq->entries[eq->core.consumer++ % CDMA_EQ_DEPTH]);
	}
	if (done)
		writeq(FIELD_PREP(CDMA_EQ_DB_NUMBER, eq->number) |
		       FIELD_PREP(CDMA_EQ_DB_TYPE, eq->type) |
		       FIELD_PREP(CDMA_EQ_DB_CI, eq->core.consumer & CDMA_EQ_INDEX),
		       eq->dev->regs + CDMA_REG_EQ_DOORBELL);
	spin_unlock_irqrestore(&eq->core.lock, flags);
	return IRQ_HANDLED;
}

static const struct weft_eq_ops cdma_eq_ops = {
	.interrupt = cdma_eq_interrupt,
	.ready = cdma_eq_ready,
};

static irqreturn_t cdma_status_interrupt(int irq, void *data)
{
	cdma_check_status(data);
	return IRQ_HANDLED;
}

static int cdma_cmd_create_eq(struct cdma_eq *eq)
{
	const struct cdma_eq_context context = {
		.setup = cpu_to_le32(FIELD_PREP(CDMA_EQ_STATE, CDMA_EQ_VALID) |
				     FIELD_PREP(CDMA_EQ_ARM, CDMA_EQ_ARM_ALWAYS) | CDMA_EQ_WIDE),
		.size = le32_encode_bits(CDMA_EQ_DEPTH_SHIFT - CDMA_MIN_RING_SHIFT, CDMA_EQ_SHIFT),
		.ring = cpu_to_le32(lower_32_bits(eq->dma)),
		.address_high = cpu_to_le32(upper_32_bits(eq->dma)),
		.vector = le32_encode_bits(eq->core.vector, CDMA_EQ_VECTOR),
		.state = le32_encode_bits(CDMA_EQ_VALID, CDMA_EQ_STATE),
	};

	return cdma_mailbox_write(eq->dev,
				  eq->type == CDMA_EQ_ASYNC ? CDMA_CREATE_AEQ : CDMA_CREATE_CEQ,
				  eq->number, &context, sizeof(context));
}

static int cdma_eq_create(struct cdma_dev *dev, struct cdma_eq *eq, u32 vector)
{
	bool async = vector == CDMA_VECTOR_AEQ;
	struct pci_dev *pdev = dev->pdev;
	int err;

	weft_eq_init(&eq->core, &dev->wdev, &cdma_eq_ops, vector);
	eq->dev = dev;
	eq->type = async ? CDMA_EQ_ASYNC : CDMA_EQ_COMPLETION;
	eq->number = async ? 0 : vector - CDMA_VECTOR_FIRST_CEQ;
	eq->entries = dma_alloc_coherent(&pdev->dev, CDMA_EQ_SIZE, &eq->dma, GFP_KERNEL);
	if (!eq->entries)
		return -ENOMEM;

	err = weft_eq_start(&eq->core, async ? "async" : NULL, eq->number);
	if (err)
		goto err_free_entries;
	err = cdma_cmd_create_eq(eq);
	if (err)
		goto err_stop;
	return 0;

err_stop:
	weft_eq_stop(&eq->core);
err_free_entries:
	dma_free_coherent(&pdev->dev, CDMA_EQ_SIZE, eq->entries, eq->dma);
	return err;
}

static void cdma_eq_destroy(struct cdma_dev *dev, struct cdma_eq *eq)
{
	/* First, or a late handler could ring the doorbell of a queue that is gone. */
	weft_eq_stop(&eq->core);
	if (eq->type == CDMA_EQ_ASYNC) {
		dev->mailbox.eq = NULL;
		cdma_mailbox_release(dev, CDMA_DESTROY_AEQ, eq->number);
	} else {
		cdma_mailbox_release(dev, CDMA_DESTROY_CEQ, eq->number);
	}
	dma_free_coherent(&dev->pdev->dev, CDMA_EQ_SIZE, eq->entries, eq->dma);
}

static void cdma_eqs_destroy(struct cdma_dev *dev)
{
	while (dev->eq_count)
		cdma_eq_destroy(dev, &dev->eqs[--dev->eq_count]);
	kfree(dev->eqs);
}

static int cdma_eqs_create(struct cdma_dev *dev, u32 count)
{
	int err;
	u32 i;

	dev->eqs = kzalloc_objs(*dev->eqs, count);
	if (!dev->eqs)
		return -ENOMEM;

	for (i = 0; i < count; i++) {
		err = cdma_eq_create(dev, &dev->eqs[i], CDMA_VECTOR_AEQ + i);
		if (err) {
			cdma_eqs_destroy(dev);
			return err;
		}
		dev->eq_count++;
		dev->mailbox.eq = &dev->eqs[0].core;
	}
	return 0;
}

int cdma_eqs_start(struct cdma_dev *dev)
{
	u32 wanted = CDMA_VECTOR_FIRST_CEQ + min(dev->caps.ceqs, num_online_cpus());
	struct pci_dev *pdev = dev->pdev;
	int vectors, err;

	vectors = pci_alloc_irq_vectors(pdev, CDMA_VECTOR_FIRST_CEQ + 1, wanted, PCI_IRQ_MSIX);
	if (vectors < 0)
		return dev_err_probe(&pdev->dev, vectors, "cannot get %d MSI-X vectors\n",
				     CDMA_VECTOR_FIRST_CEQ + 1);
	dev->caps.ceqs = vectors - CDMA_VECTOR_FIRST_CEQ;

	err = pci_request_irq(pdev, CDMA_VECTOR_STATUS, cdma_status_interrupt, NULL, dev,
			      "%s-status@%s", KBUILD_MODNAME, pci_name(pdev));
	if (err)
		goto err_free_vectors;
	err = cdma_eqs_create(dev, vectors - CDMA_VECTOR_AEQ);
	if (err)
		goto err_free_irq;
	return 0;

err_free_irq:
	weft_irq_free(pdev, CDMA_VECTOR_STATUS, dev);
err_free_vectors:
	pci_free_irq_vectors(pdev);
	return err;
}

void cdma_eqs_stop(struct cdma_dev *dev)
{
	cdma_eqs_destroy(dev);
	weft_irq_free(dev->pdev, CDMA_VECTOR_STATUS, dev);
	pci_free_irq_vectors(dev->pdev);
}

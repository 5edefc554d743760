// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receive contexts: their header queues, eager buffers and expected TIDs, and which user has which.
 *
 * What users map comes from dma_alloc_pages(), since coherent memory need not have pages. Neither
 * they nor we synchronise it: the driver is for x86-64, where it is coherent and never bounced.
 */
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "internal.h"

#define HFI_LARGEST_CONFIG	2
#define HFI_XRC_OPCODES		5
/* Far longer than the rest of a packet takes to reach memory. */
#define HFI_DRAIN_US		100

static unsigned int user_contexts;
module_param(user_contexts, uint, 0444);
MODULE_PARM_DESC(user_contexts, "Least number of user contexts, up to 16 (default: one per CPU)");

static unsigned int receive_contexts = 1;
module_param(receive_contexts, uint, 0444);
MODULE_PARM_DESC(receive_contexts, "Contexts that receive a port's verbs packets: 1 to 7");

/**
 * struct hfi_ctxts - the receive contexts
 * @lock: protects all of this but @config and @taken, and the registers that it mirrors
 * @config: how the chip divides its eager entries
 * @control: the device's receive control register
 * @port_control: those of the ports
 * @taken: the contexts that users have, or are setting up or tearing down
 * @open: those of them that hear of events
 */
struct hfi_ctxts {
	spinlock_t lock; /* see above */
	u32 config;
	u64 control;
	u64 port_control[HFI_MAX_PORTS];
	unsigned long taken;
	struct hfi_ctxt *open[HFI_MAX_CONTEXTS];
};

static u64 hfi_buffer_entry(dma_addr_t dma, u32 size)
{
	return FIELD_PREP(HFI_BUFFER_SIZE, HFI_BUFFER_4K + ilog2(size / SZ_4K)) |
	       FIELD_PREP(HFI_BUFFER_ADDR, dma >> HFI_BUFFER_SHIFT);
}

void hfi_ctxt_set_tid(struct hfi_ctxt *ctxt, u32 tid, dma_addr_t page)
{
	if (!WARN_ON_ONCE(tid >= HFI_TIDS))
		hfi_write(ctxt->port->dev, HFI_REG_TID(ctxt->index, tid),
			  hfi_buffer_entry(page, SZ_4K));
}

void hfi_ctxt_clear_tid(struct hfi_ctxt *ctxt, u32 tid)
{
	if (!WARN_ON_ONCE(tid >= HFI_TIDS))
		hfi_write(ctxt->port->dev, HFI_REG_TID(ctxt->index, tid), 0);
}

void hfi_ctxt_sync_tids(struct hfi_ctxt *ctxt)
{
	hfi_flush(ctxt->port->dev);
}

/* Points the chip at the context's eager buffers, or at nothing. TIDs and flows are cleared. */
static void hfi_ctxt_load(struct hfi_ctxt *ctxt, bool buffers)
{
	struct hfi_dev *dev = ctxt->port->dev;
	u32 first = ctxt->index * ctxt->eager_count;
	u32 i;

	if (ctxt->index >= HFI_MAX_PORTS)
		first = HFI_KERNEL_EAGERS + (ctxt->index - HFI_MAX_PORTS) * ctxt->eager_count;
	for (i = 0; i < ctxt->eager_count; i++) {
		u32 place = i * ctxt->eager_size;
		dma_addr_t dma = ctxt->eager[place / HFI_EAGER_CHUNK_SIZE].dma +
				 place % HFI_EAGER_CHUNK_SIZE;

		hfi_write(dev, HFI_REG_EAGER(first + i),
			  buffers ? hfi_buffer_entry(dma, ctxt->eager_size) : 0);
	}
	for (i = 0; i < HFI_TIDS; i++)
		hfi_ctxt_clear_tid(ctxt, i);
	for (i = 0; i < HFI_FLOWS; i++)
		writeq(HFI_FLOW_BAD_GENERATION | HFI_FLOW_BAD_SEQUENCE,
		       hfi_ctxt_reg(ctxt, HFI_USER_REG_FLOW(i)));
	hfi_write(dev, HFI_REG_HEADER_TAIL_ADDR(ctxt->index), 0);
	hfi_write(dev, HFI_REG_HEADER_ADDR(ctxt->index), buffers ? ctxt->hdrq_dma : 0);
	hfi_flush(dev);
}

static u32 hfi_eager_chunks(const struct hfi_ctxt *ctxt, u32 size)
{
	return ctxt->eager_count * size / HFI_EAGER_CHUNK_SIZE;
}

static void hfi_eager_free(const struct hfi_ctxt *ctxt, struct hfi_eager_chunk *eager, u32 chunks)
{
	while (chunks--)
		dma_free_pages(&ctxt->port->dev->pdev->dev, HFI_EAGER_CHUNK_SIZE,
			       eager[chunks].page, eager[chunks].dma, DMA_FROM_DEVICE);
	kfree(eager);
}

/* The buffers come zeroed, so a process that maps them learns nothing. */
static struct hfi_eager_chunk *hfi_eager_alloc(const struct hfi_ctxt *ctxt, u32 chunks)
{
	struct hfi_eager_chunk *eager = kzalloc_objs(*eager, chunks);
	u32 i;

	for (i = 0; eager && i < chunks; i++) {
		eager[i].page = dma_alloc_pages(&ctxt->port->dev->pdev->dev, HFI_EAGER_CHUNK_SIZE,
						&eager[i].dma, DMA_FROM_DEVICE, GFP_KERNEL);
		if (!eager[i].page) {
			hfi_eager_free(ctxt, eager, i);
			return NULL;
		}
	}
	return eager;
}

/* Gives a context that is disabled new eager buffers, or leaves it those that it has. */
int hfi_ctxt_resize_eager(struct hfi_ctxt *ctxt, u32 size)
{
	struct hfi_eager_chunk *eager = hfi_eager_alloc(ctxt, hfi_eager_chunks(ctxt, size));

	if (!eager)
		return -ENOMEM;
	swap(ctxt->eager, eager);
	swap(ctxt->eager_size, size);
	hfi_ctxt_load(ctxt, true);
	hfi_eager_free(ctxt, eager, hfi_eager_chunks(ctxt, size));
	return 0;
}

/* The chip must be done with it. */
void hfi_ctxt_free_memory(void *data)
{
	struct hfi_ctxt *ctxt = data;

	hfi_eager_free(ctxt, ctxt->eager, hfi_eager_chunks(ctxt, ctxt->eager_size));
	dma_free_pages(&ctxt->port->dev->pdev->dev, HFI_HDRQ_SIZE, ctxt->hdrq_page, ctxt->hdrq_dma,
		       DMA_BIDIRECTIONAL);
}

/* @ctxt starts as zeroes. */
int hfi_ctxt_create(struct hfi_ctxt *ctxt, struct hfi_port *port, u32 index)
{
	struct hfi_dev *dev = port->dev;
	int err;

	ctxt->port = port;
	ctxt->index = index;
	ctxt->regs_phys = pci_resource_start(dev->pdev, HFI_BAR) + HFI_USER_BASE(index);
	ctxt->eager_count = index < HFI_MAX_PORTS ? HFI_KERNEL_EAGERS / dev->num_ports :
						    HFI_CONFIG_EAGERS(dev->ctxts->config);

	ctxt->hdrq_page = dma_alloc_pages(&dev->pdev->dev, HFI_HDRQ_SIZE, &ctxt->hdrq_dma,
					  DMA_BIDIRECTIONAL,
					  GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL);
	if (!ctxt->hdrq_page)
		return -ENOMEM;
	err = hfi_ctxt_resize_eager(ctxt, HFI_EAGER_SIZE);
	if (err)
		hfi_ctxt_free_memory(ctxt);
	return err;
}

static void hfi_ctxt_switch(struct hfi_ctxt *ctxt, bool on)
{
	struct hfi_port *port = ctxt->port;
	struct hfi_ctxts *ctxts = port->dev->ctxts;
	u64 *control = &ctxts->port_control[port->index];

	spin_lock_irq(&ctxts->lock);
	*control &= ~HFI_PRCV_CONTEXT(ctxt->index);
	*control |= HFI_PRCV_ENABLE | (on ? HFI_PRCV_CONTEXT(ctxt->index) : 0);
	hfi_port_write(port, HFI_PORT_REG_RCV_CONTROL, *control);
	spin_unlock_irq(&ctxts->lock);
	hfi_flush(port->dev);
}

void hfi_ctxt_enable(struct hfi_ctxt *ctxt, bool enable)
{
	hfi_ctxt_switch(ctxt, false);
	fsleep(HFI_DRAIN_US);
	if (!enable)
		return;

	/* Old sequence numbers would pass for new packets. */
	memset(page_address(ctxt->hdrq_page), 0, HFI_HDRQ_SIZE);
	hfi_ctxt_switch(ctxt, true);
	/* Enabling has taken the tails back to 0. */
	writeq(0, hfi_ctxt_reg(ctxt, HFI_USER_REG_EAGER_HEAD));
	writeq(0, hfi_ctxt_reg(ctxt, HFI_USER_REG_HEADER_HEAD));
}

void hfi_ctxt_arm(struct hfi_ctxt *ctxt)
{
	void __iomem *head = hfi_ctxt_reg(ctxt, HFI_USER_REG_HEADER_HEAD);
	struct hfi_dev *dev = ctxt->port->dev;

	spin_lock_irq(&dev->ctxts->lock);
	dev->ctxts->control |= HFI_RCV_INTERRUPT(ctxt->index);
	hfi_write(dev, HFI_REG_RCV_CONTROL, dev->ctxts->control);
	spin_unlock_irq(&dev->ctxts->lock);
	writeq(readl(head) | FIELD_PREP(HFI_HEAD_INTERRUPT_AFTER, 1), head);
}

bool hfi_ctxt_pending(struct hfi_ctxt *ctxt)
{
	return readl(hfi_ctxt_reg(ctxt, HFI_USER_REG_HEADER_HEAD)) !=
	       readl(hfi_ctxt_reg(ctxt, HFI_USER_REG_HEADER_TAIL));
}

void hfi_ctxts_interrupt(struct hfi_dev *dev, u64 status)
{
	struct hfi_ctxts *ctxts = dev->ctxts;
	u32 i;

	spin_lock(&ctxts->lock);
	for (i = dev->first_user_ctxt; i < HFI_MAX_CONTEXTS; i++) {
		/* Otherwise a process could ask for any number through its head register. */
		if (status & HFI_INT_RECEIVE(i)) {
			ctxts->control &= ~HFI_RCV_INTERRUPT(i);
			hfi_write(dev, HFI_REG_RCV_CONTROL, ctxts->control);
		}
		if (status & (HFI_INT_RECEIVE(i) | HFI_INT_URGENT(i)) && ctxts->open[i])
			dev->upcalls->ctxt_receive(ctxts->open[i]);
	}
	spin_unlock(&ctxts->lock);
}

/* Tells the context's owner, if it has one and @only is NULL or its port. Interrupts are off. */
bool hfi_ctxts_send_error(struct hfi_dev *dev, u32 index, const struct hfi_port *only)
{
	struct hfi_ctxt *ctxt;
	bool told;

	spin_lock(&dev->ctxts->lock);
	ctxt = dev->ctxts->open[index];
	told = ctxt && (!only || ctxt->port == only);
	if (told)
		dev->upcalls->ctxt_send_error(ctxt);
	spin_unlock(&dev->ctxts->lock);
	return told;
}

static void hfi_ctxts_publish(struct hfi_ctxts *ctxts, u32 index, struct hfi_ctxt *ctxt)
{
	spin_lock_irq(&ctxts->lock);
	ctxts->open[index] = ctxt;
	spin_unlock_irq(&ctxts->lock);
}

static int hfi_ctxts_take(struct hfi_dev *dev)
{
	u32 index;

	for (index = dev->first_user_ctxt; index < dev->first_user_ctxt + dev->user_ctxts; index++)
		if (!test_and_set_bit_lock(index, &dev->ctxts->taken))
			return index;
	return -EBUSY;
}

u32 hfi_ctxts_free(struct hfi_dev *dev)
{
	return dev->user_ctxts - hweight_long(READ_ONCE(dev->ctxts->taken));
}

struct hfi_ctxt *hfi_ctxt_open(struct hfi_port *port, u32 sharers, bool large, void *owner)
{
	struct hfi_dev *dev = port->dev;
	struct hfi_ctxt *ctxt;
	int index, err;

	if (large && !dev->special_trigger)
		return ERR_PTR(-EOPNOTSUPP);
	index = hfi_ctxts_take(dev);
	if (index < 0)
		return ERR_PTR(index);

	ctxt = kzalloc_obj(*ctxt);
	err = ctxt ? hfi_ctxt_create(ctxt, port, index) : -ENOMEM;
	if (err)
		goto err_give_back;
	ctxt->owner = owner;
	ctxt->sharers = sharers;
	err = hfi_pio_attach(ctxt, large);
	if (err)
		goto err_destroy;
	hfi_ctxts_publish(dev->ctxts, index, ctxt);
	return ctxt;

err_destroy:
	hfi_ctxt_load(ctxt, false);
	hfi_ctxt_free_memory(ctxt);
err_give_back:
	kfree(ctxt);
	clear_bit_unlock(index, &dev->ctxts->taken);
	return ERR_PTR(err);
}

void hfi_ctxt_close(struct hfi_ctxt *ctxt)
{
	struct hfi_ctxts *ctxts = ctxt->port->dev->ctxts;

	hfi_ctxts_publish(ctxts, ctxt->index, NULL);
	hfi_ctxt_enable(ctxt, false);
	hfi_pio_detach(ctxt);
	hfi_ctxt_load(ctxt, false);
	hfi_ctxt_free_memory(ctxt);
	clear_bit_unlock(ctxt->index, &ctxts->taken);
	kfree(ctxt);
}

/* All packets of one QP come to one context, and so stay in order. */
static void hfi_ctxts_spread(struct hfi_port *port)
{
	u64 map[DIV_ROUND_UP(HFI_QP_MAP_ENTRIES, HFI_QP_MAPS_PER_REG)] = {};
	u32 i;

	for (i = 0; i < HFI_QP_MAP_ENTRIES; i++)
		map[i / HFI_QP_MAPS_PER_REG] |= hfi_kernel_ctxt(port, i % port->dev->kernel_ctxts)
						<< (i % HFI_QP_MAPS_PER_REG * HFI_QP_MAP_BITS);
	for (i = 0; i < ARRAY_SIZE(map); i++)
		hfi_port_write(port, HFI_PORT_REG_QP_MAP(i), map[i]);
	port->dev->ctxts->port_control[port->index] = HFI_PRCV_QP_MAP;
}

int hfi_ctxts_init(struct hfi_dev *dev)
{
	struct hfi_ctxts *ctxts = devm_kzalloc(&dev->pdev->dev, sizeof(*ctxts), GFP_KERNEL);
	u32 wanted = user_contexts ?: num_online_cpus();
	struct hfi_port *port;

	if (!ctxts)
		return -ENOMEM;
	dev->ctxts = ctxts;
	spin_lock_init(&ctxts->lock);

	if (!receive_contexts || receive_contexts > HFI_MAX_KERNEL_CTXTS)
		return dev_err_probe(&dev->pdev->dev, -EINVAL, "receive_contexts must be 1 to %d\n",
				     HFI_MAX_KERNEL_CTXTS);
	dev->kernel_ctxts = receive_contexts;
	dev->first_user_ctxt = hfi_kernel_ctxt(dev->ports, dev->kernel_ctxts);

	/* The fewer there are, the more eager buffers and send buffers each has. */
	while (ctxts->config < HFI_LARGEST_CONFIG &&
	       HFI_CONFIG_CONTEXTS(ctxts->config) < dev->first_user_ctxt + (u64)wanted)
		ctxts->config++;
	dev->user_ctxts = HFI_CONFIG_CONTEXTS(ctxts->config) - dev->first_user_ctxt;

	ctxts->control = FIELD_PREP(HFI_RCV_CONTEXT_CONFIG, ctxts->config) |
			 FIELD_PREP(HFI_RCV_XRC_TYPE, HFI_XRC_OPCODES) | HFI_RCV_FLOWS;
	hfi_write(dev, HFI_REG_RCV_CONTROL, ctxts->control);
	hfi_write(dev, HFI_REG_HEADER_ENTRY_SIZE, HFI_HEADER_ENTRY_DWORDS);
	hfi_write(dev, HFI_REG_HEADER_SIZE, HFI_PSM_HEADER_DWORDS);
	hfi_write(dev, HFI_REG_HEADER_COUNT, HFI_HDRQ_ENTRIES);
	for (port = dev->ports; port && dev->kernel_ctxts > 1; port = hfi_next_port(port))
		hfi_ctxts_spread(port);
	return 0;
}

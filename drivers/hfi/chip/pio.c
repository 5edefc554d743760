// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The send buffers: who has which, sending through the kernel's, and freeing those that failed.
 *
 * The user contexts have the first small buffers, and the ports divide the rest. The large ones
 * belong to the ports' DMA engines, unless the special trigger keeps those from being used. Then
 * the ports send through half of them by PIO, and contexts can ask for the others.
 */
#include <linux/dma-mapping.h>
#include <linux/iopoll.h>

#include "internal.h"
#include "packet.h"

#define HFI_KERNEL_BUFFERS	32
/* With the most contexts, each would otherwise have too few to share among four processes. */
#define HFI_KERNEL_BUFFERS_MIN	16
#define HFI_FIRST_USER_LARGE	(HFI_PIO_SMALL_COUNT + HFI_PIO_LARGE_COUNT / 2)
#define HFI_LARGE_PER_CTXT	4
#define HFI_AVAIL_THRESHOLD	8
#define HFI_AVAIL_POLL_US	100
#define HFI_AVAIL_TIMEOUT_US	USEC_PER_SEC

enum hfi_pool_kind { HFI_POOL_SMALL, HFI_POOL_LARGE, HFI_POOL_VL15, HFI_POOLS };

struct hfi_pool {
	u32 first;
	u32 count;
	/* Counts from @first. Taking them in turn finds the one that has been free longest. */
	u32 next;
};

/**
 * struct hfi_pio - the send buffers
 * @lock: protects all of this, the registers that it mirrors, and the kernel's buffers
 * @buffers: the small and the large buffers, write-combining
 * @avail: the availability words
 * @per_ctxt: how many small buffers each user context has
 * @control: the device's send control register
 * @ports: for each port, its send control register and its buffers
 * @shares: for each user context, how many buffers each of its processes has, or 0
 * @owners: for each buffer, the user context that has it, or 0
 * @users: the buffers that are kept for user contexts
 * @generation: for the kernel's buffers, the generation that follows their latest use
 * @failed: users' buffers that their owners have yet to have disarmed
 * @staging: a packet in one piece, so that it reaches the chip in whole, aligned stores
 */
struct hfi_pio {
	spinlock_t lock; /* see above */
	void __iomem *buffers;
	__le64 *avail;
	u32 per_ctxt;
	u64 control;
	struct hfi_pio_port {
		u64 control;
		struct hfi_pool pools[HFI_POOLS];
		struct hfi_pool engine;
	} ports[HFI_MAX_PORTS];
	u32 shares[HFI_MAX_CONTEXTS];
	u8 owners[HFI_PIO_BUFFERS];
	DECLARE_BITMAP(users, HFI_PIO_BUFFERS);
	DECLARE_BITMAP(generation, HFI_PIO_BUFFERS);
	DECLARE_BITMAP(failed, HFI_PIO_BUFFERS);
	void *staging;
};

/* From the first buffer. */
static u32 hfi_buffer_offset(u32 buffer)
{
	if (buffer < HFI_PIO_SMALL_COUNT)
		return buffer * HFI_PIO_SMALL_STRIDE;
	return HFI_PIO_LARGE_BASE - HFI_PIO_SMALL_BASE +
	       (buffer - HFI_PIO_SMALL_COUNT) * HFI_PIO_LARGE_STRIDE;
}

static void __iomem *hfi_buffer_address(struct hfi_dev *dev, u32 buffer)
{
	if (buffer >= HFI_PIO_VL15(0))
		return dev->high_regs + (buffer - HFI_PIO_VL15(0)) * HFI_PIO_LARGE_STRIDE;
	return dev->pio->buffers + hfi_buffer_offset(buffer);
}

static u64 hfi_avail_word(struct hfi_dev *dev, u32 buffer)
{
	return le64_to_cpu(READ_ONCE(dev->pio->avail[buffer / HFI_AVAIL_PER_WORD]));
}

/* Until the generations agree, "not busy" dates from before our latest use. */
static bool hfi_buffer_free(struct hfi_dev *dev, u32 buffer)
{
	u64 word = hfi_avail_word(dev, buffer);

	return !(word & HFI_AVAIL_BUSY(buffer)) &&
	       !!(word & HFI_AVAIL_GENERATION(buffer)) == test_bit(buffer, dev->pio->generation);
}

static void hfi_buffers_disarm(struct hfi_dev *dev, u32 first, u32 count)
{
	for (; count--; first++)
		hfi_write_spaced(dev, HFI_REG_SEND_CONTROL,
				 dev->pio->control | HFI_SEND_DISARM |
				 FIELD_PREP(HFI_SEND_DISARM_BUFFER, first));
}

/* Applies pio->control, and has the chip write the availability page. */
static void hfi_pio_update(struct hfi_dev *dev)
{
	hfi_write_spaced(dev, HFI_REG_SEND_CONTROL, dev->pio->control & ~HFI_SEND_AVAIL_UPDATE);
	hfi_write_spaced(dev, HFI_REG_SEND_CONTROL, dev->pio->control);
	hfi_flush(dev);
}

void hfi_pio_refresh(struct hfi_dev *dev)
{
	spin_lock_irq(&dev->pio->lock);
	hfi_pio_update(dev);
	spin_unlock_irq(&dev->pio->lock);
}

static int hfi_pool_take(struct hfi_dev *dev, struct hfi_pool *pool)
{
	u32 i;

	for (i = 0; i < pool->count; i++) {
		u32 buffer = pool->first + pool->next;

		if (++pool->next == pool->count)
			pool->next = 0;
		if (hfi_buffer_free(dev, buffer)) {
			__change_bit(buffer, dev->pio->generation);
			return buffer;
		}
	}
	return -EBUSY;
}

static int hfi_pio_take(struct hfi_port *port, enum hfi_pool_kind kind)
{
	struct hfi_dev *dev = port->dev;
	struct hfi_pool *pool = &dev->pio->ports[port->index].pools[kind];
	int buffer = hfi_pool_take(dev, pool);

	if (likely(buffer >= 0))
		return buffer;

	/* The page may be stale. Ask for the interrupt first, or a buffer could free unseen. */
	dev->pio->control |= HFI_SEND_AVAIL_INTERRUPT;
	hfi_pio_update(dev);
	return hfi_pool_take(dev, pool);
}

/* Discards the packets that wait for the link. */
static void hfi_pio_flush(struct hfi_port *port)
{
	u64 control = port->dev->pio->ports[port->index].control;

	hfi_port_write_spaced(port, HFI_PORT_REG_SEND_CONTROL,
			      control | HFI_PSEND_DRAIN_RM_FIFO | HFI_PSEND_DRAIN_LAUNCH_FIFO |
			      HFI_PSEND_BYPASS_LINK);
	hfi_port_write_spaced(port, HFI_PORT_REG_SEND_CONTROL, control);
}

/*
 * A process can send whatever the link's state. Until the link is active its packet gets no
 * credits, and stands in the way of the very replies that the subnet manager waits for.
 */
static void hfi_pio_unblock(struct hfi_port *port)
{
	enum ib_port_state state = READ_ONCE(port->state);

	if ((state == IB_PORT_INIT || state == IB_PORT_ARMED) &&
	    hfi_ctxts_free(port->dev) != port->dev->user_ctxts)
		hfi_pio_flush(port);
}

/* Called every second, for a process's packet that came between the flush and a reply. */
void hfi_pio_tick(struct hfi_port *port)
{
	spin_lock_irq(&port->dev->pio->lock);
	hfi_pio_unblock(port);
	spin_unlock_irq(&port->dev->pio->lock);
}

static void hfi_pio_store(struct hfi_dev *dev, u32 buffer, u32 size)
{
	void __iomem *to = hfi_buffer_address(dev, buffer);
	const u64 *from = dev->pio->staging;

	/* The chip counts the dwords, so one too many would start the next packet. */
	for (u32 i = 0; i < size / 8; i++)
		__raw_writeq(from[i], to + 8 * i);
	if (size % 8)
		__raw_writel(*(const u32 *)&from[size / 8], to + size - 4);

	if (dev->special_trigger) {
		/* Write-combining must not let the trigger overtake the packet. */
		wmb();
		__raw_writel(HFI_TRIGGER_MAGIC, to + 4 * (buffer < HFI_PIO_SMALL_COUNT ?
							  HFI_TRIGGER_SMALL : HFI_TRIGGER_LARGE));
	}
	/* Empties the write-combining buffers: the packet leaves now, and before the next one. */
	wmb();
}

int hfi_pio_send(struct hfi_port *port, const struct hfi_packet *packet)
{
	enum hfi_pool_kind kind = HFI_POOL_SMALL;
	u32 size = hfi_packet_size(packet);
	struct hfi_dev *dev = port->dev;
	struct hfi_pio *pio = dev->pio;
	void *staging = pio->staging;
	unsigned long flags;
	int buffer, err;
	u64 pbc;

	if (packet->vl == HFI_MANAGEMENT_VL)
		kind = HFI_POOL_VL15;
	else if (size > HFI_PIO_SMALL_SIZE)
		kind = HFI_POOL_LARGE;
	if (kind == HFI_POOL_LARGE && !dev->special_trigger)
		return -EINVAL;

	/* The link's state is read under the lock, so that hfi_pio_cancel() misses no packet. */
	spin_lock_irqsave(&pio->lock, flags);
	err = hfi_packet_pbc(port, packet, &pbc);
	if (err)
		goto unlock;
	buffer = hfi_pio_take(port, kind);
	if (buffer < 0) {
		err = buffer;
		goto unlock;
	}
	if (kind == HFI_POOL_VL15)
		hfi_pio_unblock(port);
	hfi_packet_copy_header(staging, packet, pbc);
	hfi_packet_copy_payload(staging + HFI_PBC_SIZE + packet->header_len, packet);
	hfi_pio_store(dev, buffer, size);
unlock:
	spin_unlock_irqrestore(&pio->lock, flags);
	return err;
}

bool hfi_pio_starved(struct hfi_dev *dev)
{
	return READ_ONCE(dev->pio->control) & HFI_SEND_AVAIL_INTERRUPT;
}

/* Buffers have come free. A sender that still finds none asks for the interrupt again. */
static void hfi_pio_wake(struct hfi_dev *dev)
{
	struct hfi_port *port;

	WRITE_ONCE(dev->pio->control, dev->pio->control & ~HFI_SEND_AVAIL_INTERRUPT);
	hfi_write_spaced(dev, HFI_REG_SEND_CONTROL, dev->pio->control);
	for (port = dev->ports; port; port = hfi_next_port(port))
		hfi_sdma_pio_room(port);
}

void hfi_pio_interrupt(struct hfi_dev *dev)
{
	spin_lock(&dev->pio->lock);
	hfi_pio_wake(dev);
	spin_unlock(&dev->pio->lock);
}

/* A process may be storing to its buffer, and would then begin a packet in the middle. */
static bool hfi_buffer_leave_to_owner(struct hfi_dev *dev, u32 buffer, const struct hfi_port *only)
{
	u8 owner = dev->pio->owners[buffer];

	if (!owner || !hfi_ctxts_send_error(dev, owner, only))
		return false;
	__set_bit(buffer, dev->pio->failed);
	return true;
}

/* An engine's buffer can be disarmed only while the engine is halted. */
static bool hfi_buffer_leave_to_engine(struct hfi_dev *dev, u32 buffer)
{
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		const struct hfi_pool *engine = &dev->pio->ports[port->index].engine;

		if (buffer - engine->first < engine->count) {
			hfi_sdma_restart(port);
			return true;
		}
	}
	return false;
}

/* After an error interrupt. Returns whether any of the kernel's buffers had failed. */
bool hfi_pio_recover(struct hfi_dev *dev)
{
	unsigned long errors[HFI_PIO_BITMAP_REGS];
	bool ours = false;
	u32 i;

	for (i = 0; i < HFI_PIO_BITMAP_REGS; i++) {
		errors[i] = hfi_read(dev, HFI_REG_PIO_ERROR(i));
		if (errors[i])
			hfi_write(dev, HFI_REG_PIO_ERROR(i), errors[i]);
	}

	spin_lock(&dev->pio->lock);
	for_each_set_bit(i, errors, HFI_PIO_BUFFERS) {
		ours |= !test_bit(i, dev->pio->users);
		if (!hfi_buffer_leave_to_engine(dev, i) && !hfi_buffer_leave_to_owner(dev, i, NULL))
			hfi_buffers_disarm(dev, i, 1);
	}
	if (ours)
		hfi_pio_wake(dev);
	spin_unlock(&dev->pio->lock);
	return ours;
}

void hfi_pio_port_control(struct hfi_port *port, u64 clear, u64 set)
{
	struct hfi_pio *pio = port->dev->pio;
	u64 *control = &pio->ports[port->index].control;

	spin_lock_irq(&pio->lock);
	*control = (*control & ~clear) | set;
	hfi_port_write_spaced(port, HFI_PORT_REG_SEND_CONTROL, *control);
	/* This one is a command. */
	*control &= ~HFI_PSEND_SDMA_CLEANUP;
	spin_unlock_irq(&pio->lock);
}

/* Discards the packets that wait for the link, and those of the engine, which must be halted. */
void hfi_pio_drain(struct hfi_port *port)
{
	struct hfi_pio *pio = port->dev->pio;
	const struct hfi_pio_port *side = &pio->ports[port->index];

	spin_lock_irq(&pio->lock);
	hfi_buffers_disarm(port->dev, side->engine.first, side->engine.count);
	hfi_pio_flush(port);
	spin_unlock_irq(&pio->lock);
}

/* What was meant for a link that went down would hold up the next link's packets. */
void hfi_pio_cancel(struct hfi_port *port)
{
	struct hfi_dev *dev = port->dev;
	struct hfi_pio *pio = dev->pio;
	const struct hfi_pool *pools = pio->ports[port->index].pools;
	u32 i;

	hfi_pio_drain(port);
	spin_lock_irq(&pio->lock);
	for (i = 0; i < HFI_POOLS; i++)
		hfi_buffers_disarm(dev, pools[i].first, pools[i].count);
	for_each_set_bit(i, pio->users, HFI_PIO_BUFFERS)
		hfi_buffer_leave_to_owner(dev, i, port);
	hfi_pio_update(dev);
	hfi_pio_wake(dev);
	spin_unlock_irq(&pio->lock);
}

void hfi_ctxt_disarm(struct hfi_ctxt *ctxt)
{
	struct hfi_dev *dev = ctxt->port->dev;
	u32 i;

	spin_lock_irq(&dev->pio->lock);
	for (i = ctxt->first_buffer; i < ctxt->first_buffer + ctxt->buffer_count; i++)
		if (__test_and_clear_bit(i, dev->pio->failed))
			hfi_buffers_disarm(dev, i, 1);
	hfi_pio_update(dev);
	spin_unlock_irq(&dev->pio->lock);
}

/* A process must hear of a free buffer before it has used all of its own. */
static void hfi_pio_set_threshold(struct hfi_pio *pio)
{
	u32 threshold = min_t(u32, HFI_AVAIL_THRESHOLD, pio->per_ctxt - 2);
	u32 i;

	for (i = 0; i < HFI_MAX_CONTEXTS; i++)
		if (pio->shares[i])
			threshold = min(threshold, pio->shares[i] - 1);
	u64p_replace_bits(&pio->control, threshold, HFI_SEND_AVAIL_THRESHOLD);
}

/* A process that dies in the middle of a packet leaves its buffer waiting for the rest. */
static void hfi_pio_set_owner(struct hfi_ctxt *ctxt, bool owned)
{
	struct hfi_dev *dev = ctxt->port->dev;
	struct hfi_pio *pio = dev->pio;

	memset(&pio->owners[ctxt->first_buffer], owned ? ctxt->index : 0, ctxt->buffer_count);
	bitmap_clear(pio->failed, ctxt->first_buffer, ctxt->buffer_count);
	hfi_buffers_disarm(dev, ctxt->first_buffer, ctxt->buffer_count);
	pio->shares[ctxt->index] = owned ? ctxt->buffer_count / max(ctxt->sharers, 1U) : 0;
	hfi_pio_set_threshold(pio);
	hfi_pio_update(dev);
}

int hfi_pio_attach(struct hfi_ctxt *ctxt, bool large)
{
	struct hfi_dev *dev = ctxt->port->dev;
	struct hfi_pio *pio = dev->pio;
	u32 first = large ? HFI_FIRST_USER_LARGE : 0;

	ctxt->buffer_count = large ? HFI_LARGE_PER_CTXT : pio->per_ctxt;
	ctxt->buffer_size = large ? HFI_PIO_LARGE_SIZE : HFI_PIO_SMALL_SIZE;
	ctxt->buffer_stride = large ? HFI_PIO_LARGE_STRIDE : HFI_PIO_SMALL_STRIDE;

	spin_lock_irq(&pio->lock);
	while (pio->owners[first])
		first += ctxt->buffer_count;
	ctxt->first_buffer = first;
	ctxt->buffers_phys = pci_resource_start(dev->pdev, HFI_BAR) + HFI_PIO_SMALL_BASE +
			     hfi_buffer_offset(first);
	if (test_bit(first, pio->users))
		hfi_pio_set_owner(ctxt, true);
	spin_unlock_irq(&pio->lock);
	return test_bit(first, pio->users) ? 0 : -EBUSY;
}

void hfi_pio_detach(struct hfi_ctxt *ctxt)
{
	struct hfi_pio *pio = ctxt->port->dev->pio;

	spin_lock_irq(&pio->lock);
	hfi_pio_set_owner(ctxt, false);
	spin_unlock_irq(&pio->lock);
}

static void hfi_pio_divide_port(struct hfi_port *port, u32 first_kernel)
{
	struct hfi_dev *dev = port->dev;
	struct hfi_pio_port *side = &dev->pio->ports[port->index];
	struct hfi_pool *pools = side->pools;
	u32 small = (HFI_PIO_SMALL_COUNT - first_kernel) / dev->num_ports;
	u32 large = HFI_PIO_LARGE_COUNT / (dev->special_trigger ? 2 : 1) / dev->num_ports;
	u32 first_large = HFI_PIO_SMALL_COUNT + port->index * large;
	DECLARE_BITMAP(engine, HFI_PIO_BUFFERS) = {};
	u32 i;

	pools[HFI_POOL_SMALL] = (struct hfi_pool){ first_kernel + port->index * small, small };
	pools[HFI_POOL_VL15] = (struct hfi_pool){ HFI_PIO_VL15(port->index), 1 };
	if (dev->special_trigger)
		pools[HFI_POOL_LARGE] = (struct hfi_pool){ first_large, large };
	else
		side->engine = (struct hfi_pool){ first_large, large };

	bitmap_set(engine, side->engine.first, side->engine.count);
	for (i = 0; i < HFI_PIO_BITMAP_REGS; i++)
		hfi_port_write(port, HFI_PORT_REG_SDMA_BUFFERS(i), engine[i]);
}

static void hfi_pio_divide(struct hfi_dev *dev)
{
	bool crowded = dev->first_user_ctxt + dev->user_ctxts == HFI_MAX_CONTEXTS;
	u32 first_kernel = HFI_PIO_SMALL_COUNT -
			   (crowded ? HFI_KERNEL_BUFFERS_MIN : HFI_KERNEL_BUFFERS);
	unsigned long *users = dev->pio->users;
	DECLARE_BITMAP(all, HFI_PIO_BUFFERS) = {};
	struct hfi_port *port;
	u32 i;

	dev->pio->per_ctxt = first_kernel / dev->user_ctxts;
	first_kernel = dev->pio->per_ctxt * dev->user_ctxts;
	for (port = dev->ports; port; port = hfi_next_port(port))
		hfi_pio_divide_port(port, first_kernel);

	bitmap_set(users, 0, first_kernel);
	if (dev->special_trigger)
		bitmap_set(users, HFI_FIRST_USER_LARGE, HFI_PIO_LARGE_COUNT / 2);

	/* These checks are all that keeps a process from sending as another port or queue pair. */
	bitmap_set(all, 0, HFI_PIO_BUFFERS);
	for (i = 0; i < HFI_PIO_BITMAP_REGS; i++) {
		hfi_write(dev, HFI_REG_PIO_CHECK(i), all[i]);
		hfi_write(dev, HFI_REG_PIO_NO_GRH(i), users[i]);
		hfi_write(dev, HFI_REG_PIO_ALLOW_VERBS(i), all[i] & ~users[i]);
	}
}

/* The generations carry on from the previous driver, so we wait to be told them. */
static int hfi_pio_learn_generations(struct hfi_dev *dev)
{
	u64 word;
	u32 i;

	memset(dev->pio->avail, 0xff, HFI_AVAIL_WORDS * sizeof(u64));
	dev->pio->control |= HFI_SEND_AVAIL_UPDATE;
	hfi_pio_update(dev);
	if (read_poll_timeout(hfi_avail_word, word, word != U64_MAX, HFI_AVAIL_POLL_US,
			      HFI_AVAIL_TIMEOUT_US, false, dev, HFI_PIO_VL15(0)))
		return dev_err_probe(&dev->pdev->dev, -EIO, "the chip's DMA does not arrive\n");

	for (i = 0; i < HFI_PIO_BUFFERS; i++)
		__assign_bit(i, dev->pio->generation,
			     hfi_avail_word(dev, i) & HFI_AVAIL_GENERATION(i));
	return 0;
}

static void hfi_avail_free(void *data)
{
	struct hfi_dev *dev = data;

	dma_free_pages(&dev->pdev->dev, PAGE_SIZE, dev->avail_page, dev->avail_dma,
		       DMA_BIDIRECTIONAL);
}

int hfi_pio_init(struct hfi_dev *dev)
{
	struct device *device = &dev->pdev->dev;
	struct hfi_port *port;
	struct hfi_pio *pio;

	pio = devm_kzalloc(device, sizeof(*pio), GFP_KERNEL);
	if (!pio)
		return -ENOMEM;
	dev->pio = pio;
	spin_lock_init(&pio->lock);
	pio->buffers = devm_ioremap_wc(device,
				       pci_resource_start(dev->pdev, HFI_BAR) + HFI_PIO_SMALL_BASE,
				       HFI_PIO_VL15_BASE - HFI_PIO_SMALL_BASE);
	pio->staging = devm_kmalloc(device, HFI_PIO_LARGE_SIZE, GFP_KERNEL);
	if (!pio->buffers || !pio->staging)
		return -ENOMEM;
	dev->avail_page = dma_alloc_pages(device, PAGE_SIZE, &dev->avail_dma, DMA_BIDIRECTIONAL,
					  GFP_KERNEL);
	if (!dev->avail_page || devm_add_action_or_reset(device, hfi_avail_free, dev))
		return -ENOMEM;
	pio->avail = page_address(dev->avail_page);

	hfi_pio_divide(dev);
	hfi_write(dev, HFI_REG_AVAIL_ADDR, dev->avail_dma);
	pio->control = HFI_SEND_AVAIL_PAD | (dev->special_trigger ? HFI_SEND_SPECIAL_TRIGGER : 0);
	hfi_pio_set_threshold(pio);
	hfi_buffers_disarm(dev, 0, HFI_PIO_BUFFERS);
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_pio_port_control(port, 0, HFI_PSEND_ENABLE);
		hfi_pio_drain(port);
	}
	return hfi_pio_learn_generations(dev);
}

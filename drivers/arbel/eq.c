// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Event queues and their interrupts: one queue for asynchronous events, one for
 * commands, and one for each CPU's completions.
 *
 * An armed CQ fires once, so an EQ needs an entry for each of its CQs. Room for
 * all would take 2 MiB, and few hosts have a thousand CQs for each CPU. So the
 * rest get an overflow EQ, which is made on demand and shares the first
 * completion vector.
 */
#include <weft/trace.h>

#include "arbel.h"

/* The most entries taken in one interrupt, and so the most that the device thinks unread. */
#define ARBEL_EQ_BUDGET		64

#define ARBEL_COMMAND_EQ_SIZE	roundup_pow_of_two(WEFT_CMD_MAX_SLOTS + ARBEL_EQ_BUDGET)
/* When a peer dies, every QP connected to it reports at once. */
#define ARBEL_ASYNC_EQ_SIZE	4096
#define ARBEL_COMPLETION_EQ_SIZE 1024

#define ARBEL_ASYNC_EVENTS	(BIT(ARBEL_EVENT_PATH_MIGRATED) | BIT(ARBEL_EVENT_ESTABLISHED) | \
				 BIT(ARBEL_EVENT_SQ_DRAINED) | BIT(ARBEL_EVENT_CQ_ERROR) | \
				 BIT(ARBEL_EVENT_QP_FATAL) | BIT(ARBEL_EVENT_EE_FATAL) | \
				 BIT(ARBEL_EVENT_MIGRATION_FAILED) | \
				 BIT(ARBEL_EVENT_DEVICE_FATAL) | BIT(ARBEL_EVENT_PORT_CHANGE) | \
				 BIT(ARBEL_EVENT_ECC) | BIT(ARBEL_EVENT_QP_INVALID_REQUEST) | \
				 BIT(ARBEL_EVENT_QP_ACCESS))
#define ARBEL_SRQ_EVENTS	(BIT(ARBEL_EVENT_SRQ_FATAL) | BIT(ARBEL_EVENT_LAST_WQE) | \
				 BIT(ARBEL_EVENT_SRQ_LIMIT))

static struct arbel_eqe *arbel_eqe(struct arbel_eq *eq, u32 counter)
{
	return weft_buf_at(&eq->memory.buf, (counter & (eq->size - 1)) * sizeof(struct arbel_eqe));
}

/* An EQ that is not empty interrupts again at once. */
static void arbel_eqs_arm(struct arbel_dev *dev, u32 mask)
{
	iowrite32be(mask, dev->fw.eq_arm + ARBEL_MASK_REG_LO);
}

/* The overflow EQ follows the others. */
static struct arbel_eq *arbel_overflow_eq(struct arbel_dev *dev)
{
	/* Pairs with arbel_overflow_create(), which has filled in the EQ by then. */
	return smp_load_acquire(&dev->overflowed) ? &dev->eqs[dev->eq_count] : NULL;
}

static u32 arbel_num_eqs(struct arbel_dev *dev)
{
	return dev->eq_count + !!arbel_overflow_eq(dev);
}

static u32 arbel_eqs_mask(struct arbel_dev *dev)
{
	return GENMASK(arbel_num_eqs(dev) - 1, 0) << dev->limits.first_eq;
}

static bool arbel_eq_poll(struct arbel_eq *eq)
{
	unsigned int done;

	for (done = 0; done < ARBEL_EQ_BUDGET; done++) {
		struct arbel_eqe *eqe = arbel_eqe(eq, eq->consumer);
		struct arbel_eqe event;

		if (READ_ONCE(eqe->owner) & ARBEL_OWNER_HARDWARE)
			break;
		/* The rest of the entry is valid only once the owner bit says so. */
		dma_rmb();
		event = *eqe;
		WRITE_ONCE(eqe->owner, ARBEL_OWNER_HARDWARE);
		WRITE_ONCE(eq->consumer, eq->consumer + 1);

		trace_weft_event(eq->dev->pdev, eq->vector, event.type,
				 be32_to_cpu(event.queue.number));
		arbel_handle_event(eq, &event);
	}

	/* The device may now reuse the entries. MMIO stays behind the owner bits' stores. */
	if (done)
		iowrite32be(eq->consumer, eq->dev->fw.eq_ci + eq->number * ARBEL_EQ_CI_STRIDE);
	return done;
}

static irqreturn_t arbel_msix_interrupt(int irq, void *data)
{
	struct arbel_eq *eq = data, *overflow = arbel_overflow_eq(eq->dev);
	u32 mask = BIT(eq->number);

	arbel_eq_poll(eq);
	if (unlikely(overflow) && overflow->vector == eq->vector) {
		arbel_eq_poll(overflow);
		mask |= BIT(overflow->number);
	}
	arbel_eqs_arm(eq->dev, mask);
	return IRQ_HANDLED;
}

static irqreturn_t arbel_intx_interrupt(int irq, void *data)
{
	struct arbel_dev *dev = data;
	u8 pin = dev->fw.inta_pin;
	bool handled = false;
	u32 i;

	iowrite32be(BIT(pin % 32),
		    dev->fw.clear_int + (pin < 32 ? ARBEL_MASK_REG_LO : ARBEL_MASK_REG_HI));
	for (i = 0; i < arbel_num_eqs(dev); i++)
		handled |= arbel_eq_poll(&dev->eqs[i]);
	arbel_eqs_arm(dev, arbel_eqs_mask(dev));
	return IRQ_RETVAL(handled);
}

/* Once a second. An EQ that has fired stays silent until it is armed again. */
void arbel_eqs_check(struct arbel_dev *dev)
{
	struct arbel_eq *eq;

	for (eq = dev->eqs; eq < dev->eqs + arbel_num_eqs(dev); eq++) {
		u32 consumer = READ_ONCE(eq->consumer);
		u8 owner = READ_ONCE(arbel_eqe(eq, consumer)->owner);

		if (weft_irq_is_lost(&dev->health, &eq->watch, consumer,
				     !(owner & ARBEL_OWNER_HARDWARE)))
			arbel_eqs_arm(dev, BIT(eq->number));
	}
}

static int arbel_eq_create(struct arbel_dev *dev, u32 index, u32 size)
{
	struct arbel_eq *eq = &dev->eqs[index];
	u32 vector = index < dev->eq_count ? index : ARBEL_EQ_FIRST_COMPLETION;
	bool msix = dev->pdev->msix_enabled;
	struct arbel_eq_context context = {
		.flags = cpu_to_be32(ARBEL_EQC_HARDWARE_OWNS | ARBEL_RING_TRANSLATE |
				     FIELD_PREP(ARBEL_RING_STATE, ARBEL_EQ_ARMED)),
		.size = cpu_to_be32(FIELD_PREP(ARBEL_RING_LOG_SIZE, ilog2(size))),
		.interrupt = msix ? ARBEL_EQC_INTR_MSIX | vector : dev->fw.inta_pin,
		.pd = cpu_to_be32(dev->pdn),
	};
	u32 i;
	int err;

	*eq = (struct arbel_eq){
		.dev = dev,
		.number = dev->limits.first_eq + index,
		.vector = msix ? vector : 0,
		.size = size,
	};
	xa_init(&eq->cqs);
	err = arbel_queue_buf_alloc(dev, &eq->memory, dev->pdn, ARBEL_MPT_LOCAL_WRITE,
				    size * sizeof(struct arbel_eqe));
	if (err)
		return err;
	for (i = 0; i < size; i++)
		arbel_eqe(eq, i)->owner = ARBEL_OWNER_HARDWARE;

	context.lkey = cpu_to_be32(eq->memory.region.key);
	err = arbel_cmd(dev, ARBEL_CMD(SW2HW_EQ, .in_modifier = eq->number, ARBEL_IN(&context)));
	if (err)
		arbel_queue_buf_free(dev, &eq->memory);
	return err;
}

static void arbel_eqs_destroy(struct arbel_dev *dev, u32 count)
{
	while (count--) {
		arbel_cmd_release(dev, ARBEL_CMD(HW2SW_EQ, .in_modifier = dev->eqs[count].number,
						 .out_size = sizeof(struct arbel_eq_context)));
		arbel_queue_buf_free(dev, &dev->eqs[count].memory);
	}
}

static int arbel_eqs_create(struct arbel_dev *dev)
{
	u32 i;
	int err;

	for (i = 0; i < dev->eq_count; i++) {
		err = arbel_eq_create(dev, i, i == ARBEL_EQ_COMMAND ? ARBEL_COMMAND_EQ_SIZE :
					      i == ARBEL_EQ_ASYNC ? ARBEL_ASYNC_EQ_SIZE :
					      ARBEL_COMPLETION_EQ_SIZE);
		if (err) {
			arbel_eqs_destroy(dev, i);
			return err;
		}
	}
	return 0;
}

static void arbel_irqs_free(struct arbel_dev *dev, u32 count)
{
	if (!dev->pdev->msix_enabled) {
		weft_irq_free(dev->pdev, 0, dev);
		return;
	}
	while (count--)
		weft_irq_free(dev->pdev, count, &dev->eqs[count]);
}

static int arbel_irqs_request(struct arbel_dev *dev)
{
	struct pci_dev *pdev = dev->pdev;
	u32 i;
	int err;

	if (!pdev->msix_enabled)
		return pci_request_irq(pdev, 0, arbel_intx_interrupt, NULL, dev,
				       KBUILD_MODNAME "@%s", pci_name(pdev));

	for (i = 0; i < dev->eq_count; i++) {
		if (i >= ARBEL_EQ_FIRST_COMPLETION)
			err = weft_irq_request_spread(pdev, i, i - ARBEL_EQ_FIRST_COMPLETION,
						      arbel_msix_interrupt, &dev->eqs[i]);
		else
			err = pci_request_irq(pdev, i, arbel_msix_interrupt, NULL, &dev->eqs[i],
					      KBUILD_MODNAME "-%s@%s",
					      i == ARBEL_EQ_COMMAND ? "cmd" : "async",
					      pci_name(pdev));
		if (err) {
			arbel_irqs_free(dev, i);
			return err;
		}
	}
	return 0;
}

static struct arbel_cmd arbel_map_eq_cmd(struct arbel_dev *dev, u32 index, u32 flags)
{
	u64 async = ARBEL_ASYNC_EVENTS | (dev->limits.caps & ARBEL_CAP_SRQ ? ARBEL_SRQ_EVENTS : 0);

	return (struct arbel_cmd){
		.op = ARBEL_CMD_MAP_EQ,
		.in_modifier = dev->eqs[index].number | flags,
		.in_param = index == ARBEL_EQ_COMMAND ? BIT(ARBEL_EVENT_COMMAND) : async,
	};
}

static void arbel_events_unmap(struct arbel_dev *dev, u32 count)
{
	while (count--) {
		struct arbel_cmd cmd = arbel_map_eq_cmd(dev, count, ARBEL_INMOD_MAP_EQ_UNMAP);

		arbel_cmd_release(dev, &cmd);
	}
}

/* Completions need no mapping: each CQ names its EQ. */
static int arbel_events_map(struct arbel_dev *dev)
{
	u32 i;

	for (i = 0; i < ARBEL_EQ_FIRST_COMPLETION; i++) {
		struct arbel_cmd cmd = arbel_map_eq_cmd(dev, i, 0);
		int err = arbel_cmd(dev, &cmd);

		if (err) {
			arbel_events_unmap(dev, i);
			return err;
		}
	}
	return 0;
}

static int arbel_vectors_alloc(struct arbel_dev *dev, unsigned int type)
{
	u32 min_vectors = ARBEL_EQ_FIRST_COMPLETION + 1;
	u32 max_vectors = min(ARBEL_EQ_FIRST_COMPLETION + num_online_cpus(),
			      dev->icm[ARBEL_ICM_EQC].entries - dev->limits.first_eq - 1);
	int vectors;

	if (type == PCI_IRQ_MSIX)
		vectors = pci_alloc_irq_vectors(dev->pdev, min_vectors, max_vectors, type);
	else
		vectors = pci_alloc_irq_vectors(dev->pdev, 1, 1, type);
	if (vectors < 0)
		return vectors;
	dev->eq_count = max_t(u32, vectors, min_vectors);
	return 0;
}

static int arbel_eqs_start_with(struct arbel_dev *dev, unsigned int type)
{
	int err;

	err = arbel_vectors_alloc(dev, type);
	if (err)
		return err;
	err = arbel_eqs_create(dev);
	if (err)
		goto err_free_vectors;
	err = arbel_irqs_request(dev);
	if (err)
		goto err_destroy_eqs;
	err = arbel_events_map(dev);
	if (err)
		goto err_free_irqs;

	arbel_eqs_arm(dev, arbel_eqs_mask(dev));
	err = arbel_cmd_use_events(dev);
	if (err)
		goto err_unmap_events;
	return 0;

err_unmap_events:
	arbel_events_unmap(dev, ARBEL_EQ_FIRST_COMPLETION);
err_free_irqs:
	arbel_irqs_free(dev, dev->eq_count);
err_destroy_eqs:
	arbel_eqs_destroy(dev, dev->eq_count);
err_free_vectors:
	pci_free_irq_vectors(dev->pdev);
	return err;
}

int arbel_eqs_start(struct arbel_dev *dev)
{
	int err;

	mutex_init(&dev->overflow_lock);
	err = arbel_eqs_start_with(dev, PCI_IRQ_MSIX);
	if (!err || err == -ENOMEM || weft_health_failed(&dev->health))
		return err;

	dev_info(&dev->pdev->dev, "MSI-X does not work (%pe); using INTx\n", ERR_PTR(err));
	err = arbel_eqs_start_with(dev, PCI_IRQ_INTX);
	if (err)
		dev_err(&dev->pdev->dev, "INTx does not work either (%pe)\n", ERR_PTR(err));
	return err;
}

void arbel_eqs_stop(struct arbel_dev *dev)
{
	arbel_cmd_use_polling(dev);
	arbel_events_unmap(dev, ARBEL_EQ_FIRST_COMPLETION);
	arbel_irqs_free(dev, dev->eq_count);
	arbel_eqs_destroy(dev, arbel_num_eqs(dev));
	pci_free_irq_vectors(dev->pdev);
}

static struct arbel_eq *arbel_overflow_create(struct arbel_dev *dev)
{
	u32 size = max_t(u32, dev->icm[ARBEL_ICM_CQC].entries, ARBEL_COMPLETION_EQ_SIZE);

	mutex_lock(&dev->overflow_lock);
	if (!dev->overflowed && !arbel_eq_create(dev, dev->eq_count, size)) {
		/* Pairs with arbel_overflow_eq(). */
		smp_store_release(&dev->overflowed, true);
	}
	mutex_unlock(&dev->overflow_lock);
	return arbel_overflow_eq(dev);
}

static bool arbel_eq_reserve(struct arbel_eq *eq)
{
	return atomic_add_unless(&eq->cq_count, 1, eq->size - ARBEL_EQ_BUDGET);
}

static struct arbel_eq *arbel_eq_choose(struct arbel_dev *dev, u32 comp_vector)
{
	u32 count = dev->eq_count - ARBEL_EQ_FIRST_COMPLETION;
	struct arbel_eq *eq;
	u32 i;

	for (i = 0; i < count; i++) {
		eq = &dev->eqs[ARBEL_EQ_FIRST_COMPLETION + (comp_vector + i) % count];
		if (arbel_eq_reserve(eq))
			return eq;
	}
	eq = arbel_overflow_create(dev);
	return eq && arbel_eq_reserve(eq) ? eq : NULL;
}

/**
 * arbel_eq_attach() - assign a CQ to a completion EQ
 * @dev: gains its overflow EQ if the others are full
 * @comp_vector: the one that the consumer asked for
 * @cqn: the number that completion events will carry
 * @cq: what those events find, until arbel_eq_detach()
 *
 * Most programs ask for vector 0 whatever they do, so when an EQ is full the
 * next one serves. Only the CPU that takes the interrupt differs.
 *
 * Return: the EQ, or NULL if EQ entries or memory have run out.
 */
struct arbel_eq *arbel_eq_attach(struct arbel_dev *dev, u32 comp_vector, u32 cqn, void *cq)
{
	struct arbel_eq *eq = arbel_eq_choose(dev, comp_vector);

	if (eq && xa_insert(&eq->cqs, cqn, cq, GFP_KERNEL)) {
		atomic_dec(&eq->cq_count);
		return NULL;
	}
	return eq;
}

/* On return the CQ's completion handler is not running, and will not be called again. */
void arbel_eq_detach(struct arbel_eq *eq, u32 cqn)
{
	xa_erase(&eq->cqs, cqn);
	arbel_eq_synchronize(eq);
	atomic_dec(&eq->cq_count);
}

/* Waits for the EQ's interrupt handler, if it is running. */
void arbel_eq_synchronize(struct arbel_eq *eq)
{
	synchronize_irq(pci_irq_vector(eq->dev->pdev, eq->vector));
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Spreads completion interrupts over the CPUs, and makes up for those that are lost.
 */
#include <linux/cpumask.h>
#include <weft/irq.h>

/* Held around a handler that runs without its interrupt. That is rare, so all devices share it. */
static DEFINE_SPINLOCK(weft_stand_in_lock);

/**
 * weft_irq_request_spread() - attach a completion vector, and give it a CPU
 * @pdev: the device
 * @vector: one of its allocated vectors
 * @position: the vector's place among the completion vectors
 * @handler: the interrupt handler
 * @data: its argument
 *
 * CPUs near the device are used first. The affinity is not a managed one: those
 * shut a vector down with its CPU, which would strand the CQs bound to it.
 *
 * Return: 0 or a negative errno.
 */
int weft_irq_request_spread(struct pci_dev *pdev, unsigned int vector, unsigned int position,
			    irq_handler_t handler, void *data)
{
	unsigned int cpu = cpumask_local_spread(position, dev_to_node(&pdev->dev));
	int err;

	err = pci_request_irq(pdev, vector, handler, NULL, data, "%s-comp%u@%s",
			      dev_driver_string(&pdev->dev), position, pci_name(pdev));
	if (err)
		return err;

	/* The vector works from any CPU, so a refusal costs only locality. */
	irq_set_affinity_and_hint(pci_irq_vector(pdev, vector), cpumask_of(cpu));
	return 0;
}
EXPORT_SYMBOL_GPL(weft_irq_request_spread);

/**
 * weft_irq_free() - undo weft_irq_request_spread() or pci_request_irq()
 * @pdev: the device
 * @vector: the vector
 * @data: the handler's argument
 */
void weft_irq_free(struct pci_dev *pdev, unsigned int vector, void *data)
{
	irq_update_affinity_hint(pci_irq_vector(pdev, vector), NULL);
	pci_free_irq(pdev, vector, data);
}
EXPORT_SYMBOL_GPL(weft_irq_free);

/**
 * weft_irq_overdue() - tell, from a health check, whether a queue's interrupt was lost
 * @health: the device's, which counts them
 * @watch: the queue's, zeroed at first
 * @consumer: how far its handler has read
 * @waiting: whether an entry is ready there
 *
 * Return: true if the same entry was waiting at the last check.
 */
bool weft_irq_overdue(struct weft_health *health, struct weft_irq_watch *watch, u32 consumer,
		      bool waiting)
{
	bool overdue = waiting && watch->waiting && consumer == watch->consumer;

	*watch = (struct weft_irq_watch){ .consumer = consumer, .waiting = waiting };
	if (overdue) {
		weft_count(health, WEFT_COUNT_LOST_INTERRUPTS);
		dev_warn_ratelimited(&health->pdev->dev, "an interrupt was lost\n");
	}
	return overdue;
}
EXPORT_SYMBOL_GPL(weft_irq_overdue);

/**
 * weft_irq_stand_in() - run a handler as its interrupt would have
 * @pdev: the device
 * @vector: an MSI-X vector, which is never shared
 * @handler: what was requested for it
 * @data: likewise
 *
 * synchronize_irq() does not wait for this, so use weft_irq_synchronize() on that vector.
 */
void weft_irq_stand_in(struct pci_dev *pdev, unsigned int vector, irq_handler_t handler,
		       void *data)
{
	int irq = pci_irq_vector(pdev, vector);

	disable_irq(irq);
	/* Enabling them again runs the softirqs that the handler raises. */
	local_bh_disable();
	spin_lock_irq(&weft_stand_in_lock);
	handler(irq, data);
	spin_unlock_irq(&weft_stand_in_lock);
	local_bh_enable();
	enable_irq(irq);
}
EXPORT_SYMBOL_GPL(weft_irq_stand_in);

/**
 * weft_irq_synchronize() - wait for a vector's handler, whoever runs it
 * @pdev: the device
 * @vector: the vector
 */
void weft_irq_synchronize(struct pci_dev *pdev, unsigned int vector)
{
	synchronize_irq(pci_irq_vector(pdev, vector));
	spin_lock_irq(&weft_stand_in_lock);
	spin_unlock_irq(&weft_stand_in_lock);
}
EXPORT_SYMBOL_GPL(weft_irq_synchronize);

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Spreads completion interrupts over the CPUs, and recovers from those that are lost.
 */
#include <linux/cpumask.h>
#include <weft/irq.h>

/* Held around a handler that runs without its interrupt. That is rare, so all devices share it. */
static DEFINE_SPINLOCK(weft_poll_handler_lock);

/**
 * weft_irq_request_spread() - attach a completion vector, and give it a CPU
 * @pdev: a function whose vectors are allocated
 * @vector: the index of one, as for pci_irq_vector()
 * @position: its index among the completion vectors, which picks the CPU and the name
 * @handler: runs in hard interrupt context
 * @data: its argument, which weft_irq_free() needs too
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
 * @pdev: the function that the vector belongs to
 * @vector: as it was requested
 * @data: likewise
 *
 * Context: May sleep. Waits for a running interrupt handler.
 */
void weft_irq_free(struct pci_dev *pdev, unsigned int vector, void *data)
{
	irq_update_affinity_hint(pci_irq_vector(pdev, vector), NULL);
	pci_free_irq(pdev, vector, data);
}
EXPORT_SYMBOL_GPL(weft_irq_free);

/**
 * weft_irq_is_lost() - tell, from the health check, whether a queue's interrupt was lost
 * @health: the device's, in which a loss is counted
 * @watch: what the last check saw of this queue; zeroed at first
 * @consumer: the queue's consumer index
 * @waiting: whether an entry is ready at that index
 *
 * A loss is also logged. The caller recovers, by rearming or with weft_irq_poll_handler().
 *
 * Return: true if the same entry was waiting at the last check.
 */
bool weft_irq_is_lost(struct weft_health *health, struct weft_irq_watch *watch, u32 consumer,
		      bool waiting)
{
	bool lost = waiting && watch->waiting && consumer == watch->consumer;

	*watch = (struct weft_irq_watch){ .consumer = consumer, .waiting = waiting };
	if (lost) {
		weft_count(health, WEFT_COUNT_LOST_INTERRUPTS);
		dev_warn_ratelimited(&health->pdev->dev, "an interrupt was lost\n");
	}
	return lost;
}
EXPORT_SYMBOL_GPL(weft_irq_is_lost);

/**
 * weft_irq_poll_handler() - run an interrupt handler without its interrupt
 * @pdev: the function that the vector belongs to
 * @vector: an MSI-X vector, which is never shared; it is disabled meanwhile
 * @handler: what was requested for it; runs with interrupts off, as usual
 * @data: likewise as requested
 *
 * synchronize_irq() does not wait for this, so use weft_irq_synchronize() on that vector.
 *
 * Context: May sleep.
 */
void weft_irq_poll_handler(struct pci_dev *pdev, unsigned int vector, irq_handler_t handler,
			   void *data)
{
	int irq = pci_irq_vector(pdev, vector);

	disable_irq(irq);
	/* Enabling them again runs the softirqs that the handler raises. */
	local_bh_disable();
	spin_lock_irq(&weft_poll_handler_lock);
	handler(irq, data);
	spin_unlock_irq(&weft_poll_handler_lock);
	local_bh_enable();
	enable_irq(irq);
}
EXPORT_SYMBOL_GPL(weft_irq_poll_handler);

/**
 * weft_irq_synchronize() - wait for a vector's handler, even under weft_irq_poll_handler()
 * @pdev: the function that the vector belongs to
 * @vector: its index, as for pci_irq_vector()
 *
 * Context: May sleep.
 */
void weft_irq_synchronize(struct pci_dev *pdev, unsigned int vector)
{
	synchronize_irq(pci_irq_vector(pdev, vector));
	spin_lock_irq(&weft_poll_handler_lock);
	spin_unlock_irq(&weft_poll_handler_lock);
}
EXPORT_SYMBOL_GPL(weft_irq_synchronize);

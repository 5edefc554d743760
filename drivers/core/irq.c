// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Spreads completion interrupts over the CPUs, and returns them to a CPU that has been offline.
 */
#include <linux/cpuhotplug.h>
#include <linux/cpumask.h>
#include <linux/irq.h>
#include <linux/xarray.h>
#include <weft/irq.h>

#define WEFT_IRQ_DISPLACED	XA_MARK_0

/* The CPU of each spread interrupt, by Linux's number for the interrupt. */
static DEFINE_XARRAY(weft_irqs);
static DEFINE_MUTEX(weft_irqs_lock);
static enum cpuhp_state weft_irq_hotplug;

/*
 * The kernel is about to give this CPU's interrupts to the others, and will not bring them back.
 * A mask that excludes the CPU is an administrator's choice, which stands. One that is merely wider
 * may be the default still, for without remapping a move waits for the vector's next interrupt.
 */
static int weft_irq_cpu_offline(unsigned int cpu)
{
	unsigned long irq;
	void *entry;

	mutex_lock(&weft_irqs_lock);
	xa_for_each(&weft_irqs, irq, entry)
		if (xa_to_value(entry) == cpu && cpumask_test_cpu(cpu, irq_get_affinity_mask(irq)))
			xa_set_mark(&weft_irqs, irq, WEFT_IRQ_DISPLACED);
	mutex_unlock(&weft_irqs_lock);
	return 0;
}

static int weft_irq_cpu_online(unsigned int cpu)
{
	unsigned long irq;
	void *entry;

	mutex_lock(&weft_irqs_lock);
	xa_for_each_marked(&weft_irqs, irq, entry, WEFT_IRQ_DISPLACED) {
		if (xa_to_value(entry) != cpu)
			continue;
		irq_set_affinity(irq, cpumask_of(cpu));
		xa_clear_mark(&weft_irqs, irq, WEFT_IRQ_DISPLACED);
	}
	mutex_unlock(&weft_irqs_lock);
	return 0;
}

/**
 * weft_irq_request_queue() - attach the vector of one of several like queues, and give it a CPU
 * @pdev: a function whose vectors are allocated
 * @vector: the index of one, as for pci_irq_vector()
 * @kind: starts the name in /proc/interrupts
 * @position: its index among that kind, which picks the CPU and ends the name
 * @handler: runs in hard interrupt context
 * @data: its argument, which weft_irq_free() needs too
 *
 * CPUs near the device are used first. The affinity is not a managed one: those
 * shut a vector down with its CPU, which would strand the CQs bound to it.
 *
 * Return: 0 or a negative errno.
 */
int weft_irq_request_queue(struct pci_dev *pdev, unsigned int vector, const char *kind,
			   unsigned int position, irq_handler_t handler, void *data)
{
	unsigned int cpu = cpumask_local_spread(position, dev_to_node(&pdev->dev));
	int irq = pci_irq_vector(pdev, vector);
	int err;

	err = pci_request_irq(pdev, vector, handler, NULL, data, "%s-%s%u@%s",
			      dev_driver_string(&pdev->dev), kind, position, pci_name(pdev));
	if (err)
		return err;

	mutex_lock(&weft_irqs_lock);
	err = xa_insert(&weft_irqs, irq, xa_mk_value(cpu), GFP_KERNEL);
	mutex_unlock(&weft_irqs_lock);
	if (err) {
		pci_free_irq(pdev, vector, data);
		return err;
	}

	/* The vector works from any CPU, so a refusal costs only locality. */
	irq_set_affinity_and_hint(irq, cpumask_of(cpu));
	return 0;
}
EXPORT_SYMBOL_GPL(weft_irq_request_queue);

/**
 * weft_irq_free() - undo weft_irq_request_queue() or pci_request_irq()
 * @pdev: the function that the vector belongs to
 * @vector: as it was requested
 * @data: likewise
 *
 * The vector keeps its CPU until its last handler has gone.
 *
 * Context: May sleep. Waits for a running interrupt handler.
 */
void weft_irq_free(struct pci_dev *pdev, unsigned int vector, void *data)
{
	int irq = pci_irq_vector(pdev, vector);
	void *cpu;

	mutex_lock(&weft_irqs_lock);
	cpu = xa_load(&weft_irqs, irq);
	/* No handler may be freed while there is a hint, even if others remain. */
	if (cpu)
		irq_update_affinity_hint(irq, NULL);
	pci_free_irq(pdev, vector, data);
	if (cpu && irq_has_action(irq))
		irq_update_affinity_hint(irq, cpumask_of(xa_to_value(cpu)));
	else
		xa_erase(&weft_irqs, irq);
	mutex_unlock(&weft_irqs_lock);
}
EXPORT_SYMBOL_GPL(weft_irq_free);

int __init weft_irq_init(void)
{
	int state = cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "weft/irq:online",
					      weft_irq_cpu_online, weft_irq_cpu_offline);

	if (state < 0)
		return state;
	weft_irq_hotplug = state;
	return 0;
}

void weft_irq_exit(void)
{
	cpuhp_remove_state_nocalls(weft_irq_hotplug);
}

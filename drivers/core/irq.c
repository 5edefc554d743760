// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Spreads completion interrupts over the CPUs.
 */
#include <linux/cpumask.h>
#include <weft/irq.h>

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

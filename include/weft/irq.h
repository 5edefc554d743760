/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_IRQ_H
#define WEFT_IRQ_H

#include <linux/interrupt.h>
#include <linux/pci.h>

int weft_irq_request_queue(struct pci_dev *pdev, unsigned int vector, const char *kind,
			   unsigned int position, irq_handler_t handler, void *data);
void weft_irq_free(struct pci_dev *pdev, unsigned int vector, void *data);

/* For the completion vectors of the verbs. */
static inline int weft_irq_request_spread(struct pci_dev *pdev, unsigned int vector,
					  unsigned int position, irq_handler_t handler, void *data)
{
	return weft_irq_request_queue(pdev, vector, "comp", position, handler, data);
}

/* For weft_core's own loading and unloading. */
int weft_irq_init(void);
void weft_irq_exit(void);

#endif

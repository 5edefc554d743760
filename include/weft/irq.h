/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_IRQ_H
#define WEFT_IRQ_H

#include <linux/interrupt.h>
#include <linux/pci.h>

int weft_irq_request_spread(struct pci_dev *pdev, unsigned int vector, unsigned int position,
			    irq_handler_t handler, void *data);
void weft_irq_free(struct pci_dev *pdev, unsigned int vector, void *data);

/* For weft_core's own loading and unloading. */
int weft_irq_init(void);
void weft_irq_exit(void);

#endif

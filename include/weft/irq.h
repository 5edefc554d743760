/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_IRQ_H
#define WEFT_IRQ_H

#include <linux/interrupt.h>
#include <linux/pci.h>
#include <weft/health.h>

int weft_irq_request_spread(struct pci_dev *pdev, unsigned int vector, unsigned int position,
			    irq_handler_t handler, void *data);
void weft_irq_free(struct pci_dev *pdev, unsigned int vector, void *data);

/* What weft_irq_is_lost() saw of a queue a second ago. */
struct weft_irq_watch {
	u32 consumer;
	bool waiting;
};

bool weft_irq_is_lost(struct weft_health *health, struct weft_irq_watch *watch, u32 consumer,
		      bool waiting);
void weft_irq_poll_handler(struct pci_dev *pdev, unsigned int vector, irq_handler_t handler,
			   void *data);
void weft_irq_synchronize(struct pci_dev *pdev, unsigned int vector);

#endif

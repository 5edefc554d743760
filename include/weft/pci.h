/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_PCI_H
#define WEFT_PCI_H

#include <linux/pci.h>
#include <weft/device.h>

void __iomem *weft_pci_open(struct pci_dev *pdev, unsigned int dma_bits, int bar, size_t length);
void weft_pci_close(struct pci_dev *pdev, void __iomem *regs);
int weft_pci_reset(struct weft_device *wdev, void (*trigger)(struct weft_device *wdev),
		   unsigned int quiet_ms);

#endif

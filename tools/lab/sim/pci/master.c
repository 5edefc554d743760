// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Bus mastering, and the device that has lost it.
 *
 * Turning it off is how a driver stops a device that it cannot trust. The device
 * is then cut off until it is reset or a master again. Its DMA fails, which is no
 * violation. The driver may free its memory, but must then make the device forget
 * the addresses before mastering comes back.
 */
#include <inttypes.h>

#include "pci/pci.h"

bool pci_is_master(const struct pci_function *pci)
{
	return pci_command(pci) & PCI_COMMAND_MASTER;
}

bool pci_check_master(struct pci_function *pci, u64 address, const char *what)
{
	if (pci_is_master(pci))
		return true;
	dma_violation(pci->device, "dma-without-bus-master", "%s at %#" PRIx64, what, address);
	return false;
}

void pci_master_changed(struct pci_function *pci)
{
	if (!pci_is_master(pci)) {
		pci->cut_off = true;
		return;
	}

	violations_new_driver(pci->device);
	if (pci->unmapped_while_cut_off && pci->description->holds_addresses(pci))
		violation(pci->device, "master-without-reset",
			  "memory was unmapped, and the device still has its old DMA addresses");
	pci_end_cut_off(pci);
}

void pci_note_unmap(struct pci_function *pci)
{
	pci->unmapped_while_cut_off |= pci->cut_off;
}

void pci_end_cut_off(struct pci_function *pci)
{
	pci->cut_off = false;
	pci->unmapped_while_cut_off = false;
}

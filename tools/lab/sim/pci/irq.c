// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Interrupts. QEMU masks MSI-X vectors itself, and turns our INTx pulses into a level. */
#include <libvfio-user.h>

#include "log.h"
#include "pci/pci.h"

static void intx_pulse(struct pci_function *pci)
{
	if (pci->intx_asserted && !pci_msix_enabled(pci) &&
	    !(pci_command(pci) & PCI_COMMAND_INTX_DISABLE))
		vfu_irq_trigger(pci->vfu, 0);
}

/* QEMU lowers the line at the guest's next register access, and asks here if it should not have. */
static void intx_mask_changed(vfu_ctx_t *vfu, u32 start, u32 count, bool masked)
{
	if (!masked)
		intx_pulse(vfu_get_private(vfu));
}

void pci_intx_set(struct pci_function *pci, bool asserted)
{
	if (pci->intx_asserted == asserted)
		return;
	pci->intx_asserted = asserted;
	pci->device->effort.interrupts += asserted && !pci_msix_enabled(pci);
	intx_pulse(pci);
}

static void msix_send(struct pci_function *pci, unsigned int vector)
{
	pci->pending[vector] = pci_msix_enabled(pci) && vfu_irq_trigger(pci->vfu, vector);
	pci->any_pending |= pci->pending[vector];
}

void pci_msix_raise(struct pci_function *pci, unsigned int vector)
{
	if (vector >= pci->description->vectors)
		return;
	if (pci->interrupts_to_lose) {
		pci->interrupts_to_lose--;
		pci->interrupts_lost++;
	} else {
		pci->device->effort.interrupts++;
		msix_send(pci, vector);
	}
}

/* The vectors that the driver has not set up fail, and are not worth trying again. */
void pci_msix_raise_all(struct pci_function *pci)
{
	for (unsigned int vector = 0; vector < pci->description->vectors; vector++)
		if (pci_msix_enabled(pci))
			vfu_irq_trigger(pci->vfu, vector);
}

void pci_irq_retry(struct pci_function *pci)
{
	if (!pci->any_pending)
		return;

	pci->any_pending = false;
	for (unsigned int vector = 0; vector < pci->description->vectors; vector++)
		if (pci->pending[vector])
			msix_send(pci, vector);
}

void pci_irq_reset(struct pci_function *pci)
{
	pci->intx_asserted = false;
	memset(pci->pending, 0, sizeof(pci->pending));
}

void pci_irq_init(struct pci_function *pci)
{
	assert(pci->description->vectors <= PCI_MAX_VECTORS);
	if (vfu_setup_device_nr_irqs(pci->vfu, VFU_DEV_INTX_IRQ, 1) ||
	    vfu_setup_device_nr_irqs(pci->vfu, VFU_DEV_MSIX_IRQ, pci->description->vectors) ||
	    vfu_setup_irq_state_callback(pci->vfu, VFU_DEV_INTX_IRQ, intx_mask_changed))
		die("%s: cannot set up interrupts: %m", pci->device->name);
}

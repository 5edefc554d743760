// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Configuration space: a header, power management, Express, MSI-X and SR-IOV. */
#include "pci/pci.h"

#define CAP_PM 0x40
#define CAP_EXPRESS 0x60
#define CAP_MSIX 0x84
#define CAP_SRIOV PCI_CFG_SPACE_SIZE

#define PM_VERSION 2
#define EXPRESS_VERSION 1
#define LINK_WIDTH 8
#define SRIOV_VERSION 1
#define SRIOV_PAGE_4K 1

static u64 get(const struct pci_function *pci, int offset, size_t len)
{
	u64 value = 0;

	memcpy(&value, pci->config + offset, len);
	return le64toh(value);
}

static void define(struct pci_function *pci, int offset, size_t len, u64 value, u64 writable)
{
	value = htole64(value);
	writable = htole64(writable);
	memcpy(pci->config + offset, &value, len);
	memcpy(pci->config_writable + offset, &writable, len);
}

static void define_bars(struct pci_function *pci, int first, const struct pci_bar *bars)
{
	for (int number = 0; number < PCI_STD_NUM_BARS; number += 2) {
		const struct pci_bar *bar = &bars[number];

		if (bar->size)
			define(pci, first + 4 * number, 8,
			       PCI_BASE_ADDRESS_MEM_TYPE_64 |
				       (bar->prefetchable ? PCI_BASE_ADDRESS_MEM_PREFETCH : 0),
			       -bar->size);
	}
}

/* A real VF has no BARs here, but QEMU forwards only what a function's own BARs cover. */
static void define_header(struct pci_function *pci)
{
	const struct pci_description *desc = pci->description;

	define(pci, PCI_VENDOR_ID, 2, desc->is_vf ? UINT16_MAX : desc->vendor, 0);
	define(pci, PCI_DEVICE_ID, 2, desc->is_vf ? UINT16_MAX : desc->device, 0);
	define(pci, PCI_COMMAND, 2, 0,
	       PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_PARITY | PCI_COMMAND_SERR |
		       PCI_COMMAND_INTX_DISABLE);
	define(pci, PCI_STATUS, 2, PCI_STATUS_CAP_LIST, 0);
	define(pci, PCI_CLASS_REVISION, 4, desc->class << 8 | desc->revision, 0);
	define(pci, PCI_CACHE_LINE_SIZE, 1, 0, UINT8_MAX);
	define(pci, PCI_SUBSYSTEM_VENDOR_ID, 2, desc->vendor, 0);
	define(pci, PCI_SUBSYSTEM_ID, 2, desc->device, 0);
	define(pci, PCI_CAPABILITY_LIST, 1, CAP_PM, 0);
	define(pci, PCI_INTERRUPT_LINE, 1, 0, UINT8_MAX);
	define(pci, PCI_INTERRUPT_PIN, 1, 1, 0);
	define_bars(pci, PCI_BASE_ADDRESS_0, desc->bars);
}

static void define_capabilities(struct pci_function *pci)
{
	const struct pci_description *desc = pci->description;
	u16 link = PCI_EXP_LNKSTA_CLS_2_5GB | LINK_WIDTH << PCI_EXP_LNKSTA_NLW_SHIFT;

	define(pci, CAP_PM, 2, CAP_EXPRESS << 8 | PCI_CAP_ID_PM, 0);
	define(pci, CAP_PM + PCI_PM_PMC, 2, PM_VERSION, 0);
	define(pci, CAP_PM + PCI_PM_CTRL, 2, PCI_PM_CTRL_NO_SOFT_RESET, PCI_PM_CTRL_STATE_MASK);

	define(pci, CAP_EXPRESS, 2, CAP_MSIX << 8 | PCI_CAP_ID_EXP, 0);
	define(pci, CAP_EXPRESS + PCI_EXP_FLAGS, 2, EXPRESS_VERSION, 0);
	define(pci, CAP_EXPRESS + PCI_EXP_DEVCAP, 4, desc->has_flr ? PCI_EXP_DEVCAP_FLR : 0, 0);
	define(pci, CAP_EXPRESS + PCI_EXP_DEVCTL, 2, PCI_EXP_DEVCTL_READRQ_512B,
	       desc->has_flr ? UINT16_MAX : (u16)~PCI_EXP_DEVCTL_BCR_FLR);
	define(pci, CAP_EXPRESS + PCI_EXP_LNKCAP, 4, link, 0);
	define(pci, CAP_EXPRESS + PCI_EXP_LNKCTL, 2, 0,
	       PCI_EXP_LNKCTL_ASPMC | PCI_EXP_LNKCTL_RCB | PCI_EXP_LNKCTL_CCC | PCI_EXP_LNKCTL_ES);
	define(pci, CAP_EXPRESS + PCI_EXP_LNKSTA, 2, link, 0);

	define(pci, CAP_MSIX, 2, PCI_CAP_ID_MSIX, 0);
	define(pci, CAP_MSIX + PCI_MSIX_FLAGS, 2, desc->vectors - 1,
	       PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
	define(pci, CAP_MSIX + PCI_MSIX_TABLE, 4, desc->msix_table, 0);
	define(pci, CAP_MSIX + PCI_MSIX_PBA, 4, desc->msix_pending, 0);
}

static void define_sriov(struct pci_function *pci)
{
	const struct pci_description *desc = pci->description;

	define(pci, CAP_SRIOV, 4, SRIOV_VERSION << 16 | PCI_EXT_CAP_ID_SRIOV, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_CTRL, 2, 0, PCI_SRIOV_CTRL_VFE | PCI_SRIOV_CTRL_MSE);
	define(pci, CAP_SRIOV + PCI_SRIOV_INITIAL_VF, 2, desc->total_vfs, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_TOTAL_VF, 2, desc->total_vfs, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_NUM_VF, 2, 0, UINT16_MAX);
	define(pci, CAP_SRIOV + PCI_SRIOV_VF_OFFSET, 2, 1, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_VF_STRIDE, 2, 1, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_VF_DID, 2, desc->vf->device, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_SUP_PGSIZE, 4, SRIOV_PAGE_4K, 0);
	define(pci, CAP_SRIOV + PCI_SRIOV_SYS_PGSIZE, 4, SRIOV_PAGE_4K, 0);
	define_bars(pci, CAP_SRIOV + PCI_SRIOV_BAR, desc->vf->bars);
}

void pci_config_reset(struct pci_function *pci)
{
	unsigned int vfs = pci_num_vfs(pci);

	define_header(pci);
	define_capabilities(pci);
	if (pci->description->vf)
		define_sriov(pci);
	if (vfs)
		pci->description->vfs_changed(pci);
}

/*
 * QEMU copies all of configuration space at once when it starts. It would leave SR-IOV out of a
 * list of extended capabilities that it found then, but passes the guest's reads on if there is
 * none. Zeros mean no capabilities.
 */
void pci_config_read(struct pci_function *pci, u64 offset, u8 *buf, size_t len)
{
	size_t end = len > sizeof(u32) ? PCI_CFG_SPACE_SIZE : sizeof(pci->config);

	for (size_t i = 0; i < len; i++, offset++) {
		buf[i] = offset < end ? pci->config[offset] : 0;
		if (offset == PCI_STATUS && pci->intx_asserted)
			buf[i] |= PCI_STATUS_INTERRUPT;
		/* QEMU itself reads the pin when MSI-X is turned off, and indexes by it. */
		if (pci->absent && offset != PCI_INTERRUPT_PIN)
			buf[i] = UINT8_MAX;
	}
}

void pci_config_write(struct pci_function *pci, u64 offset, const u8 *buf, size_t len)
{
	unsigned int vfs = pci_num_vfs(pci);
	bool was_master = pci_is_master(pci);

	if (pci->absent)
		return;

	for (size_t i = 0; i < len && offset < sizeof(pci->config); i++, offset++) {
		u8 writable = pci->config_writable[offset];

		pci->config[offset] = (pci->config[offset] & ~writable) | (buf[i] & writable);
	}
	if (pci_num_vfs(pci) != vfs)
		pci->description->vfs_changed(pci);
	if (get(pci, CAP_EXPRESS + PCI_EXP_DEVCTL, 2) & PCI_EXP_DEVCTL_BCR_FLR)
		pci_function_reset(pci);
	else if (pci_is_master(pci) != was_master)
		pci_master_changed(pci);
}

void pci_function_reset(struct pci_function *pci)
{
	pci->description->reset(pci);
	pci_irq_reset(pci);
	pci_config_reset(pci);
	pci_end_cut_off(pci);
}

/* A card that is out of its slot has no power, so it forgets everything and attempts no DMA. */
void pci_set_present(struct pci_function *pci, bool present)
{
	pci->absent = !present;
	if (!present)
		pci_function_reset(pci);
}

u16 pci_command(const struct pci_function *pci)
{
	return get(pci, PCI_COMMAND, 2);
}

bool pci_msix_enabled(const struct pci_function *pci)
{
	return get(pci, CAP_MSIX + PCI_MSIX_FLAGS, 2) & PCI_MSIX_FLAGS_ENABLE;
}

unsigned int pci_num_vfs(const struct pci_function *pci)
{
	if (!(get(pci, CAP_SRIOV + PCI_SRIOV_CTRL, 2) & PCI_SRIOV_CTRL_VFE))
		return 0;
	return min(get(pci, CAP_SRIOV + PCI_SRIOV_NUM_VF, 2), pci->description->total_vfs);
}

u64 pci_bar_address(const struct pci_function *pci, int bar)
{
	return get(pci, PCI_BASE_ADDRESS_0 + 4 * bar, 8) & PCI_BASE_ADDRESS_MEM_MASK;
}

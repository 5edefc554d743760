// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Access to guest memory, which QEMU shares with us: all at once, or behind a
 * guest IOMMU only what the driver has mapped, and read-only where it says so.
 */
#include <errno.h>
#include <inttypes.h>
#include <libvfio-user.h>
#include <sys/mman.h>

#include "log.h"
#include "pci/pci.h"

static struct dma_page *cache_slot(struct pci_function *pci, u64 address)
{
	return &pci->dma_cache[address / DMA_PAGE_SIZE % DMA_CACHE_PAGES];
}

static u8 *lookup(struct pci_function *pci, u64 page, bool write)
{
	int protection = write ? PROT_READ | PROT_WRITE : PROT_READ;
	struct iovec host;

	if (vfu_addr_to_sgl(pci->vfu, (vfu_dma_addr_t)(uintptr_t)page, DMA_PAGE_SIZE, pci->sg, 1,
			    protection) != 1 ||
	    vfu_sgl_get(pci->vfu, pci->sg, &host, 1, 0))
		return NULL;
	return host.iov_base;
}

void *pci_dma_map(struct pci_function *pci, u64 address, bool write, const char *what)
{
	u64 offset = address % DMA_PAGE_SIZE, page = address - offset;
	struct dma_page *slot = cache_slot(pci, page);

	if (!(pci_command(pci) & PCI_COMMAND_MASTER)) {
		violation(pci->device, "dma-without-bus-master", "%s at %#" PRIx64, what, address);
		return NULL;
	}

	if (!slot->host || slot->address != page || (write && !slot->writable))
		*slot = (struct dma_page){ page, lookup(pci, page, write), write };
	if (slot->host)
		return slot->host + offset;

	violation(pci->device, write && lookup(pci, page, false) ? "dma-direction" : "dma-unmapped",
		  "%s %s at %#" PRIx64, write ? "writing" : "reading", what, address);
	return NULL;
}

static void region_removed(vfu_ctx_t *vfu, vfu_dma_info_t *info)
{
	struct pci_function *pci = vfu_get_private(vfu);
	u64 pages = min(DIV_ROUND_UP(info->iova.iov_len, DMA_PAGE_SIZE), DMA_CACHE_PAGES);

	for (u64 i = 0; i < pages; i++)
		cache_slot(pci, (uintptr_t)info->iova.iov_base + i * DMA_PAGE_SIZE)->host = NULL;
}

void pci_dma_init(struct pci_function *pci)
{
	pci->sg = xzalloc(dma_sg_size());
	if (vfu_setup_device_dma(pci->vfu, LIBVFIO_USER_MAX_DMA_REGIONS, NULL, region_removed))
		die("%s: cannot set up DMA: %m", pci->device->name);
}

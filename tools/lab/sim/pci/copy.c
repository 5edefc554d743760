// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Copies to and from the bus, a page at a time because each may be mapped differently. */
#include "pci/pci.h"

static size_t page_part(u64 address, size_t len)
{
	return min(len, DMA_PAGE_SIZE - address % DMA_PAGE_SIZE);
}

bool pci_dma_read(struct pci_function *pci, u64 address, void *buf, size_t len, const char *what)
{
	for (size_t done = 0, part; done < len; done += part) {
		const u8 *host = pci_dma_map(pci, address + done, false, what);

		if (!host)
			return false;
		part = page_part(address + done, len - done);
		memcpy((u8 *)buf + done, host, part);
	}

	/* What a counter announces must be read after the counter. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return true;
}

bool pci_dma_write(struct pci_function *pci, u64 address, const void *buf, size_t len,
		   const char *what)
{
	for (size_t done = 0, part; done < len; done += part) {
		u8 *host = pci_dma_map(pci, address + done, true, what);
		const u8 *from = (const u8 *)buf + done;

		if (!host)
			return false;
		part = page_part(address + done, len - done);
		memcpy(host, from, part - 1);
		__atomic_store_n(host + part - 1, from[part - 1], __ATOMIC_RELEASE);
	}
	return true;
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Page tables, which the device copies when it is given them. */
#include "models/ionic/rdma.h"

#define EVERY_PAGE_SIZE GENMASK_ULL(30, 12)
#define X86_PAGE_SIZES (BIT_ULL(12) | BIT_ULL(21) | BIT_ULL(30))

u64 rdma_page_sizes(const struct ionic *ionic)
{
	return ionic->profile->rdma_version < 2 ? X86_PAGE_SIZES : EVERY_PAGE_SIZE;
}

/* Programs can use the room up, so its lack is no violation. */
bool rdma_pages_fit(const struct ionic_rdma *rdma, u32 count)
{
	return count <= 1 || count <= RDMA_PAGE_TABLE_ENTRIES - rdma->page_table_entries;
}

static const char *read_list(struct ionic_rdma *rdma, struct rdma_pages *pages, u64 address)
{
	if (!pci_dma_read(&rdma->ionic->pci, address, pages->list,
			  pages->count * sizeof(*pages->list), "a page table"))
		return "cannot be read";

	for (u32 i = 0; i < pages->count; i++)
		if (!pages->list[i] || le64toh(pages->list[i]) % BIT_ULL(pages->shift))
			return "has an entry that is empty or not aligned";
	return NULL;
}

/*
 * Takes the description of @len bytes that start @skip bytes into their first page. The caller
 * has asked rdma_pages_fit(). Returns what is wrong with the table, or NULL.
 */
const char *rdma_pages_load(struct ionic_rdma *rdma, struct rdma_pages *pages, u64 address,
			    u32 count, u8 shift, u64 skip, u64 len)
{
	const char *error;

	*pages = (struct rdma_pages){ .start = address };
	if (count <= 1)
		return count ? NULL : "is empty";
	if (shift >= 64 || !(rdma_page_sizes(rdma->ionic) & BIT_ULL(shift)))
		return "has a page size that the device lacks";
	if (skip >> shift || !range_fits(skip, len, (u64)count << shift))
		return "is too short";

	*pages = (struct rdma_pages){ xmalloc(count * sizeof(*pages->list)), count, shift, skip };
	rdma->page_table_entries += count;
	error = read_list(rdma, pages, address);
	if (error)
		rdma_pages_free(rdma, pages);
	return error;
}

void rdma_pages_free(struct ionic_rdma *rdma, struct rdma_pages *pages)
{
	rdma->page_table_entries -= pages->count;
	free(pages->list);
	*pages = (struct rdma_pages){};
}

/* The caller has checked the range. */
bool rdma_pages_copy(struct ionic_rdma *rdma, const struct rdma_pages *pages, u64 offset, void *buf,
		     u32 len, bool write, const char *what)
{
	struct pci_function *pci = &rdma->ionic->pci;

	for (u32 done = 0, part; done < len; done += part) {
		u64 bus = pages->start + offset + done;
		u8 *at = (u8 *)buf + done;

		part = len - done;
		if (pages->list) {
			u64 within = bus & (BIT_ULL(pages->shift) - 1);

			part = min(part, BIT_ULL(pages->shift) - within);
			bus = le64toh(pages->list[bus >> pages->shift]) + within;
		}
		if (write ? !pci_dma_write(pci, bus, at, part, what) :
			    !pci_dma_read(pci, bus, at, part, what))
			return false;
	}
	return true;
}

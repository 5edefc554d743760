// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory that is shared with the device. */
#include <sys/mman.h>
#include <unistd.h>

#include "queues.h"

/* The size of the smallest ring with room for @wanted, which is at most 2^31. */
uint32_t cdma_ring_entries(uint32_t wanted)
{
	uint32_t entries = CDMA_MIN_RING_ENTRIES;

	while (entries < wanted)
		entries *= 2;
	return entries;
}

static void *map(size_t size, int flags, int fd, uint64_t offset)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);

	return memory == MAP_FAILED ? NULL : memory;
}

/* Zeroed pages. A fork cannot part us from them, as the kernel gives the child a copy of a pin. */
void *cdma_ring_allocate(size_t size)
{
	return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* Maps a page of doorbells. Returns NULL and sets errno if it cannot. */
void *cdma_page_map(int fd, uint64_t offset)
{
	return map(getpagesize(), MAP_SHARED, fd, offset);
}

void cdma_page_unmap(void *page)
{
	if (page)
		munmap(page, getpagesize());
}

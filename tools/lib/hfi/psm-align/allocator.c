// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Preloaded, this replaces the allocator of Debian 12's PSM, and nothing else of it. That one puts
 * 8 bytes of statistics before each block, while the compiler has assumed that blocks are aligned
 * to 16. So opening an endpoint crashes, whatever the adapter and driver.
 */
#include <stdlib.h>

#include "allocator.h"

void *psmi_malloc_internal(void *endpoint, int purpose, size_t size, const char *caller)
{
	return malloc(size);
}

void psmi_free_internal(void *block)
{
	free(block);
}

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The allocator of libpsm_infinipath, whose installed headers do not declare it. */
#ifndef WEFT_PSM_ALIGN_ALLOCATOR_H
#define WEFT_PSM_ALIGN_ALLOCATOR_H

#include <stddef.h>

void *psmi_malloc_internal(void *endpoint, int purpose, size_t size, const char *caller);
void psmi_free_internal(void *block);

#endif

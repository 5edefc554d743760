/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A huge array of which little is used, such as a table by queue number. */
#ifndef WEFT_SIM_SPARSE_H
#define WEFT_SIM_SPARSE_H

#include "util.h"

#define SPARSE_LEAF_LEN 4096

struct sparse {
	size_t element_size;
	u64 num_leaves;
	u8 **leaves;
};

void sparse_init(struct sparse *array, size_t element_size, u64 capacity);

/* Makes every element zero again. */
void sparse_clear(struct sparse *array);

/* Returns an element, which starts as zeros. @index must be below the capacity. */
void *sparse_at(struct sparse *array, u64 index);

/* The same for any index, but allocates nothing: NULL stands for an element of zeros. */
static inline void *sparse_peek(const struct sparse *array, u64 index)
{
	u64 leaf = index / SPARSE_LEAF_LEN;

	if (leaf >= array->num_leaves || !array->leaves[leaf])
		return NULL;
	return array->leaves[leaf] + index % SPARSE_LEAF_LEN * array->element_size;
}

/* Returns the first element from *@index on that is not all zeros, and updates *@index. */
void *sparse_next(const struct sparse *array, u64 *index);

/* How many elements are not all zeros. */
u64 sparse_count(const struct sparse *array);

#endif

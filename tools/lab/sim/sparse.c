// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "sparse.h"

void sparse_init(struct sparse *array, size_t element_size, u64 capacity)
{
	array->element_size = element_size;
	array->num_leaves = DIV_ROUND_UP(capacity, SPARSE_LEAF_LEN);
	array->leaves = xzalloc(array->num_leaves * sizeof(*array->leaves));
}

void sparse_clear(struct sparse *array)
{
	for (u64 leaf = 0; leaf < array->num_leaves; leaf++) {
		if (!array->leaves[leaf])
			continue;
		free(array->leaves[leaf]);
		array->leaves[leaf] = NULL;
	}
}

void *sparse_at(struct sparse *array, u64 index)
{
	u64 leaf = index / SPARSE_LEAF_LEN;

	assert(leaf < array->num_leaves);
	if (!array->leaves[leaf])
		array->leaves[leaf] = xzalloc(SPARSE_LEAF_LEN * array->element_size);
	return sparse_peek(array, index);
}

void *sparse_next(const struct sparse *array, u64 *index)
{
	while (*index < array->num_leaves * SPARSE_LEAF_LEN) {
		void *element = sparse_peek(array, *index);

		if (element && !all_zero(element, array->element_size))
			return element;
		*index = element ? *index + 1 : ALIGN(*index + 1, SPARSE_LEAF_LEN);
	}
	return NULL;
}

u64 sparse_count(const struct sparse *array)
{
	u64 count = 0;

	for (u64 index = 0; sparse_next(array, &index); index++)
		count++;
	return count;
}

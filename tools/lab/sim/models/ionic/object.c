// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The tables of numbered objects. The driver chooses the numbers, so a wrong one is its fault. */
#include "models/ionic/rdma.h"

/* Two ranges do not start at zero, since a driver may not assume that these do. */
const struct rdma_range rdma_ranges[RDMA_NUM_KINDS] = {
	[RDMA_QP] = { "QP", .count = BIT(14) },
	[RDMA_AH] = { "AH", .count = BIT(15) },
	[RDMA_MR] = { "MR", .count = BIT(17) },
	[RDMA_AQ] = { "admin queue", .base = 8, .count = 4 },
	[RDMA_CQ] = { "CQ", .base = 256, .count = BIT(15) },
	[RDMA_EQ] = { "EQ", .count = 16 },
};

/* Finds the object that a command names. */
void *rdma_lookup(struct ionic_rdma *rdma, enum rdma_kind kind, u32 number)
{
	void *object = rdma_find(rdma, kind, number);

	if (!object)
		violation(&rdma->ionic->device, "no-such-object", "there is no %s %#x",
			  rdma_ranges[kind].name, number);
	return object;
}

/* Returns @size zeroed bytes that start with the object, or NULL. */
void *rdma_create(struct ionic_rdma *rdma, enum rdma_kind kind, u32 number, size_t size)
{
	const struct rdma_range *range = &rdma_ranges[kind];
	struct rdma_object *object;

	if (number - range->base >= range->count ||
	    (!number && (kind == RDMA_QP || kind == RDMA_MR)))
		return refuse(rdma->ionic, NULL, "reserved-object", "%s %#x is not the driver's",
			      range->name, number);
	if (rdma_find(rdma, kind, number))
		return refuse(rdma->ionic, NULL, "object-exists", "%s %#x is created twice",
			      range->name, number);

	object = xzalloc(size);
	*object = (struct rdma_object){ .rdma = rdma, .kind = kind, .number = number };
	*(struct rdma_object **)sparse_at(&rdma->objects[kind], number) = object;
	return object;
}

void rdma_free(struct rdma_object *object)
{
	struct sparse *objects = &object->rdma->objects[object->kind];

	*(struct rdma_object **)sparse_at(objects, object->number) = NULL;
	free(object);
}

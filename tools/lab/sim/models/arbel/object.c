// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all numbered objects share: a slot in a table, a context in ICM, doorbell records. */
#include "models/arbel/hca.h"

const struct object_limits object_limits[NUM_OBJECT_KINDS] = {
	[OBJECT_QP] = { "QP", .reserved = 1024, .log_max = 24, .context_size = 256 },
	[OBJECT_SRQ] = { "SRQ", .reserved = 64, .log_max = 10, .context_size = 32 },
	[OBJECT_CQ] = { "CQ", .reserved = 128, .log_max = 24, .context_size = 64 },
	[OBJECT_EQ] = { "EQ", .reserved = 0, .log_max = LOG_MAX_EQS, .context_size = 64 },
	[OBJECT_MPT] = { "MPT", .reserved = 16, .log_max = 24, .context_size = 64 },
};

static u32 index_of(const struct hca *hca, enum object_kind kind, u32 number)
{
	return number & (hca->tables[kind].size - 1);
}

/* Whatever has the slot that the low bits of @index name, or NULL. */
void *object_at(struct hca *hca, enum object_kind kind, u32 index)
{
	struct object **slot = sparse_peek(&hca->tables[kind].objects, index_of(hca, kind, index));

	return slot ? *slot : NULL;
}

/* The object with exactly this number, or NULL. */
void *object_find(struct hca *hca, enum object_kind kind, u32 number)
{
	struct object *object = object_at(hca, kind, number);

	return object && object->number == number ? object : NULL;
}

/* The same for a number in a command, where only a driver can have got it wrong. */
void *object_lookup(struct hca *hca, enum object_kind kind, u32 number, const struct command *cmd)
{
	struct object *object = object_find(hca, kind, number);

	if (!object)
		violation(&hca->device, "no-such-object", "%s names %s %#x", cmd->name,
			  object_limits[kind].name, number);
	return object;
}

u64 object_address(const struct hca *hca, const struct object *object)
{
	u64 index = index_of(hca, object->kind, object->number);

	return hca->tables[object->kind].base + index * object_limits[object->kind].context_size;
}

/* Allocates @size zeroed bytes that start with the object, and stores its context in ICM. */
void *object_create(struct hca *hca, enum object_kind kind, u32 number, size_t size,
		    const void *context)
{
	const struct object_limits *limits = &object_limits[kind];
	u32 index = index_of(hca, kind, number);
	struct object *object;
	u64 address;

	if (index < limits->reserved)
		return refuse(hca, NULL, "reserved-object", "%s %#x is the firmware's",
			      limits->name, number);
	if (object_at(hca, kind, number))
		return refuse(hca, NULL, "object-exists", "the slot of %s %#x is taken",
			      limits->name, number);

	object = xzalloc(size);
	object->kind = kind;
	object->number = number;
	*(struct object **)sparse_at(&hca->tables[kind].objects, index) = object;

	address = object_address(hca, object);
	if (icm_hold(hca, &object->holds, address, limits->context_size, limits->name) &&
	    icm_write(hca, address, context, limits->context_size, limits->name))
		return object;
	object_destroy(hca, object);
	return NULL;
}

/* Whether software may destroy the object. */
bool object_idle(struct hca *hca, const struct object *object)
{
	if (object->users)
		violation(&hca->device, "object-in-use", "%s %#x is destroyed with %u users",
			  object_limits[object->kind].name, object->number, object->users);
	return !object->users;
}

void object_destroy(struct hca *hca, struct object *object)
{
	struct sparse *objects = &hca->tables[object->kind].objects;

	*(struct object **)sparse_at(objects, index_of(hca, object->kind, object->number)) = NULL;
	icm_release(hca, &object->holds);
	free(object);
}

u64 uarc_size(const struct hca *hca)
{
	return (u64)ARBEL_PAGE_SIZE << hca->setup.log_uarc_pages;
}

bool dbrec_hold(struct hca *hca, struct object *owner, struct dbrec *dbrec,
		enum arbel_dbrec_type type, u32 uar, u32 index)
{
	u64 offset = index * sizeof(struct arbel_dbrec);

	if (!uar || uar >= BIT(hca->setup.log_uars))
		return refuse(hca, false, "parameter", "%s %#x is on UAR %u",
			      object_limits[owner->kind].name, owner->number, uar);

	/* Programs choose their own indexes. */
	if (offset >= uarc_size(hca))
		return false;

	dbrec->address = be64toh(hca->setup.uarc_base) + uar * uarc_size(hca) + offset;
	dbrec->type = type;
	dbrec->number = owner->number;
	return icm_hold(hca, &owner->holds, dbrec->address, sizeof(struct arbel_dbrec),
			"a doorbell record");
}

/* Fails if the record says that it is another queue's. */
bool dbrec_read(struct hca *hca, const struct dbrec *dbrec, u32 *counter)
{
	struct arbel_dbrec record;

	if (!icm_read(hca, dbrec->address, &record, sizeof(record), "a doorbell record"))
		return false;
	*counter = be32toh(record.counter);
	return be32_get(record.queue, ARBEL_DBREC_TYPE) == dbrec->type &&
	       be32_get(record.queue, ARBEL_DBREC_NUMBER) == dbrec->number;
}

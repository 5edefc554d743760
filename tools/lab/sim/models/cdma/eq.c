// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The asynchronous and the completion event queues. */
#include "models/cdma/engine.h"

static enum cdma_result create(struct engine *engine, struct event_queue *eq, u32 number,
			       const struct cdma_eq_context *context)
{
	const u32 setup =
		CDMA_EQ_WIDE | FIELD_PREP(CDMA_EQ_ARM, CDMA_EQ_ARM_ALWAYS) | CDMA_EQ_VALID;
	const struct cdma_eq_context allowed = {
		.setup = htole32(CDMA_EQ_WIDE | CDMA_EQ_ARM | CDMA_EQ_STATE),
		.size = htole32(CDMA_EQ_COALESCE_PERIOD | CDMA_EQ_SHIFT),
		.ring = htole32(CDMA_RING_ADDRESS_LOW | CDMA_EQ_COALESCE_COUNT),
		.address_high = UINT32_MAX,
		.vector = htole32(CDMA_EQ_VECTOR),
		.state = htole32(CDMA_EQ_STATE),
	};
	u32 shift = field_of(context->size, CDMA_EQ_SHIFT) + CDMA_MIN_RING_SHIFT;
	u32 vector = le32toh(context->vector);

	if (eq->exists)
		return object_exists(engine, "EQ", number);
	if (!cdma_only_bits(engine, context, &allowed, sizeof(allowed), "an EQ context"))
		return CDMA_RESULT_INVALID;
	if (le32toh(context->setup) != setup || le32toh(context->state) != CDMA_EQ_VALID)
		return bad_parameter(engine, "EQ %u is not valid, wide and always armed", number);
	if (shift > CDMA_MAX_EQ_SHIFT || vector >= engine->pci.description->vectors)
		return bad_parameter(engine, "EQ %u has 2^%u entries and vector %u", number, shift,
				     vector);

	*eq = (struct event_queue){
		.exists = true,
		.address = ring_address(context->ring, context->address_high),
		.entries = BIT(shift),
		.vector = vector,
	};
	TAILQ_INIT(&eq->waiting);
	return CDMA_RESULT_OK;
}

static void drop(struct event_queue *eq, struct eq_event *event)
{
	TAILQ_REMOVE(&eq->waiting, event, link);
	free(event);
}

static void clear(struct event_queue *eq)
{
	while (!TAILQ_EMPTY(&eq->waiting))
		drop(eq, TAILQ_FIRST(&eq->waiting));
	*eq = (struct event_queue){};
}

static enum cdma_result destroy(struct engine *engine, struct event_queue *eq, u32 number)
{
	if (!eq->exists)
		return no_such_object(engine, "EQ", number);
	if (eq->users)
		return object_in_use(engine, "EQ", number);
	clear(eq);
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_create_aeq(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	return create(engine, &engine->aeq, number, &buffer->eq);
}

enum cdma_result cdma_destroy_aeq(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	return destroy(engine, &engine->aeq, number);
}

enum cdma_result cdma_create_ceq(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	return create(engine, &engine->ceqs[number], number, &buffer->eq);
}

enum cdma_result cdma_destroy_ceq(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	return destroy(engine, &engine->ceqs[number], number);
}

void cdma_eqs_reset(struct engine *engine)
{
	clear(&engine->aeq);
	for (u32 number = 0; number < ENGINE_CEQS; number++)
		clear(&engine->ceqs[number]);
}

static void deliver(struct engine *engine, struct event_queue *eq)
{
	u64 before = eq->produced;

	while (engine_running(engine) && !TAILQ_EMPTY(&eq->waiting) &&
	       eq->produced - eq->consumed < eq->entries) {
		struct eq_event *event = TAILQ_FIRST(&eq->waiting);
		u64 address = eq->address + eq->produced % eq->entries * sizeof(event->entry);

		set_field(&event->entry.flags, CDMA_EQE_OWNER, !(eq->produced & eq->entries));
		eq->produced += cdma_write_entry(engine, address, &event->entry, "an EQE");
		drop(eq, event);
	}
	if (eq->produced != before)
		pci_msix_raise(&engine->pci, eq->vector);
}

static struct cdma_eqe *enqueue(struct event_queue *eq, const struct cdma_eqe *entry,
				const void *subject)
{
	struct eq_event *event = xmalloc(sizeof(*event));

	event->entry = *entry;
	event->subject = subject;
	TAILQ_INSERT_TAIL(&eq->waiting, event, link);
	return &event->entry;
}

/* Makes it one for a command or a queue that there is not. */
static void make_wild(struct cdma_eqe *entry, bool asynchronous)
{
	if (!asynchronous)
		entry->flags |= htole32(CDMA_CEQE_JFC);
	else if (field_of(entry->flags, CDMA_AEQE_TYPE) == CDMA_AEQE_MAILBOX)
		entry->mailbox.sequence ^= htole16(BIT(15));
	else
		entry->number = UINT32_MAX;
}

void cdma_eq_post(struct engine *engine, struct event_queue *eq, const struct cdma_eqe *entry,
		  const void *subject)
{
	if (!eq->exists)
		return;
	if (device_next_wild_entry(&engine->device))
		make_wild(enqueue(eq, entry, subject), eq == &engine->aeq);
	enqueue(eq, entry, subject);
	deliver(engine, eq);
}

void cdma_eq_forget(struct event_queue *eq, const void *subject)
{
	for (struct eq_event *event = TAILQ_FIRST(&eq->waiting), *next; event; event = next) {
		next = TAILQ_NEXT(event, link);
		if (event->subject == subject)
			drop(eq, event);
	}
}

void cdma_queue_error(struct engine *engine, enum cdma_queue_error kind, u32 number,
		      const void *subject)
{
	struct cdma_eqe event = {
		.flags = htole32(FIELD_PREP(CDMA_AEQE_SUBTYPE, kind) | CDMA_AEQE_QUEUE_ERROR),
		.number = htole32(number),
	};

	cdma_eq_post(engine, &engine->aeq, &event, subject);
}

static struct event_queue *doorbell_queue(struct engine *engine, u64 value)
{
	u32 type = FIELD_GET(CDMA_EQ_DB_TYPE, value), number = FIELD_GET(CDMA_EQ_DB_NUMBER, value);

	if (value & ~(CDMA_EQ_DB_CI | CDMA_EQ_DB_TYPE | CDMA_EQ_DB_NUMBER))
		return NULL;
	if (type == CDMA_EQ_ASYNC && !number)
		return &engine->aeq;
	return type == CDMA_EQ_COMPLETION && number < ENGINE_CEQS ? &engine->ceqs[number] : NULL;
}

void cdma_eq_doorbell(struct engine *engine, u64 value)
{
	struct event_queue *eq = doorbell_queue(engine, value);
	u32 freed;

	if (!eq || !eq->exists) {
		violation(&engine->device, "no-such-object", "EQ of doorbell %#" PRIx64, value);
		return;
	}

	freed = (FIELD_GET(CDMA_EQ_DB_CI, value) - eq->consumed) & CDMA_EQ_INDEX;
	if (freed > eq->produced - eq->consumed) {
		violation(&engine->device, "eq-consumer",
			  "doorbell %#" PRIx64 " frees %u entries of %" PRIu64, value, freed,
			  eq->produced - eq->consumed);
		return;
	}
	eq->consumed += freed;
	deliver(engine, eq);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion rings and their arming. */
#include "log.h"
#include "models/cdma/engine.h"

static enum cdma_result check_context(struct engine *engine, const struct jfc *jfc)
{
	const struct cdma_jfc_context allowed = {
		.setup = UINT32_MAX,
		.address_high = UINT32_MAX,
		.ring = htole32(CDMA_JFC_CEQ | CDMA_JFC_COUNT_BY_GAP | CDMA_JFC_TID),
		.token = htole32(GENMASK(23, 0)),
		.producer = htole32(CDMA_JFC_COALESCE_COUNT),
		.consumer = htole32(CDMA_JFC_COALESCE_PERIOD),
		.doorbell = htole64(UINT64_MAX >> CDMA_JFC_DB_ADDRESS_SHIFT),
		.arming = htole32(CDMA_JFC_ARM_SN),
		.arm_page = UINT32_MAX,
		.flags = htole32(CDMA_JFC_VERBS),
	};
	const struct cdma_jfc_context *context = &jfc->context;
	u32 ceq = field_of(context->ring, CDMA_JFC_CEQ);

	if (!cdma_only_bits(engine, context, &allowed, sizeof(allowed), "a JFC context"))
		return CDMA_RESULT_INVALID;
	if (jfc->state != CDMA_JFC_VALID || jfc->arm > CDMA_ARM_ALWAYS ||
	    !field_of(context->setup, CDMA_JFC_SOFTWARE_DB))
		return bad_parameter(engine, "JFC %u is set up as %#x", jfc->number,
				     le32toh(context->setup));
	if (jfc->entries > BIT(ENGINE_JFC_SHIFT) || le32toh(context->arm_page) >= ENGINE_ARM_PAGES)
		return bad_parameter(engine, "JFC %u has %u entries and arm page %u", jfc->number,
				     jfc->entries, le32toh(context->arm_page));
	if (ceq >= ENGINE_CEQS || !engine->ceqs[ceq].exists)
		return no_such_object(engine, "CEQ", ceq);
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_create_jfc(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct cdma_jfc_context *context = &buffer->jfc;
	u32 tid = field_of(context->ring, CDMA_JFC_TID);
	struct jfc jfc = {
		.number = number,
		.context = *context,
		.state = field_of(context->setup, CDMA_JFC_STATE),
		.arm = field_of(context->setup, CDMA_JFC_ARM),
		.arm_sn = field_of(context->arming, CDMA_JFC_ARM_SN),
		.verbs = field_of(context->flags, CDMA_JFC_VERBS),
		.entries = CDMA_MIN_RING_ENTRIES << field_of(context->setup, CDMA_JFC_SHIFT),
		.stride = field_of(context->setup, CDMA_JFC_WIDE_CQE) ? CDMA_WIDE_CQE_SIZE :
									sizeof(struct cdma_cqe),
		.address = ring_address(context->setup, context->address_high),
		.doorbell = le64toh(context->doorbell) << CDMA_JFC_DB_ADDRESS_SHIFT,
	};
	enum cdma_result result;

	if (engine->jfcs[number])
		return object_exists(engine, "JFC", number);
	result = check_context(engine, &jfc);
	if (result)
		return result;
	jfc.ring_region = cdma_find_ring(engine, tid, jfc.address, (u64)jfc.entries * jfc.stride);
	jfc.doorbell_region = cdma_find_ring(engine, tid, jfc.doorbell, sizeof(__le32));
	if (!jfc.ring_region || !jfc.doorbell_region)
		return CDMA_RESULT_INVALID;

	jfc.ceq = &engine->ceqs[field_of(context->ring, CDMA_JFC_CEQ)];
	jfc.ceq->users++;
	jfc.ring_region->users++;
	jfc.doorbell_region->users++;
	engine->jfcs[number] = xmalloc(sizeof(jfc));
	*engine->jfcs[number] = jfc;
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_query_jfc(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct jfc *jfc = engine->jfcs[number];
	struct cdma_jfc_context *context = &buffer->jfc;

	*context = jfc ? jfc->context : (struct cdma_jfc_context){};
	if (jfc) {
		set_field(&context->setup, CDMA_JFC_STATE, jfc->state);
		set_field(&context->setup, CDMA_JFC_ARM, jfc->arm);
		set_field(&context->producer, CDMA_JFC_PI, jfc->produced);
		set_field(&context->consumer, CDMA_JFC_CI, jfc->consumed);
		set_field(&context->arming, CDMA_JFC_ARM_SN, jfc->arm_sn);
		set_field(&context->written, CDMA_JFC_WRITTEN, jfc->produced);
	}
	return CDMA_RESULT_OK;
}

static void jfc_free(struct engine *engine, struct jfc *jfc)
{
	cdma_eq_forget(jfc->ceq, jfc);
	cdma_eq_forget(&engine->aeq, jfc);
	jfc->ceq->users--;
	jfc->ring_region->users--;
	jfc->doorbell_region->users--;
	engine->jfcs[jfc->number] = NULL;
	free(jfc);
}

enum cdma_result cdma_destroy_jfc(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	struct jfc *jfc = engine->jfcs[number];

	if (!jfc)
		return no_such_object(engine, "JFC", number);
	if (jfc->users)
		return object_in_use(engine, "JFC", number);
	jfc_free(engine, jfc);
	return CDMA_RESULT_OK;
}

void cdma_jfcs_reset(struct engine *engine)
{
	for (u32 number = 0; number < ENGINE_JFCS; number++)
		if (engine->jfcs[number])
			jfc_free(engine, engine->jfcs[number]);
}

/* Widens a program's index to the count that it stands for. One that cannot be gives @otherwise. */
static u64 widen(const struct jfc *jfc, u32 index, u64 otherwise)
{
	u32 behind = (jfc->produced - index) & CDMA_JFC_INDEX;

	return behind <= min(jfc->entries, jfc->produced) ? jfc->produced - behind : otherwise;
}

static void read_software_doorbell(struct engine *engine, struct jfc *jfc)
{
	u64 address = cdma_translate(jfc->doorbell_region, jfc->doorbell);
	const __le32 *doorbell = pci_dma_map(&engine->pci, address, false, "a software doorbell");
	u32 index;

	if (!doorbell)
		return;
	/* The program may be storing to it, and reads its entries before it does. */
	index = le32toh(__atomic_load_n(doorbell, __ATOMIC_ACQUIRE));
	jfc->consumed = max(jfc->consumed, widen(jfc, index, 0));
}

/* Raises an event if a CQE that the JFC is armed for has been written since @first. */
static void notify(struct engine *engine, struct jfc *jfc, u64 first)
{
	u64 fitting = jfc->arm == CDMA_ARM_NEXT_SOLICITED ? jfc->solicited : jfc->produced;
	struct cdma_eqe event = { .flags = htole32(jfc->number) };

	if (jfc->arm == CDMA_ARM_NONE || fitting <= max(first, jfc->notified))
		return;
	jfc->notified = jfc->produced;
	if (jfc->arm != CDMA_ARM_ALWAYS)
		jfc->arm = CDMA_ARM_NONE;
	cdma_eq_post(engine, jfc->ceq, &event, jfc);
}

static enum cdma_arm next_arm(const struct jfc *jfc, bool solicited_only)
{
	if (!jfc->verbs)
		return solicited_only ? CDMA_ARM_NEXT_SOLICITED : CDMA_ARM_ALWAYS;
	if (solicited_only && jfc->arm != CDMA_ARM_NEXT)
		return CDMA_ARM_NEXT_SOLICITED;
	return CDMA_ARM_NEXT;
}

void cdma_jfc_doorbell(struct engine *engine, u32 page, u64 value)
{
	u32 number = FIELD_GET(CDMA_JFC_DB_NUMBER, value);
	struct jfc *jfc = number < ENGINE_JFCS ? engine->jfcs[number] : NULL;
	enum cdma_arm arm;

	if (!jfc || le32toh(jfc->context.arm_page) != page || !engine_running(engine))
		return;
	if (!(value & CDMA_JFC_DB_ARM)) {
		read_software_doorbell(engine, jfc);
		return;
	}

	jfc->arm_sn = FIELD_GET(CDMA_JFC_DB_ARM_SN, value);
	arm = next_arm(jfc, value & CDMA_JFC_DB_SOLICITED);
	if (arm == jfc->arm)
		return;
	jfc->arm = arm;
	notify(engine, jfc, widen(jfc, FIELD_GET(CDMA_JFC_DB_CI, value), jfc->produced));
}

static enum jfc_outcome fail(struct engine *engine, struct jfc *jfc, const char *why)
{
	log_line("%s: JFC %u: %s", engine->device.name, jfc->number, why);
	jfc->state = CDMA_JFC_ERROR;
	cdma_queue_error(engine, CDMA_QUEUE_ERROR_JFC, jfc->number, jfc);
	return JFC_LOST;
}

static bool is_full(const struct jfc *jfc)
{
	return jfc->produced - jfc->consumed == jfc->entries;
}

static enum jfc_outcome add(struct engine *engine, struct jfc *jfc, struct cdma_cqe *cqe,
			    bool solicited)
{
	u64 address = jfc->address + jfc->produced % jfc->entries * jfc->stride;

	if (jfc->state != CDMA_JFC_VALID)
		return JFC_LOST;
	if (is_full(jfc))
		read_software_doorbell(engine, jfc);
	if (is_full(jfc))
		return jfc->verbs ? fail(engine, jfc, "overrun") : JFC_FULL;

	set_field(&cqe->flags, CDMA_CQE_OWNER, !(jfc->produced & jfc->entries));
	if (!cdma_write_entry(engine, cdma_translate(jfc->ring_region, address), cqe, "a CQE"))
		return fail(engine, jfc, "its ring is out of reach");

	jfc->produced++;
	if (solicited || field_of(cqe->flags, CDMA_CQE_STATUS) != CDMA_SUCCESS)
		jfc->solicited = jfc->produced;
	notify(engine, jfc, jfc->produced - 1);
	return JFC_WRITTEN;
}

enum jfc_outcome cdma_jfc_add(struct engine *engine, struct jfc *jfc, struct cdma_cqe *cqe,
			      bool solicited)
{
	if (jfc->produced - jfc->consumed < jfc->entries / 2 &&
	    device_next_wild_entry(&engine->device)) {
		struct cdma_cqe wild = *cqe;

		wild.source = UINT32_MAX;
		add(engine, jfc, &wild, false);
	}
	return add(engine, jfc, cqe, solicited);
}

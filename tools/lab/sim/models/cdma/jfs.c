// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The contexts of send rings. sender.c runs them. */
#include "models/cdma/engine.h"

static enum cdma_result check_context(struct engine *engine, const struct jfs *jfs)
{
	const struct cdma_jfs_context allowed = {
		.setup = UINT32_MAX,
		.ring = htole32(CDMA_RING_ADDRESS_LOW | CDMA_JFS_UNORDERED |
				CDMA_JFS_SUSPEND_ON_ERROR | CDMA_JFS_TID_HIGH),
		.address_high = UINT32_MAX,
		.jfc = htole32(CDMA_JFS_JFC),
		.source = htole32(CDMA_JFS_EID_INDEX),
		.user_data = { UINT32_MAX, UINT32_MAX },
		.payload = htole32(CDMA_JFS_PAYLOAD_TID),
		.tpn = htole32(CDMA_TPN),
		.remote_eid = htole32(CDMA_EID),
		.remote_tid = htole32(CDMA_TID),
		.send_sequence = htole32(CDMA_JFS_SEQUENCE),
		.receive_sequence = htole32(CDMA_JFS_SEQUENCE),
		.credit = htole32(CDMA_JFS_CREDIT),
		.peer = htole32(jfs->verbs ? CDMA_JFS_PEER : 0),
		.domain = UINT32_MAX,
		.flags = htole32(jfs->verbs ? CDMA_JFS_RIGHTS | CDMA_JFS_VERBS : 0),
	};
	const struct cdma_jfs_context *context = &jfs->context;
	u32 type = field_of(context->setup, CDMA_JFS_TYPE);

	if (!cdma_only_bits(engine, context, &allowed, sizeof(allowed), "a JFS context"))
		return CDMA_RESULT_INVALID;
	if ((jfs->state != CDMA_JFS_READY && jfs->state != CDMA_JFS_ERROR) ||
	    (type != CDMA_JFS_ROL && type != CDMA_JFS_ROI) || jfs->blocks < CDMA_MIN_RING_ENTRIES)
		return bad_parameter(engine, "JFS %u is set up as %#x", jfs->number,
				     le32toh(context->setup));
	if (context->source)
		return no_such_object(engine, "EID index", le32toh(context->source));
	if (!jfs->jfc)
		return no_such_object(engine, "JFC", le32toh(context->jfc));
	if (!jfs->ctp && (context->tpn || jfs->state != CDMA_JFS_ERROR))
		return no_such_object(engine, "CTP", le32toh(context->tpn));
	if (jfs->ctp && jfs->ctp->command.destination_eid[0] != context->remote_eid)
		return bad_parameter(engine, "the remote EID of JFS %u is not its CTP's",
				     jfs->number);
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_create_jfs(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct cdma_jfs_context *context = &buffer->jfs;
	u32 tid = field_of(context->ring, CDMA_JFS_TID_HIGH) << CDMA_JFS_TID_LOW_BITS |
		  field_of(context->setup, CDMA_JFS_TID_LOW);
	u32 jfc = le32toh(context->jfc);
	struct jfs jfs = {
		.engine = engine,
		.number = number,
		.context = *context,
		.state = field_of(context->setup, CDMA_JFS_STATE),
		.verbs = field_of(context->flags, CDMA_JFS_VERBS),
		.blocks = BIT(field_of(context->setup, CDMA_JFS_SHIFT)),
		.address = ring_address(context->ring, context->address_high),
		.jfc = jfc < ENGINE_JFCS ? engine->jfcs[jfc] : NULL,
		.ctp = cdma_find_ctp(engine, le32toh(context->tpn)),
	};
	enum cdma_result result;

	if (engine->jfss[number])
		return object_exists(engine, "JFS", number);
	result = check_context(engine, &jfs);
	if (result)
		return result;
	jfs.ring_region = cdma_find_ring(engine, tid, jfs.address, jfs.blocks * CDMA_BLOCK_SIZE);
	if (!jfs.ring_region)
		return CDMA_RESULT_INVALID;

	jfs.ring_region->users++;
	jfs.jfc->users++;
	if (jfs.ctp)
		jfs.ctp->users++;
	engine->jfss[number] = xmalloc(sizeof(jfs));
	*engine->jfss[number] = jfs;
	cdma_sender_start(engine->jfss[number]);
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_modify_jfs(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct cdma_jfs_modify *modify = &buffer->modify;

	if (!engine->jfss[number])
		return no_such_object(engine, "JFS", number);
	for (size_t i = 0; i < ARRAY_SIZE(modify->keep); i++)
		if (le32toh(~modify->keep[i]) != (i ? 0 : CDMA_JFS_STATE))
			return bad_parameter(engine, "JFS %u: the mask of word %zu is %#x", number,
					     i, le32toh(modify->keep[i]));
	if (field_of(modify->values[0], CDMA_JFS_STATE) != CDMA_JFS_ERROR)
		return bad_parameter(engine, "JFS %u can go only to the error state", number);

	cdma_sender_flush(engine->jfss[number]);
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_update_jfs(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct cdma_jfs_update allowed = {
		.setup = htole32(CDMA_JFS_RNR_RETRIES | CDMA_JFS_TIMEOUT),
		.flags = htole32(CDMA_JFS_RIGHTS),
	};
	const struct cdma_jfs_update *update = &buffer->update;
	struct jfs *jfs = engine->jfss[number];

	if (!jfs)
		return no_such_object(engine, "JFS", number);
	if (!jfs->verbs)
		return bad_parameter(engine, "JFS %u is not one of the verbs", number);
	if (!cdma_only_bits(engine, update, &allowed, sizeof(allowed), "a JFS update"))
		return CDMA_RESULT_INVALID;

	jfs->context.setup = (jfs->context.setup & ~allowed.setup) | update->setup;
	jfs->context.flags = (jfs->context.flags & ~allowed.flags) | update->flags;
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_query_jfs(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct jfs *jfs = engine->jfss[number];
	struct cdma_jfs_context *context = &buffer->jfs;

	if (!jfs)
		return no_such_object(engine, "JFS", number);
	*context = jfs->context;
	set_field(&context->setup, CDMA_JFS_STATE, jfs->state);
	set_field(&context->producer, CDMA_JFS_PI, jfs->producer);
	set_field(&context->consumer, CDMA_JFS_CI, jfs->consumer);
	set_field(&context->flush, CDMA_JFS_FLUSH_DONE, jfs->flush_done);
	return CDMA_RESULT_OK;
}

static void jfs_free(struct engine *engine, struct jfs *jfs)
{
	cdma_sender_stop(jfs);
	cdma_eq_forget(&engine->aeq, jfs);
	jfs->ring_region->users--;
	jfs->jfc->users--;
	if (jfs->ctp)
		jfs->ctp->users--;
	engine->jfss[jfs->number] = NULL;
	free(jfs);
}

enum cdma_result cdma_destroy_jfs(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	if (!engine->jfss[number])
		return no_such_object(engine, "JFS", number);
	jfs_free(engine, engine->jfss[number]);
	return CDMA_RESULT_OK;
}

void cdma_jfss_reset(struct engine *engine)
{
	for (u32 number = 0; number < ENGINE_JFSS; number++)
		if (engine->jfss[number])
			jfs_free(engine, engine->jfss[number]);
}

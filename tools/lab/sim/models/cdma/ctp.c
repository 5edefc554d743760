// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Paths to peers. */
#include "models/cdma/engine.h"

#define CTP_KIND                                                  \
	(FIELD_PREP(CDMA_CTP_TRANSPORT, CDMA_CTP_TRANSPORT_CTP) | \
	 FIELD_PREP(CDMA_CTP_ROUTE, CDMA_CTP_ROUTE_CNA))

struct ctp *cdma_find_ctp(struct engine *engine, u32 tpn)
{
	return tpn <= ENGINE_CTPS ? engine->ctps[tpn] : NULL;
}

enum cdma_result cdma_create_ctp(struct engine *engine, void *data)
{
	const struct cdma_ctp_command allowed = {
		.short_source = htole32(1),
		.source_eid[0] = htole32(CDMA_EID),
		.source_cna = UINT32_MAX,
		.short_destination = htole32(1),
		.destination_eid[0] = htole32(CDMA_EID),
		.destination_cna = UINT32_MAX,
		.kind = htole32(CDMA_CTP_TRANSPORT | CDMA_CTP_ROUTE),
	};
	struct cdma_ctp_command *command = data;

	if (!cdma_only_bits(engine, command, &allowed, sizeof(allowed), "a CTP"))
		return CDMA_RESULT_INVALID;
	if (!command->short_source || !command->short_destination ||
	    le32toh(command->kind) != CTP_KIND)
		return bad_parameter(engine, "a CTP of kind %#x, or with long EIDs",
				     le32toh(command->kind));
	if (le32toh(command->source_eid[0]) != engine->eid)
		return bad_parameter(engine, "a CTP from EID %u, which is another's",
				     le32toh(command->source_eid[0]));

	/* In turn, so that a stale TPN is unlikely to name a live path. */
	for (u32 tried = 0; tried < ENGINE_CTPS; tried++) {
		u32 tpn = engine->last_tpn = engine->last_tpn % ENGINE_CTPS + 1;

		if (engine->ctps[tpn])
			continue;
		command->tpn = htole32(tpn);
		engine->ctps[tpn] = xzalloc(sizeof(struct ctp));
		engine->ctps[tpn]->command = *command;
		command->tpn = 0;
		command->short_source = htole32(tpn);
		return CDMA_RESULT_OK;
	}
	return CDMA_RESULT_NO_ROOM;
}

static void ctp_free(struct engine *engine, u32 tpn)
{
	free(engine->ctps[tpn]);
	engine->ctps[tpn] = NULL;
}

enum cdma_result cdma_destroy_ctp(struct engine *engine, void *data)
{
	const struct cdma_ctp_command *command = data;
	u32 tpn = le32toh(command->tpn);
	const struct ctp *ctp = cdma_find_ctp(engine, tpn);

	if (!ctp)
		return no_such_object(engine, "CTP", tpn);
	if (memcmp(command, &ctp->command, sizeof(*command)))
		return bad_parameter(engine, "CTP %u was created with another payload", tpn);
	if (ctp->users)
		return object_in_use(engine, "CTP", tpn);
	ctp_free(engine, tpn);
	return CDMA_RESULT_OK;
}

void cdma_ctps_reset(struct engine *engine)
{
	for (u32 tpn = 1; tpn <= ENGINE_CTPS; tpn++)
		ctp_free(engine, tpn);
}

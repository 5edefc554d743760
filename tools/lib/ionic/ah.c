// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. The device keeps the address, and a datagram names it by number. */
#include "ionic.h"

struct ibv_ah *ionic_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	WEFT_MESSAGE(ib_uverbs_create_ah_resp, ionic_ah_response) response = {};
	struct ionic_ah *ah = calloc(1, sizeof(*ah));
	int error;

	if (!ah)
		return NULL;
	error = ibv_cmd_create_ah(pd, &ah->verbs, attr, &response.core, sizeof(response));
	if (error) {
		free(ah);
		return weft_refuse(error);
	}
	ah->number = htobe32(response.driver.ah);
	return &ah->verbs;
}

int ionic_destroy_ah(struct ibv_ah *ah)
{
	int error = ibv_cmd_destroy_ah(ah);

	if (!error)
		free(container_of(ah, struct ionic_ah, verbs));
	return error;
}

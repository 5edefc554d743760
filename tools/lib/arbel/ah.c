// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles. Each send copies its address, so the kernel never hears of them. */
#include "arbel.h"

/* In ARBEL_AV_MAX_MESSAGE */
#define MESSAGES_OF_2048_BYTES 3

/* In ibv_port_attr.active_width */
#define WIDTH_1X 1

static int count_gids(struct arbel_context *context, uint32_t *gids)
{
	struct ibv_port_attr port;
	int error;

	*gids = context->gids;
	if (*gids)
		return 0;
	error = weft_query_port(&context->verbs.context, 1, &port);
	if (!error)
		context->gids = *gids = port.gid_tbl_len;
	return error;
}

static int put_grh(struct arbel_context *context, struct arbel_av *av,
		   const struct ibv_ah_attr *attr)
{
	const struct ibv_global_route *grh = &attr->grh;
	uint32_t gids;
	int error;

	error = count_gids(context, &gids);
	if (error)
		return error;
	if (grh->sgid_index >= gids || grh->flow_label > FIELD_MAX(ARBEL_PATH_FLOW_LABEL))
		return EINVAL;

	av->grh_path_bits |= ARBEL_PATH_GRH;
	av->gid_index = (attr->port_num - 1) * gids + grh->sgid_index;
	av->hop_limit = grh->hop_limit;
	av->sl_tclass_flow |= htobe32(FIELD_PREP(ARBEL_PATH_TCLASS, grh->traffic_class) |
				      FIELD_PREP(ARBEL_PATH_FLOW_LABEL, grh->flow_label));
	memcpy(av->dgid, &grh->dgid, sizeof(av->dgid));
	return 0;
}

/* The ABI does not say which fractions of the port's rate firmware has, but all have a quarter. */
static int put_rate(struct arbel_context *context, struct arbel_av *av,
		    const struct ibv_ah_attr *attr)
{
	int limit = ibv_rate_to_mult(attr->static_rate);
	struct ibv_port_attr port;
	int error;

	if (limit <= 0)
		return 0;
	error = weft_query_port(&context->verbs.context, attr->port_num, &port);
	if (error)
		return error;

	/* The ports have one lane or four, and the speed's code is a multiple of 2.5 Gb/s too. */
	if (limit < (port.active_width == WIDTH_1X ? 1 : 4) * port.active_speed)
		av->message_rate |= ARBEL_RATE_QUARTER;
	return 0;
}

static int encode(struct ibv_pd *pd, struct arbel_av *av, const struct ibv_ah_attr *attr)
{
	struct arbel_context *context = to_context(pd->context);
	int error;

	if (!attr->port_num || attr->port_num > context->limits.phys_port_cnt ||
	    attr->sl > FIELD_MAX(ARBEL_PATH_SL) || attr->src_path_bits > FIELD_MAX(ARBEL_PATH_BITS))
		return EINVAL;

	av->port_pd = htobe32(FIELD_PREP(ARBEL_PATH_PORT, attr->port_num) |
			      FIELD_PREP(ARBEL_AV_PD, to_weft_pd(pd)->number));
	av->grh_path_bits = attr->src_path_bits;
	av->dlid = htobe16(attr->dlid);
	av->message_rate = FIELD_PREP(ARBEL_AV_MAX_MESSAGE, MESSAGES_OF_2048_BYTES);
	av->sl_tclass_flow = htobe32(FIELD_PREP(ARBEL_PATH_SL, attr->sl));
	error = put_rate(context, av, attr);
	if (error)
		return error;

	if (attr->is_global)
		return put_grh(context, av, attr);
	av->dgid[sizeof(av->dgid) - 1] = ARBEL_AV_NO_GRH_MARK;
	return 0;
}

static_assert(offsetof(struct arbel_ah, verbs) == 0);

struct ibv_ah *arbel_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct arbel_ah *ah = calloc(1, sizeof(*ah));

	if (!ah)
		return NULL;
	return weft_outcome(ah, encode(pd, &ah->av, attr));
}

int arbel_destroy_ah(struct ibv_ah *ah)
{
	free(to_ah(ah));
	return 0;
}

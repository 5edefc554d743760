// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Addresses: a connected QP's paths, and the address handles of datagrams.
 * A process's handles live in its provider and never come here.
 */
#include "verbs.h"

/* In ARBEL_AV_MAX_MESSAGE */
#define ARBEL_AV_2048_BYTES	3

/* Each static rate, by log2 of what it divides the port's rate by. */
static const enum arbel_rate arbel_rates[] = {
	ARBEL_RATE_FULL, ARBEL_RATE_HALF, ARBEL_RATE_QUARTER, ARBEL_RATE_EIGHTH,
};

/* The fastest rate that firmware has and that does not exceed @wanted, or else its slowest. */
static enum arbel_rate arbel_rate_encode(struct arbel_dev *dev, u32 port_num, enum ib_rate wanted)
{
	u32 port_rate = READ_ONCE(dev->ports[port_num - 1].rate);
	enum arbel_rate rate = ARBEL_RATE_FULL;
	int limit = ib_rate_to_mult(wanted);
	size_t shift;

	if (limit <= 0)
		return rate;
	for (shift = 0; shift < ARRAY_SIZE(arbel_rates); shift++) {
		if (!(dev->limits.static_rates & BIT(arbel_rates[shift])))
			continue;
		rate = arbel_rates[shift];
		if (port_rate <= limit << shift)
			break;
	}
	return rate;
}

static enum ib_rate arbel_rate_decode(struct arbel_dev *dev, u32 port_num, enum arbel_rate rate)
{
	size_t shift;

	for (shift = 1; shift < ARRAY_SIZE(arbel_rates); shift++)
		if (arbel_rates[shift] == rate)
			return mult_to_ib_rate(READ_ONCE(dev->ports[port_num - 1].rate) >> shift);
	return IB_RATE_PORT_CURRENT;
}

/* Fills in all of @path but the port, P_Key and retry settings. @attr has been checked. */
void arbel_path_encode(struct arbel_dev *dev, struct arbel_path *path,
		       const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);
	u32 port_num = rdma_ah_get_port_num(attr);

	path->dlid = cpu_to_be16(rdma_ah_get_dlid(attr));
	path->grh_path_bits = rdma_ah_get_path_bits(attr);
	path->rate = arbel_rate_encode(dev, port_num, rdma_ah_get_static_rate(attr));
	path->sl_tclass_flow = be32_encode_bits(rdma_ah_get_sl(attr), ARBEL_PATH_SL);
	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH))
		return;

	path->grh_path_bits |= ARBEL_PATH_GRH;
	path->gid_index = grh->sgid_index;
	path->hop_limit = grh->hop_limit;
	path->sl_tclass_flow |= be32_encode_bits(grh->traffic_class, ARBEL_PATH_TCLASS) |
				be32_encode_bits(grh->flow_label, ARBEL_PATH_FLOW_LABEL);
	memcpy(path->dgid, &grh->dgid, sizeof(path->dgid));
}

/* A path that was never set comes out as all zeroes. */
void arbel_path_decode(struct arbel_dev *dev, const struct arbel_path *path,
		       struct rdma_ah_attr *attr)
{
	u32 port_num = be32_get_bits(path->port_pkey, ARBEL_PATH_PORT);

	memset(attr, 0, sizeof(*attr));
	if (!rdma_is_port_valid(&dev->ibdev, port_num))
		return;

	attr->type = RDMA_AH_ATTR_TYPE_IB;
	rdma_ah_set_port_num(attr, port_num);
	rdma_ah_set_sl(attr, be32_get_bits(path->sl_tclass_flow, ARBEL_PATH_SL));
	rdma_ah_set_dlid(attr, be16_to_cpu(path->dlid));
	rdma_ah_set_path_bits(attr, path->grh_path_bits & ARBEL_PATH_BITS);
	rdma_ah_set_static_rate(attr, arbel_rate_decode(dev, port_num,
							path->rate & ARBEL_PATH_RATE));
	if (path->grh_path_bits & ARBEL_PATH_GRH) {
		rdma_ah_set_grh(attr, NULL,
				be32_get_bits(path->sl_tclass_flow, ARBEL_PATH_FLOW_LABEL),
				path->gid_index % dev->limits.gids, path->hop_limit,
				be32_get_bits(path->sl_tclass_flow, ARBEL_PATH_TCLASS));
		memcpy(&rdma_ah_retrieve_grh(attr)->dgid, path->dgid, sizeof(path->dgid));
	}
}

int arbel_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibah->device);
	u32 port_num = rdma_ah_get_port_num(init->ah_attr);
	struct arbel_av *av = &to_arbel_ah(ibah)->av;
	struct arbel_path path = {};
	int err;

	err = weft_check_ah_attr(&dev->ibdev, init->ah_attr);
	if (err)
		return err;
	arbel_path_encode(dev, &path, init->ah_attr);

	*av = (struct arbel_av){
		.port_pd = cpu_to_be32(FIELD_PREP(ARBEL_PATH_PORT, port_num) |
				       FIELD_PREP(ARBEL_AV_PD, to_arbel_pd(ibah->pd)->number)),
		.grh_path_bits = path.grh_path_bits,
		.dlid = path.dlid,
		.message_rate = FIELD_PREP(ARBEL_AV_MAX_MESSAGE, ARBEL_AV_2048_BYTES) | path.rate,
		.hop_limit = path.hop_limit,
		.sl_tclass_flow = path.sl_tclass_flow,
	};
	if (path.grh_path_bits & ARBEL_PATH_GRH) {
		av->gid_index = (port_num - 1) * dev->limits.gids + path.gid_index;
		memcpy(av->dgid, path.dgid, sizeof(av->dgid));
	} else {
		av->dgid[sizeof(av->dgid) - 1] = ARBEL_AV_NO_GRH_MARK;
	}
	return 0;
}

int arbel_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	const struct arbel_av *av = &to_arbel_ah(ibah)->av;
	struct arbel_path path = {
		.port_pkey = av->port_pd & cpu_to_be32(ARBEL_PATH_PORT),
		.grh_path_bits = av->grh_path_bits,
		.dlid = av->dlid,
		.gid_index = av->gid_index,
		.rate = av->message_rate,
		.hop_limit = av->hop_limit,
		.sl_tclass_flow = av->sl_tclass_flow,
	};

	memcpy(path.dgid, av->dgid, sizeof(path.dgid));
	arbel_path_decode(to_arbel_dev(ibah->device), &path, attr);
	return 0;
}

/* Each send copies the address into its WQE, so the device holds nothing of a handle. */
int arbel_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}

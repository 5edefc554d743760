// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The checks of the verbs' attributes, so that every family refuses the same things in the same
 * way: -EINVAL for a value that is out of range, and -EOPNOTSUPP for a feature that it lacks.
 *
 * The limits are those that the device advertises. What the RDMA core has checked is left out.
 */
#include <linux/export.h>
#include <weft/verbs.h>

/* The largest values that fit the fields of InfiniBand's headers and path records */
#define WEFT_MAX_QPN		GENMASK(23, 0)
#define WEFT_MAX_PATH_BITS	GENMASK(6, 0)
#define WEFT_MAX_RATE		GENMASK(5, 0)
#define WEFT_MAX_TIMER		GENMASK(4, 0)
#define WEFT_MAX_SL		GENMASK(3, 0)
#define WEFT_MAX_RETRIES	GENMASK(2, 0)
/* On RoCE the SL is the priority in a VLAN tag. */
#define WEFT_MAX_ROCE_SL	GENMASK(2, 0)

/* IB_ACCESS_FLUSH_GLOBAL and _PERSISTENT, which programs also pass to kernels that lack them */
#define WEFT_ACCESS_FLUSH	GENMASK(9, 8)

/*
 * Programs pass the flags of their regions. Two of those allow what a QP never forbids. rdma-core's
 * own tests also allow flushes on any device, which does no harm on one that has none.
 */
#define WEFT_QP_ACCESS \
	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC | \
	 IB_ACCESS_LOCAL_WRITE | IB_ACCESS_MW_BIND | IB_ACCESS_OPTIONAL | WEFT_ACCESS_FLUSH)

struct weft_range {
	const char *name;
	u32 value;
	u32 max;
	u32 min;
};

static int weft_check_ranges(struct ib_device *ibdev, const struct weft_range *range, size_t count)
{
	for (; count; count--, range++) {
		if (range->value < range->min || range->value > range->max) {
			ibdev_dbg(ibdev, "%s is %u, but must be %u to %u\n", range->name,
				  range->value, range->min, range->max);
			return -EINVAL;
		}
	}
	return 0;
}

/* UCX chooses a RoCE path's UDP port by complementing a small number, which sets every high bit. */
static u32 weft_flow_label(const struct rdma_ah_attr *attr)
{
	u32 label = attr->grh.flow_label;

	if (attr->type == RDMA_AH_ATTR_TYPE_ROCE && ~label <= IB_GRH_FLOWLABEL_MASK)
		return label & IB_GRH_FLOWLABEL_MASK;
	return label;
}

/**
 * weft_check_ah_attr() - check an address, of a handle or of a QP's path
 * @ibdev: the device that will send to it
 * @attr: may be straight from userspace
 *
 * Context: Any.
 * Return: 0 or -EINVAL.
 */
int weft_check_ah_attr(struct ib_device *ibdev, const struct rdma_ah_attr *attr)
{
	bool global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	bool roce = attr->type == RDMA_AH_ATTR_TYPE_ROCE;
	const struct weft_range ranges[] = {
		{ "the address's port_num", rdma_ah_get_port_num(attr), ibdev->phys_port_cnt, 1 },
		{ "sl", rdma_ah_get_sl(attr), roce ? WEFT_MAX_ROCE_SL : WEFT_MAX_SL },
		{ "src_path_bits", rdma_ah_get_path_bits(attr), WEFT_MAX_PATH_BITS },
		{ "static_rate", rdma_ah_get_static_rate(attr), WEFT_MAX_RATE },
		{ "flow_label", global ? weft_flow_label(attr) : 0, IB_GRH_FLOWLABEL_MASK },
	};

	return weft_check_ranges(ibdev, ranges, ARRAY_SIZE(ranges));
}
EXPORT_SYMBOL_GPL(weft_check_ah_attr);

/**
 * weft_check_reg_mr() - check the arguments of reg_user_mr or reg_user_mr_dmabuf
 * @ibdev: supplies the largest size
 * @length: of the region
 * @iova: the address by which requests will know its first byte
 * @access: IB_ACCESS_*; a driver whose device takes IB_ZERO_BASED leaves that flag out
 * @dmah: must be NULL
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP.
 */
int weft_check_reg_mr(struct ib_device *ibdev, u64 length, u64 iova, int access,
		      const struct ib_dmah *dmah)
{
	if (dmah || (access & IB_ZERO_BASED && iova)) {
		ibdev_dbg(ibdev, "an MR can have no DMA handle, nor an IOVA if zero-based\n");
		return -EOPNOTSUPP;
	}
	if (!length || length > ibdev->attrs.max_mr_size || iova + length - 1 < iova) {
		ibdev_dbg(ibdev, "MR length %#llx is zero, too large, or wraps the IOVA\n", length);
		return -EINVAL;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(weft_check_reg_mr);

/**
 * weft_check_create_cq() - check the attributes of create_cq
 * @ibdev: supplies the limits
 * @attr: may be straight from userspace
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP.
 */
int weft_check_create_cq(struct ib_device *ibdev, const struct ib_cq_init_attr *attr)
{
	const struct weft_range ranges[] = {
		{ "cqe", attr->cqe, ibdev->attrs.max_cqe, 1 },
		{ "comp_vector", attr->comp_vector, ibdev->num_comp_vectors - 1 },
	};

	if (attr->flags) {
		ibdev_dbg(ibdev, "unsupported CQ flags %#x\n", attr->flags);
		return -EOPNOTSUPP;
	}
	return weft_check_ranges(ibdev, ranges, ARRAY_SIZE(ranges));
}
EXPORT_SYMBOL_GPL(weft_check_create_cq);

/**
 * weft_check_create_srq() - check the attributes of create_srq
 * @ibdev: supplies the limits
 * @init: may be straight from userspace
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP.
 */
int weft_check_create_srq(struct ib_device *ibdev, const struct ib_srq_init_attr *init)
{
	const struct weft_range ranges[] = {
		{ "the SRQ's max_wr", init->attr.max_wr, ibdev->attrs.max_srq_wr, 1 },
		{ "the SRQ's max_sge", init->attr.max_sge, ibdev->attrs.max_srq_sge },
	};

	if (init->srq_type != IB_SRQT_BASIC) {
		ibdev_dbg(ibdev, "unsupported SRQ type %d\n", init->srq_type);
		return -EOPNOTSUPP;
	}
	return weft_check_ranges(ibdev, ranges, ARRAY_SIZE(ranges));
}
EXPORT_SYMBOL_GPL(weft_check_create_srq);

/**
 * weft_check_modify_srq() - check which attributes modify_srq is to change
 * @ibdev: says whether it can resize an SRQ
 * @mask: IB_SRQ_*
 *
 * The values are left to the caller, since their limit is the size of the SRQ.
 *
 * Return: 0 or -EINVAL, which is what ibv_modify_srq() documents for a device that cannot resize.
 */
int weft_check_modify_srq(struct ib_device *ibdev, enum ib_srq_attr_mask mask)
{
	bool resizes = ibdev->attrs.device_cap_flags & IB_DEVICE_SRQ_RESIZE;

	if (mask & ~(IB_SRQ_LIMIT | (resizes ? IB_SRQ_MAX_WR : 0))) {
		ibdev_dbg(ibdev, "unsupported SRQ attributes in mask %#x\n", mask);
		return -EINVAL;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(weft_check_modify_srq);

/**
 * weft_check_qp_cap() - check the capacities that are asked of a QP
 * @ibdev: supplies the limits
 * @cap: its inline size is left to the caller, since no device attribute gives that limit
 * @has_rq: false if the receive capacities mean nothing, as beside an SRQ
 *
 * Return: 0 or -EINVAL.
 */
int weft_check_qp_cap(struct ib_device *ibdev, const struct ib_qp_cap *cap, bool has_rq)
{
	const struct ib_device_attr *limits = &ibdev->attrs;
	const struct weft_range ranges[] = {
		{ "max_send_wr", cap->max_send_wr, limits->max_qp_wr },
		{ "max_send_sge", cap->max_send_sge, limits->max_send_sge },
		{ "max_recv_wr", has_rq ? cap->max_recv_wr : 0, limits->max_qp_wr },
		{ "max_recv_sge", has_rq ? cap->max_recv_sge : 0, limits->max_recv_sge },
	};

	return weft_check_ranges(ibdev, ranges, ARRAY_SIZE(ranges));
}
EXPORT_SYMBOL_GPL(weft_check_qp_cap);

/**
 * weft_check_create_qp() - check the attributes of create_qp
 * @ibdev: supplies the limits
 * @init: may be straight from userspace
 * @types: BIT(IB_QPT_*) for each type that the device has
 * @udata: NULL for a kernel consumer
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP.
 */
int weft_check_create_qp(struct ib_device *ibdev, const struct ib_qp_init_attr *init, u32 types,
			 const struct ib_udata *udata)
{
	bool special = init->qp_type == IB_QPT_SMI || init->qp_type == IB_QPT_GSI;

	/* Whoever has a management QP can forge any management packet. */
	if ((u32)init->qp_type >= BITS_PER_TYPE(types) || !(types & BIT(init->qp_type)) ||
	    (special && udata)) {
		ibdev_dbg(ibdev, "unsupported QP type %d\n", init->qp_type);
		return -EOPNOTSUPP;
	}
	if (init->create_flags || init->rwq_ind_tbl) {
		ibdev_dbg(ibdev, "unsupported QP flags %#x, or an indirection table\n",
			  init->create_flags);
		return -EOPNOTSUPP;
	}
	if (special && !rdma_is_port_valid(ibdev, init->port_num)) {
		ibdev_dbg(ibdev, "the QP has invalid port %u\n", init->port_num);
		return -EINVAL;
	}
	/* uverbs lets a queue of size zero go without a CQ, but no device here does. */
	if (!init->send_cq || !init->recv_cq) {
		ibdev_dbg(ibdev, "a QP needs both a send and a receive CQ\n");
		return -EINVAL;
	}
	return weft_check_qp_cap(ibdev, &init->cap, !init->srq);
}
EXPORT_SYMBOL_GPL(weft_check_create_qp);

/**
 * weft_check_qp_granted() - check that a QP is no smaller than was asked
 * @ibdev: is named in the debug message
 * @asked: the consumer's capacities
 * @granted: what the rings that a provider supplied can hold
 *
 * Return: 0 or -EINVAL.
 */
int weft_check_qp_granted(struct ib_device *ibdev, const struct ib_qp_cap *asked,
			  const struct ib_qp_cap *granted)
{
	const struct weft_range ranges[] = {
		{ "max_send_wr", asked->max_send_wr, granted->max_send_wr },
		{ "max_send_sge", asked->max_send_sge, granted->max_send_sge },
		{ "max_recv_wr", asked->max_recv_wr, granted->max_recv_wr },
		{ "max_recv_sge", asked->max_recv_sge, granted->max_recv_sge },
		{ "max_inline_data", asked->max_inline_data, granted->max_inline_data },
	};

	return weft_check_ranges(ibdev, ranges, ARRAY_SIZE(ranges));
}
EXPORT_SYMBOL_GPL(weft_check_qp_granted);

/* The RDMA core has cut the two PSNs to 24 bits, with a warning, before any driver sees them. */
static int weft_check_qp_values(struct ib_device *ibdev, const struct ib_qp_attr *attr, int mask,
				enum ib_mtu max_mtu)
{
	const struct ib_device_attr *limits = &ibdev->attrs;
	const struct weft_range ranges[] = {
		{ "qp_state", IF_SET(IB_QP_STATE, attr->qp_state), IB_QPS_ERR },
		{ "cur_qp_state", IF_SET(IB_QP_CUR_STATE, attr->cur_qp_state), IB_QPS_ERR },
		{ "port_num", IF_SET(IB_QP_PORT, attr->port_num),
		  ibdev->phys_port_cnt, IF_SET(IB_QP_PORT, 1) },
		{ "pkey_index", IF_SET(IB_QP_PKEY_INDEX, attr->pkey_index), limits->max_pkeys - 1 },
		{ "path_mtu", IF_SET(IB_QP_PATH_MTU, attr->path_mtu),
		  max_mtu, IF_SET(IB_QP_PATH_MTU, IB_MTU_256) },
		{ "dest_qp_num", IF_SET(IB_QP_DEST_QPN, attr->dest_qp_num), WEFT_MAX_QPN },
		{ "max_rd_atomic", IF_SET(IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic),
		  limits->max_qp_init_rd_atom },
		{ "max_dest_rd_atomic", IF_SET(IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic),
		  limits->max_qp_rd_atom },
		{ "timeout", IF_SET(IB_QP_TIMEOUT, attr->timeout), WEFT_MAX_TIMER },
		{ "min_rnr_timer", IF_SET(IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer),
		  WEFT_MAX_TIMER },
		{ "retry_cnt", IF_SET(IB_QP_RETRY_CNT, attr->retry_cnt), WEFT_MAX_RETRIES },
		{ "rnr_retry", IF_SET(IB_QP_RNR_RETRY, attr->rnr_retry), WEFT_MAX_RETRIES },
		{ "path_mig_state", IF_SET(IB_QP_PATH_MIG_STATE, attr->path_mig_state),
		  IB_MIG_ARMED },
		{ "alt_port_num", IF_SET(IB_QP_ALT_PATH, attr->alt_port_num),
		  ibdev->phys_port_cnt, IF_SET(IB_QP_ALT_PATH, 1) },
		{ "alt_pkey_index", IF_SET(IB_QP_ALT_PATH, attr->alt_pkey_index),
		  limits->max_pkeys - 1 },
		{ "alt_timeout", IF_SET(IB_QP_ALT_PATH, attr->alt_timeout), WEFT_MAX_TIMER },
	};

	return weft_check_ranges(ibdev, ranges, ARRAY_SIZE(ranges));
}

/**
 * weft_check_modify_qp() - check each attribute of modify_qp by itself
 * @ibdev: supplies the limits
 * @attr: may be straight from userspace
 * @mask: the IB_QP_* bits of those that are set; a driver leaves out any that it checks itself
 * @max_mtu: the largest path MTU
 *
 * Whether they suit the transition is for ib_modify_qp_is_ok() to say, under the QP's lock.
 *
 * Return: 0, -EINVAL or -EOPNOTSUPP.
 */
int weft_check_modify_qp(struct ib_device *ibdev, const struct ib_qp_attr *attr, int mask,
			 enum ib_mtu max_mtu)
{
	bool migrates = ibdev->attrs.device_cap_flags & IB_DEVICE_AUTO_PATH_MIG;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS) {
		ibdev_dbg(ibdev, "unsupported QP attributes in mask %#x\n", mask);
		return -EOPNOTSUPP;
	}
	err = weft_check_qp_values(ibdev, attr, mask, max_mtu);
	if (err)
		return err;
	if (IF_SET(IB_QP_ACCESS_FLAGS, attr->qp_access_flags & ~WEFT_QP_ACCESS)) {
		ibdev_dbg(ibdev, "a QP cannot have the access flags %#x\n", attr->qp_access_flags);
		return -EINVAL;
	}
	if (!migrates && (mask & IB_QP_ALT_PATH ||
			  IF_SET(IB_QP_PATH_MIG_STATE, attr->path_mig_state != IB_MIG_MIGRATED))) {
		ibdev_dbg(ibdev, "the device has no path migration\n");
		return -EOPNOTSUPP;
	}

	if (mask & IB_QP_AV) {
		err = weft_check_ah_attr(ibdev, &attr->ah_attr);
		if (err)
			return err;
	}
	if (mask & IB_QP_ALT_PATH)
		return weft_check_ah_attr(ibdev, &attr->alt_ah_attr);
	return 0;
}
EXPORT_SYMBOL_GPL(weft_check_modify_qp);

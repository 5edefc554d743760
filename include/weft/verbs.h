/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_VERBS_H
#define WEFT_VERBS_H

#include <rdma/ib_verbs.h>

/* For modify_qp: an attribute's value if `mask` has its bit, since the others may hold anything. */
#define IF_SET(bit, value)	(mask & (bit) ? (value) : 0)

/* For weft_check_create_qp() */
#define WEFT_QPT_ALL_IB \
	(BIT(IB_QPT_SMI) | BIT(IB_QPT_GSI) | BIT(IB_QPT_RC) | BIT(IB_QPT_UC) | BIT(IB_QPT_UD))

/* Keeps an address beyond the verb that was given it, whose reference to the SGID ends with it. */
static inline void weft_save_ah_attr(struct rdma_ah_attr *copy, const struct rdma_ah_attr *attr)
{
	*copy = *attr;
	copy->grh.sgid_attr = NULL;
}

/* attr.c */
int weft_check_ah_attr(struct ib_device *ibdev, const struct rdma_ah_attr *attr);
int weft_check_reg_mr(struct ib_device *ibdev, u64 length, u64 iova, int access,
		      const struct ib_dmah *dmah);
int weft_check_create_cq(struct ib_device *ibdev, const struct ib_cq_init_attr *attr);
int weft_check_create_srq(struct ib_device *ibdev, const struct ib_srq_init_attr *init);
int weft_check_modify_srq(struct ib_device *ibdev, enum ib_srq_attr_mask mask);
int weft_check_qp_cap(struct ib_device *ibdev, const struct ib_qp_cap *cap, bool has_rq);
int weft_check_create_qp(struct ib_device *ibdev, const struct ib_qp_init_attr *init, u32 types,
			 const struct ib_udata *udata);
int weft_check_qp_granted(struct ib_device *ibdev, const struct ib_qp_cap *asked,
			  const struct ib_qp_cap *granted);
int weft_check_modify_qp(struct ib_device *ibdev, const struct ib_qp_attr *attr, int mask,
			 enum ib_mtu max_mtu);

/* verbs.c */
void weft_disassociate_ucontext(struct ib_ucontext *context);
int weft_query_default_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey);
void weft_qp_flush_mad_work(struct ib_qp *qp);
void weft_qp_get_init_attr(struct ib_qp *qp, const struct ib_qp_cap *cap, bool signal_all,
			   struct ib_qp_init_attr *init);

#endif

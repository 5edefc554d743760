/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_VERBS_H
#define WEFT_VERBS_H

#include <rdma/ib_verbs.h>

/* For modify_qp: an attribute's value if `mask` has its bit, since the others may hold anything. */
#define IF_SET(bit, value)	(mask & (bit) ? (value) : 0)

void weft_disassociate_ucontext(struct ib_ucontext *context);
int weft_query_default_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey);
const char *weft_qp_invalid_attr(const struct ib_qp_attr *attr, int mask, u8 max_reads);
void weft_qp_flush_mad_work(struct ib_qp *qp);
void weft_qp_get_init_attr(struct ib_qp *qp, const struct ib_qp_cap *cap, bool signal_all,
			   struct ib_qp_init_attr *init);

#endif

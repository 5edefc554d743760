// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whether a packet comes from where it should: partitions, addresses, and a
 * connection's move to its alternate path.
 */
#include "transport.h"

#define HFI_PKEY_FULL_MEMBER	BIT(15)
#define HFI_PKEY_PARTITION	GENMASK(14, 0)

/* Both must name the same partition, and one of them be a full member of it. */
bool hfi_pkey_admits(struct hfi_ibport *ibport, u32 index, u16 pkey)
{
	u16 own = READ_ONCE(ibport->port->config.pkeys[index]);

	return pkey & HFI_PKEY_PARTITION && !((own ^ pkey) & HFI_PKEY_PARTITION) &&
	       (own | pkey) & HFI_PKEY_FULL_MEMBER;
}

bool hfi_gid_is_own(struct hfi_ibport *ibport, const union ib_gid *gid)
{
	__be64 prefix = gid->global.subnet_prefix, guid = gid->global.interface_id;

	if (prefix != READ_ONCE(ibport->rvp.gid_prefix) && prefix != HFI_DEFAULT_PREFIX)
		return false;
	for (int index = 0; index < HFI_GUIDS; index++)
		if (guid && guid == READ_ONCE(ibport->agent.guids[index]))
			return true;
	return false;
}

static bool hfi_arrived_by(struct hfi_ibport *ibport, const struct hfi_headers *h,
			   const struct rdma_ah_attr *path, u8 port_num, u32 pkey_index)
{
	if (ibport->port->num != port_num || h->slid != rdma_ah_get_dlid(path))
		return false;
	if (h->grh && rdma_ah_get_ah_flags(path) & IB_AH_GRH &&
	    memcmp(&h->grh->sgid, &rdma_ah_read_grh(path)->dgid, sizeof(h->grh->sgid)))
		return false;
	if (hfi_pkey_admits(ibport, pkey_index, h->pkey))
		return true;
	hfi_report_key(ibport, h, false);
	return false;
}

/* The alternate path becomes the only one. */
void hfi_path_migrate(struct hfi_qp *qp)
{
	struct rvt_qp *rvt = &qp->rvt;

	rdma_replace_ah_attr(&rvt->remote_ah_attr, &rvt->alt_ah_attr);
	rvt->port_num = rdma_ah_get_port_num(&rvt->alt_ah_attr);
	rvt->s_pkey_index = rvt->s_alt_pkey_index;
	rvt->timeout = rvt->alt_timeout;
	rvt->timeout_jiffies = rvt_timeout_to_jiffies(rvt->timeout);
	rvt->s_mig_state = IB_MIG_MIGRATED;
	weft_qp_event(&qp->rvt.ibqp, IB_EVENT_PATH_MIG);
}

/*
 * Whether a connected QP takes the packet. A sender says that it has migrated until it has an
 * alternate path, so the bit's fall arms this end, and its rise is the call to follow.
 */
bool hfi_path_admits(struct hfi_qp *qp, struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	struct rvt_qp *rvt = &qp->rvt;

	if (h->migrated && rvt->s_mig_state == IB_MIG_ARMED) {
		u8 num = rdma_ah_get_port_num(&rvt->alt_ah_attr);

		if (!hfi_arrived_by(ibport, h, &rvt->alt_ah_attr, num, rvt->s_alt_pkey_index)) {
			if (!qp->migration_refused)
				weft_qp_event(&qp->rvt.ibqp, IB_EVENT_PATH_MIG_ERR);
			qp->migration_refused = true;
			return false;
		}
		hfi_path_migrate(qp);
		return true;
	}

	if (!hfi_arrived_by(ibport, h, &rvt->remote_ah_attr, rvt->port_num, rvt->s_pkey_index))
		return false;
	if (!h->migrated && rvt->s_mig_state == IB_MIG_REARM)
		rvt->s_mig_state = IB_MIG_ARMED;
	return true;
}

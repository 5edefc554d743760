// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Whether a packet comes from where it should: partitions, addresses, and a
 * connection's move to its alternate path.
 */
#include "qp.h"

#define HFI_PKEY_FULL_MEMBER	BIT(15)
#define HFI_PKEY_PARTITION	GENMASK(14, 0)

/* Both must name the same partition, and one of them be a full member of it. */
bool hfi_pkey_matches(const struct hfi_port *port, u32 index, u16 pkey)
{
	u16 own = READ_ONCE(port->config.pkeys[index]);

	return pkey & HFI_PKEY_PARTITION && !((own ^ pkey) & HFI_PKEY_PARTITION) &&
	       (own | pkey) & HFI_PKEY_FULL_MEMBER;
}

bool hfi_gid_is_own(const struct hfi_port *port, const union ib_gid *gid)
{
	__be64 prefix = gid->global.subnet_prefix, guid = gid->global.interface_id;

	if (prefix != READ_ONCE(port->gid_prefix) && prefix != HFI_DEFAULT_PREFIX)
		return false;
	for (int index = 0; index < HFI_GUIDS; index++)
		if (guid && guid == READ_ONCE(port->guids[index]))
			return true;
	return false;
}

/* Has the subnet manager told of a packet with the wrong P_Key, or else the wrong Q_Key. */
void hfi_report_bad_key(struct hfi_port *port, const struct hfi_rx *rx, bool is_qkey)
{
	bool datagram = (ib_bth_get_opcode(rx->ohdr) & HFI_OPCODE_TRANSPORT) == IB_OPCODE_UD;
	const struct hfi_bad_key report = {
		.is_qkey = is_qkey,
		.key = is_qkey ? ib_get_qkey(rx->ohdr) : ib_bth_get_pkey(rx->ohdr),
		.slid = ib_get_slid(rx->hdr),
		.dlid = ib_get_dlid(rx->hdr),
		.sl = ib_get_sl(rx->hdr),
		.src_qpn = datagram ? ib_get_sqpn(rx->ohdr) : 0,
		.dest_qpn = ib_bth_get_qpn(rx->ohdr),
		.grh = rx->grh,
	};

	port->dev->upcalls->bad_key(port, &report);
}

static bool hfi_arrived_by(const struct hfi_path *path, struct hfi_port *port,
			   const struct hfi_rx *rx)
{
	if (port->num != path->port_num || ib_get_slid(rx->hdr) != hfi_path_dlid(path))
		return false;
	if (rx->grh && rdma_ah_get_ah_flags(&path->ah) & IB_AH_GRH &&
	    memcmp(&rx->grh->sgid, &rdma_ah_read_grh(&path->ah)->dgid, sizeof(rx->grh->sgid)))
		return false;
	if (hfi_pkey_matches(port, path->pkey_index, ib_bth_get_pkey(rx->ohdr)))
		return true;
	hfi_report_bad_key(port, rx, false);
	return false;
}

/* The alternate path becomes the only one. */
void hfi_path_migrate(struct hfi_qp *qp)
{
	qp->attr.path = qp->attr.alt_path;
	qp->attr.mig_state = IB_MIG_MIGRATED;
	qp->ibport = &hfi_qp_ibdev(qp)->ports[qp->attr.path.port_num - 1];
	hfi_qp_event(qp, IB_EVENT_PATH_MIG);
}

/*
 * Whether a connected QP takes the packet. A sender says that it has migrated until it has an
 * alternate path, so the bit's fall arms this end, and its rise is the call to follow.
 */
bool hfi_path_accepts(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx)
{
	bool migrated = ib_bth_is_migration(rx->ohdr);

	if (migrated && qp->attr.mig_state == IB_MIG_ARMED) {
		if (!hfi_arrived_by(&qp->attr.alt_path, port, rx)) {
			if (!qp->migration_refused)
				hfi_qp_event(qp, IB_EVENT_PATH_MIG_ERR);
			qp->migration_refused = true;
			return false;
		}
		hfi_path_migrate(qp);
		return true;
	}

	if (!hfi_arrived_by(&qp->attr.path, port, rx))
		return false;
	if (!migrated && qp->attr.mig_state == IB_MIG_REARM)
		qp->attr.mig_state = IB_MIG_ARMED;
	return true;
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The traps of the subnet management agent. Each is sent again and again until
 * the manager represses it. There is room for one of each kind, so a flood of bad
 * packets costs no memory and crowds out no other news.
 */
#include <linux/bitfield.h>

#include "internal.h"
#include "verbs/transport.h"

#define HFI_TIMEOUT_UNIT_NS	4096ULL
/* The subnet timeout is 4 us until a manager sets it, and no manager represses that fast. */
#define HFI_LEAST_TRAP_GAP	(HZ / 10)

#define HFI_NOTICE_SL		GENMASK(31, 28)

static const struct {
	u8 type;
	__be16 number;
} hfi_trap_kinds[HFI_TRAP_KINDS] = {
	[HFI_TRAP_LOCAL_CHANGE] = { IB_NOTICE_TYPE_INFO, IB_NOTICE_TRAP_CAP_MASK_CHG },
	[HFI_TRAP_SYSTEM_GUID] = { IB_NOTICE_TYPE_INFO, IB_NOTICE_TRAP_SYS_GUID_CHG },
	[HFI_TRAP_BAD_MKEY] = { IB_NOTICE_TYPE_SECURITY, IB_NOTICE_TRAP_BAD_MKEY },
	[HFI_TRAP_BAD_PKEY] = { IB_NOTICE_TYPE_SECURITY, IB_NOTICE_TRAP_BAD_PKEY },
	[HFI_TRAP_BAD_QKEY] = { IB_NOTICE_TYPE_SECURITY, IB_NOTICE_TRAP_BAD_QKEY },
};

/* The LID goes in now, since the trap may have been raised before the port had one. */
static void hfi_trap_compose(struct hfi_port *port, enum hfi_trap_kind kind, struct ib_smp *smp)
{
	struct ib_mad_notice_attr *notice = (void *)smp->data;
	const struct hfi_traps *traps = &port->ib->agent.traps;

	ib_init_query_mad(smp);
	smp->method = IB_MGMT_METHOD_TRAP;
	smp->attr_id = IB_SMP_ATTR_NOTICE;
	smp->tid = cpu_to_be64(traps->serials[kind]);

	*notice = traps->notices[kind];
	notice->generic_type = hfi_trap_kinds[kind].type;
	notice->prod_type_lsb = IB_NOTICE_PROD_CA;
	notice->trap_num = hfi_trap_kinds[kind].number;
	notice->issuer_lid = cpu_to_be16(READ_ONCE(port->config.lid));
	if (kind == HFI_TRAP_LOCAL_CHANGE)
		notice->details.ntc_144.lid = notice->issuer_lid;
	else if (kind == HFI_TRAP_SYSTEM_GUID)
		notice->details.ntc_145.lid = notice->issuer_lid;
}

/* Returns whether a trap is due, and sees to it that the work runs again when the next one is. */
static bool hfi_trap_take(struct hfi_port *port, struct ib_smp *smp, struct rdma_ah_attr *manager)
{
	struct hfi_traps *traps = &port->ib->agent.traps;
	const struct rvt_ibport *rvp = &port->ib->rvp;
	unsigned long gap = nsecs_to_jiffies(HFI_TIMEOUT_UNIT_NS << rvp->subnet_timeout);
	u64 now = get_jiffies_64();
	unsigned int kind;

	if (traps->closed || !traps->pending || !rvp->send_agent || !rvp->sm_lid ||
	    READ_ONCE(port->state) != IB_PORT_ACTIVE)
		return false;

	/* One jiffy for the rounding down, and one as the last trap left in the middle of one. */
	gap = max_t(unsigned long, gap + 2, HFI_LEAST_TRAP_GAP);
	if (now - traps->last_sent < gap) {
		schedule_delayed_work(&traps->work, traps->last_sent + gap - now);
		return false;
	}
	traps->last_sent = now;
	schedule_delayed_work(&traps->work, gap);

	kind = find_next_bit_wrap(&traps->pending, HFI_TRAP_KINDS, traps->turn);
	traps->turn = (kind + 1) % HFI_TRAP_KINDS;
	hfi_trap_compose(port, kind, smp);
	rdma_ah_set_dlid(manager, rvp->sm_lid);
	rdma_ah_set_sl(manager, rvp->sm_sl);
	return true;
}

/* rdmavt destroys the handle, once its agent has no more sends. */
static int hfi_trap_aim(struct rvt_ibport *rvp, struct rdma_ah_attr *manager)
{
	struct ib_ah *ah;

	if (rvp->sm_ah)
		return rdma_modify_ah(&rvp->sm_ah->ibah, manager);

	ah = rdma_create_ah(rvp->send_agent->qp->pd, manager, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return PTR_ERR(ah);
	rvp->sm_ah = ibah_to_rvtah(ah);
	return 0;
}

/* A trap that fails to go is as good as lost, and has its turn again. */
static void hfi_trap_work(struct work_struct *work)
{
	struct hfi_traps *traps = container_of(work, struct hfi_traps, work.work);
	struct rdma_ah_attr manager = { .type = RDMA_AH_ATTR_TYPE_IB };
	struct rvt_ibport *rvp = &traps->port->ib->rvp;
	struct ib_mad_send_buf *buffer;
	struct ib_smp smp = {};
	bool due;

	spin_lock_irq(&traps->lock);
	due = hfi_trap_take(traps->port, &smp, &manager);
	spin_unlock_irq(&traps->lock);

	rdma_ah_set_port_num(&manager, traps->port->num);
	if (!due || hfi_trap_aim(rvp, &manager))
		return;
	buffer = ib_create_send_mad(rvp->send_agent, IB_QP0, 0, 0, IB_MGMT_MAD_HDR,
				    IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buffer))
		return;
	memcpy(buffer->mad, &smp, sizeof(smp));
	buffer->ah = &rvp->sm_ah->ibah;
	if (ib_post_send_mad(buffer, NULL))
		ib_free_send_mad(buffer);
}

void hfi_traps_init(struct hfi_port *port)
{
	struct hfi_traps *traps = &port->ib->agent.traps;

	traps->port = port;
	spin_lock_init(&traps->lock);
	INIT_DELAYED_WORK(&traps->work, hfi_trap_work);
}

/* For when the port's state, its manager or the subnet timeout may have changed. */
void hfi_traps_reconsider(struct hfi_port *port)
{
	struct hfi_traps *traps = &port->ib->agent.traps;

	spin_lock_irq(&traps->lock);
	if (!traps->closed && traps->pending) {
		cancel_delayed_work(&traps->work);
		schedule_delayed_work(&traps->work, 0);
	}
	spin_unlock_irq(&traps->lock);
}

void hfi_traps_close(struct hfi_port *port)
{
	struct hfi_traps *traps = &port->ib->agent.traps;

	spin_lock_irq(&traps->lock);
	traps->closed = true;
	spin_unlock_irq(&traps->lock);
	cancel_delayed_work_sync(&traps->work);
}

void hfi_trap_repress(struct hfi_port *port, __be64 tid)
{
	struct hfi_traps *traps = &port->ib->agent.traps;
	unsigned int kind;

	spin_lock_irq(&traps->lock);
	for (kind = 0; kind < HFI_TRAP_KINDS; kind++)
		if (traps->serials[kind] == be64_to_cpu(tid))
			__clear_bit(kind, &traps->pending);
	spin_unlock_irq(&traps->lock);
}

/*
 * Returns the notice, whose details the caller fills in before it drops the lock. One that was
 * pending gets a new number, so that repressing the old news does not lose the new.
 */
static struct ib_mad_notice_attr *hfi_trap_raise(struct hfi_traps *traps, enum hfi_trap_kind kind)
{
	lockdep_assert_held(&traps->lock);

	if (!__test_and_set_bit(kind, &traps->pending))
		memset(&traps->notices[kind], 0, sizeof(traps->notices[kind]));
	traps->serials[kind] = ++traps->serial;
	if (!traps->closed)
		schedule_delayed_work(&traps->work, 0);
	return &traps->notices[kind];
}

/* @changes is 0 if only the capabilities have changed. */
void hfi_trap_local_change(struct hfi_port *port, u8 changes)
{
	struct hfi_traps *traps = &port->ib->agent.traps;
	struct ib_mad_notice_attr *notice;

	spin_lock_irq(&traps->lock);
	notice = hfi_trap_raise(traps, HFI_TRAP_LOCAL_CHANGE);
	notice->details.ntc_144.new_cap_mask = cpu_to_be32(READ_ONCE(port->ib->rvp.port_cap_flags));
	notice->details.ntc_144.local_changes |= !!changes;
	notice->details.ntc_144.change_flags |= changes;
	spin_unlock_irq(&traps->lock);
}

void hfi_trap_system_guid(struct hfi_port *port, __be64 guid)
{
	struct hfi_traps *traps = &port->ib->agent.traps;

	spin_lock_irq(&traps->lock);
	hfi_trap_raise(traps, HFI_TRAP_SYSTEM_GUID)->details.ntc_145.new_sys_guid = guid;
	spin_unlock_irq(&traps->lock);
}

/* One that is pending stays as it is, so that later violations cannot cover it up. */
static void hfi_violation(struct hfi_port *port, enum hfi_trap_kind kind, u16 *count,
			  const struct ib_mad_notice_attr *notice)
{
	struct hfi_traps *traps = &port->ib->agent.traps;
	unsigned long flags;

	spin_lock_irqsave(&traps->lock, flags);
	if (*count < U16_MAX)
		WRITE_ONCE(*count, *count + 1);
	if (!test_bit(kind, &traps->pending))
		*hfi_trap_raise(traps, kind) = *notice;
	spin_unlock_irqrestore(&traps->lock, flags);
}

void hfi_bad_mkey(struct hfi_port *port, const struct ib_smp *smp, u16 slid)
{
	struct ib_mad_notice_attr notice = {};
	typeof(notice.details.ntc_256) *bad = &notice.details.ntc_256;

	bad->lid = cpu_to_be16(slid);
	bad->method = smp->method;
	bad->attr_id = smp->attr_id;
	bad->attr_mod = smp->attr_mod;
	bad->mkey = smp->mkey;
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		/* A path's first byte is unused. */
		u8 hops = min_t(u8, smp->hop_cnt, sizeof(bad->dr_rtn_path) - 1);

		memcpy(bad->dr_rtn_path, smp->return_path, hops + 1);
		bad->dr_slid = smp->dr_slid;
		bad->dr_trunc_hop = IB_NOTICE_TRAP_DR_NOTICE | hops |
				    (hops < smp->hop_cnt ? IB_NOTICE_TRAP_DR_TRUNC : 0);
	}
	hfi_violation(port, HFI_TRAP_BAD_MKEY, &port->ib->rvp.mkey_violations, &notice);
}

/* Tells the subnet manager of a packet with the wrong P_Key, or else the wrong Q_Key. */
void hfi_report_key(struct hfi_ibport *ibport, const struct hfi_headers *h, bool qkey)
{
	struct ib_mad_notice_attr notice = {};
	typeof(notice.details.ntc_257_258) *bad = &notice.details.ntc_257_258;
	struct rvt_ibport *rvp = &ibport->rvp;

	bad->lid1 = cpu_to_be16(h->slid);
	bad->lid2 = cpu_to_be16(h->dlid);
	bad->key = cpu_to_be32(qkey ? h->qkey : h->pkey);
	bad->sl_qp1 = cpu_to_be32(FIELD_PREP(HFI_NOTICE_SL, h->sl) | h->source_qpn);
	bad->qp2 = cpu_to_be32(h->dest_qpn);
	if (h->grh) {
		bad->gid1 = h->grh->sgid;
		bad->gid2 = h->grh->dgid;
	}
	if (qkey)
		hfi_violation(ibport->port, HFI_TRAP_BAD_QKEY, &rvp->qkey_violations, &notice);
	else
		hfi_violation(ibport->port, HFI_TRAP_BAD_PKEY, &rvp->pkey_violations, &notice);
}

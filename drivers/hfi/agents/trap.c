// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The traps of the subnet management agent. Each is sent again and again until
 * the manager represses it. There is room for one of each kind, so a flood of bad
 * packets costs no memory and crowds out no other news.
 */
#include <linux/bitfield.h>

#include "internal.h"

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
	const struct hfi_traps *traps = &hfi_agent(port)->traps;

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
	struct hfi_traps *traps = &hfi_agent(port)->traps;
	const struct hfi_agent *agent = hfi_agent(port);
	unsigned long gap = nsecs_to_jiffies(HFI_TIMEOUT_UNIT_NS << agent->subnet_timeout);
	u64 now = get_jiffies_64();
	unsigned int kind;

	if (!traps->sender || !traps->pending || !agent->sm_lid ||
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
	rdma_ah_set_dlid(manager, agent->sm_lid);
	rdma_ah_set_sl(manager, agent->sm_sl);
	return true;
}

static void hfi_trap_free(struct ib_mad_send_buf *buffer)
{
	struct ib_ah *ah = buffer->ah;

	ib_free_send_mad(buffer);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static void hfi_trap_sent(struct ib_mad_agent *sender, struct ib_mad_send_wc *wc)
{
	hfi_trap_free(wc->send_buf);
}

/* A trap that fails to go is as good as lost, and has its turn again. */
static void hfi_trap_work(struct work_struct *work)
{
	struct hfi_traps *traps = container_of(work, struct hfi_traps, work.work);
	struct rdma_ah_attr manager = { .type = RDMA_AH_ATTR_TYPE_IB };
	struct ib_mad_send_buf *buffer;
	struct ib_mad_agent *sender;
	struct ib_smp smp = {};
	struct ib_ah *ah;

	spin_lock_irq(&traps->lock);
	sender = hfi_trap_take(traps->port, &smp, &manager) ? traps->sender : NULL;
	spin_unlock_irq(&traps->lock);
	if (!sender)
		return;

	rdma_ah_set_port_num(&manager, traps->port->num);
	ah = rdma_create_ah(sender->qp->pd, &manager, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return;
	buffer = ib_create_send_mad(sender, IB_QP0, 0, 0, IB_MGMT_MAD_HDR, IB_MGMT_MAD_DATA,
				    GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(buffer)) {
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
		return;
	}
	memcpy(buffer->mad, &smp, sizeof(smp));
	buffer->ah = ah;
	if (ib_post_send_mad(buffer, NULL))
		hfi_trap_free(buffer);
}

void hfi_traps_init(struct hfi_port *port)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;

	traps->port = port;
	spin_lock_init(&traps->lock);
	INIT_DELAYED_WORK(&traps->work, hfi_trap_work);
}

/* For when the port's state, its manager or the subnet timeout may have changed. */
void hfi_traps_reconsider(struct hfi_port *port)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;

	spin_lock_irq(&traps->lock);
	if (traps->sender && traps->pending) {
		cancel_delayed_work(&traps->work);
		schedule_delayed_work(&traps->work, 0);
	}
	spin_unlock_irq(&traps->lock);
}

/* Returns the sender that the port had, with which no more traps will be sent. */
static struct ib_mad_agent *hfi_traps_set_sender(struct hfi_port *port, struct ib_mad_agent *sender)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;

	spin_lock_irq(&traps->lock);
	swap(traps->sender, sender);
	spin_unlock_irq(&traps->lock);
	cancel_delayed_work_sync(&traps->work);
	hfi_traps_reconsider(port);
	return sender;
}

static int hfi_trap_client_add(struct ib_device *ibdev)
{
	struct hfi_port *port;

	if (ibdev->ops.owner != THIS_MODULE)
		return -EOPNOTSUPP;
	for (port = to_hfi_dev(ibdev)->ports; port; port = hfi_next_port(port)) {
		struct ib_mad_agent *sender;

		sender = ib_register_mad_agent(ibdev, port->num, IB_QPT_SMI, NULL, 0, hfi_trap_sent,
					       NULL, NULL, 0);
		if (IS_ERR(sender))
			ibdev_warn(ibdev, "port %u cannot send traps (%pe)\n", port->num, sender);
		else
			hfi_traps_set_sender(port, sender);
	}
	return 0;
}

static void hfi_trap_client_remove(struct ib_device *ibdev, void *data)
{
	struct hfi_port *port;

	for (port = to_hfi_dev(ibdev)->ports; port; port = hfi_next_port(port)) {
		struct ib_mad_agent *sender = hfi_traps_set_sender(port, NULL);

		if (sender)
			ib_unregister_mad_agent(sender);
	}
}

/*
 * A move to another network namespace frees the MAD layer's QPs and makes new ones. Only clients
 * hear of that, and an agent must not outlive its QP.
 */
struct ib_client hfi_trap_client = {
	.name = KBUILD_MODNAME,
	.add = hfi_trap_client_add,
	.remove = hfi_trap_client_remove,
};

void hfi_trap_repress(struct hfi_port *port, __be64 tid)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;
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
	if (traps->sender)
		schedule_delayed_work(&traps->work, 0);
	return &traps->notices[kind];
}

/* @changes is 0 if only the capabilities have changed. */
void hfi_trap_local_change(struct hfi_port *port, u8 changes)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;
	struct ib_mad_notice_attr *notice;

	spin_lock_irq(&traps->lock);
	notice = hfi_trap_raise(traps, HFI_TRAP_LOCAL_CHANGE);
	notice->details.ntc_144.new_cap_mask = cpu_to_be32(READ_ONCE(hfi_agent(port)->cap_mask));
	notice->details.ntc_144.local_changes |= !!changes;
	notice->details.ntc_144.change_flags |= changes;
	spin_unlock_irq(&traps->lock);
}

void hfi_trap_system_guid(struct hfi_port *port, __be64 guid)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;

	spin_lock_irq(&traps->lock);
	hfi_trap_raise(traps, HFI_TRAP_SYSTEM_GUID)->details.ntc_145.new_sys_guid = guid;
	spin_unlock_irq(&traps->lock);
}

/* One that is pending stays as it is, so that later violations cannot cover it up. */
static void hfi_violation(struct hfi_port *port, enum hfi_trap_kind kind, u16 *count,
			  const struct ib_mad_notice_attr *notice)
{
	struct hfi_traps *traps = &hfi_agent(port)->traps;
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
	hfi_violation(port, HFI_TRAP_BAD_MKEY, &hfi_agent(port)->mkey_violations, &notice);
}

void hfi_trap_bad_key(struct hfi_port *port, const struct hfi_bad_key *report)
{
	struct ib_mad_notice_attr notice = {};
	typeof(notice.details.ntc_257_258) *bad = &notice.details.ntc_257_258;
	struct hfi_agent *agent = hfi_agent(port);

	bad->lid1 = cpu_to_be16(report->slid);
	bad->lid2 = cpu_to_be16(report->dlid);
	bad->key = cpu_to_be32(report->key);
	bad->sl_qp1 = cpu_to_be32(FIELD_PREP(HFI_NOTICE_SL, report->sl) | report->src_qpn);
	bad->qp2 = cpu_to_be32(report->dest_qpn);
	if (report->grh) {
		bad->gid1 = report->grh->sgid;
		bad->gid2 = report->grh->dgid;
	}
	if (report->is_qkey)
		hfi_violation(port, HFI_TRAP_BAD_QKEY, &agent->qkey_violations, &notice);
	else
		hfi_violation(port, HFI_TRAP_BAD_PKEY, &agent->pkey_violations, &notice);
}

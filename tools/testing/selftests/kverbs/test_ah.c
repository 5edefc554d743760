// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Cases for address handles, and for what a datagram's completion says about its sender. */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <rdma/ib_cache.h>

#include "kverbs.h"

/* The connection manager makes its handles with interrupts off. */
static struct ib_ah *kv_ah_create_atomic(struct kv_test *t, struct rdma_ah_attr *attr)
{
	unsigned long flags;
	struct ib_ah *ah;

	local_irq_save(flags);
	preempt_disable();
	ah = rdma_create_ah(t->pd, attr, 0);
	local_irq_restore(flags);
	preempt_enable();
	return ah;
}

static int kv_ah_destroy_atomic(void *ah)
{
	unsigned long flags;
	int err;

	local_irq_save(flags);
	preempt_disable();
	err = rdma_destroy_ah_user(ah, 0, NULL);
	local_irq_restore(flags);
	preempt_enable();
	return err;
}

/* Often enough to go round a small command queue. */
static void handle_in_atomic_context(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	for (int round = 0; round < 40; round++) {
		kt_step("round %d", round);
		pair->ah = kt_check_ptr(kv_ah_create_atomic(t, &t->loopback));
		kt_defer(kv_ah_destroy_atomic, pair->ah);
		kv_stream(pair, 2, 2);
		kt_release(pair->ah);
	}
}

static void kv_check_link_layer(const struct ib_wc *wc,
				const struct ib_gid_attr *gid)
{
	u8 mac[ETH_ALEN];
	u16 vlan;

	kt_check_ok(rdma_read_gid_l2_fields(gid, &vlan, mac));
	kt_check(wc->wc_flags & IB_WC_GRH);
	if (wc->wc_flags & IB_WC_WITH_NETWORK_HDR_TYPE)
		kt_check_eq(wc->network_hdr_type, rdma_gid_attr_network_type(gid));
	if (wc->wc_flags & IB_WC_WITH_SMAC)
		kt_check(ether_addr_equal_unaligned(wc->smac, mac));
	if (wc->wc_flags & IB_WC_WITH_VLAN)
		kt_check_eq(min_t(u16, wc->vlan_id, VLAN_VID_MASK), vlan & VLAN_VID_MASK);
}

/* Send a datagram to ourselves, and another by the way back that its completion gives. */
static void kv_reply(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, 1, 100);
	const struct ib_wc *wc = &batch->req[0].recv_wc;
	struct rdma_ah_attr back;

	kv_batch_run(batch);
	kt_check_ok(ib_init_ah_attr_from_wc(t->device, t->port, wc,
					    (struct ib_grh *)pair->to.buffer.mem, &back));
	pair->ah = kv_ah_create_atomic(t, &back);
	rdma_destroy_ah_attr(&back);
	kt_defer(kv_ah_destroy_atomic, kt_check_ptr(pair->ah));

	if (rdma_protocol_roce(t->device, t->port)) {
		const struct ib_gid_attr *gid = pair->ah->sgid_attr;

		kt_check(!memcmp(&gid->gid, &t->loopback.grh.dgid, sizeof(gid->gid)));
		kv_check_link_layer(wc, gid);
	}
	kv_stream(pair, 1, 1);
}

static void kv_send_once(struct kv_test *t)
{
	kv_batch_run(kv_batch_create(kv_pair_open(t, NULL), 2, 9000));
}

/* On InfiniBand there is one address; on RoCE, those of IPv4, IPv6 and any VLANs. */
static void kv_with_each_address(struct kv_test *t, void (*run)(struct kv_test *t))
{
	int first = t->loopback.grh.sgid_index;

	run(t);
	if (!rdma_protocol_roce(t->device, t->port))
		return;

	for (int i = 0; i < min(t->port_attr.gid_tbl_len, U8_MAX); i++) {
		if (kv_gid_kind(t, i) < KV_GID_ON_VLAN || i == first)
			continue;
		kt_step("GID %d", i);
		kv_use_gid(t, i);
		run(t);
	}
}

static void answer_from_completion(struct kv_test *t)
{
	kv_with_each_address(t, kv_reply);
}

static void each_address(struct kv_test *t)
{
	kv_with_each_address(t, kv_send_once);
}

const struct kv_case kv_ah_cases[] = {
	KV_CASE(handle_in_atomic_context, KV_UD_SEND),
	KV_CASE(answer_from_completion, KV_UD_SEND),
	KV_CASE(each_address, KV_RC_SEND | KV_UD_SEND),
	{}
};

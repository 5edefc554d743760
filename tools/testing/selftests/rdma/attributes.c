// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"
#include "runner.h"

#define UNDEFINED_ACCESS (1U << 15)
/* Older headers have no names for these two. */
#define FLUSH_ACCESS (3U << 8)
#define LARGEST_QPN 0xffffff
#define LARGEST_FLOW_LABEL 0xfffff

static int modify(struct endpoint *ep, struct ibv_qp_attr attr, enum ibv_qp_state state, int extra)
{
	attr.qp_state = state;
	return ibv_modify_qp(ep->qp, &attr, endpoint_mask(ep, state) | extra);
}

/* The step up to @state, with the attributes in @extra too, is refused for this one value. */
#define expect_invalid_with(ep, state, extra, field, value)               \
	do {                                                              \
		struct ibv_qp_attr changed = (ep)->attr;                  \
		changed.field = (value);                                  \
		doing(#field " = %#x", (unsigned int)(value));            \
		check_err(modify(ep, changed, state, extra), EINVAL);     \
		check_eq(endpoint_state(ep), (unsigned int)(state) - 1u); \
	} while (0)

#define expect_invalid(ep, state, field, value) expect_invalid_with(ep, state, 0, field, value)

/* A pair whose requester is in @state. */
static struct pair pair_in_state(struct rig *rig, enum ibv_qp_state state)
{
	struct pair pair = pair_create(rig, NULL);

	pair.from->attr.ah_attr.is_global = 1;
	pair_set_peers(pair);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= state; next++)
		endpoint_move(pair.from, next);
	return pair;
}

/* What was refused has done no harm. */
static void connect_and_use(struct pair pair)
{
	for (enum ibv_qp_state next = endpoint_state(pair.from) + 1; next <= IBV_QPS_RTS; next++)
		endpoint_move(pair.from, next);
	endpoint_start(pair.to);
	pair_exercise(pair);
}

static void access_flags(struct rig *rig)
{
	struct pair pair = pair_in_state(rig, IBV_QPS_RESET);

	expect_invalid(pair.from, IBV_QPS_INIT, qp_access_flags, UNDEFINED_ACCESS);
	expect_invalid(pair.from, IBV_QPS_INIT, qp_access_flags, IBV_ACCESS_ZERO_BASED);
	/* Programs pass the flags of their regions. */
	pair.from->attr.qp_access_flags |=
		IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND | IBV_ACCESS_RELAXED_ORDERING;
	pair.from->attr.qp_access_flags |= FLUSH_ACCESS;
	connect_and_use(pair);
}

static void path(struct rig *rig)
{
	struct pair pair = pair_in_state(rig, IBV_QPS_INIT);
	struct endpoint *ep = pair.from;

	expect_invalid(ep, IBV_QPS_RTR, dest_qp_num, ep->attr.dest_qp_num + LARGEST_QPN + 1);
	expect_invalid(ep, IBV_QPS_RTR, path_mtu, 0);
	expect_invalid(ep, IBV_QPS_RTR, ah_attr.sl, rig_is_roce(rig) ? 8 : 16);
	expect_invalid(ep, IBV_QPS_RTR, ah_attr.static_rate, 64);
	expect_invalid(ep, IBV_QPS_RTR, ah_attr.grh.flow_label, LARGEST_FLOW_LABEL + 1);
	/* RoCE has no LIDs, and the RDMA core drops this field there. */
	if (!rig_is_roce(rig))
		expect_invalid(ep, IBV_QPS_RTR, ah_attr.src_path_bits, 128);
	connect_and_use(pair);
}

static void timers_and_retries(struct rig *rig)
{
	struct pair pair = pair_in_state(rig, IBV_QPS_INIT);

	expect_invalid(pair.from, IBV_QPS_RTR, min_rnr_timer, 32);
	endpoint_move(pair.from, IBV_QPS_RTR);
	expect_invalid(pair.from, IBV_QPS_RTS, timeout, 32);
	expect_invalid(pair.from, IBV_QPS_RTS, retry_cnt, 8);
	expect_invalid(pair.from, IBV_QPS_RTS, rnr_retry, 8);
	connect_and_use(pair);
}

static void read_depths(struct rig *rig)
{
	struct pair pair = pair_in_state(rig, IBV_QPS_INIT);

	check(MAX(rig->device.max_qp_rd_atom, rig->device.max_qp_init_rd_atom) < UINT8_MAX);
	expect_invalid(pair.from, IBV_QPS_RTR, max_dest_rd_atomic, rig->device.max_qp_rd_atom + 1);
	endpoint_move(pair.from, IBV_QPS_RTR);
	expect_invalid(pair.from, IBV_QPS_RTS, max_rd_atomic, rig->device.max_qp_init_rd_atom + 1);
	connect_and_use(pair);
}

static void assumed_state(struct rig *rig)
{
	struct pair pair = pair_in_state(rig, IBV_QPS_RTR);

	expect_invalid_with(pair.from, IBV_QPS_RTS, IBV_QP_CUR_STATE, cur_qp_state, IBV_QPS_RTS);
	pair.from->attr.cur_qp_state = IBV_QPS_RTR;
	check_ok(modify(pair.from, pair.from->attr, IBV_QPS_RTS, IBV_QP_CUR_STATE));
	connect_and_use(pair);
}

static void alternate_path(struct rig *rig)
{
	struct pair pair = pair_in_state(rig, IBV_QPS_RTR);
	struct endpoint *ep = pair.from;

	ep->attr.alt_ah_attr = ep->attr.ah_attr;
	ep->attr.alt_port_num = ep->attr.port_num;
	expect_invalid_with(ep, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE, path_mig_state,
			    IBV_MIG_ARMED + 1);
	if (rig->device.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG) {
		expect_invalid_with(ep, IBV_QPS_RTS, IBV_QP_ALT_PATH, alt_timeout, 32);
		expect_invalid_with(ep, IBV_QPS_RTS, IBV_QP_ALT_PATH, alt_pkey_index,
				    rig->port.pkey_tbl_len);
		expect_invalid_with(ep, IBV_QPS_RTS, IBV_QP_ALT_PATH, alt_ah_attr.grh.flow_label,
				    LARGEST_FLOW_LABEL + 1);
	} else {
		ep->attr.path_mig_state = IBV_MIG_REARM;
		check_err(modify(ep, ep->attr, IBV_QPS_RTS, IBV_QP_PATH_MIG_STATE), EOPNOTSUPP);
	}
	connect_and_use(pair);
}

/* The checks are not one too strict. */
static void largest_values_are_kept(struct rig *rig)
{
	struct endpoint *ep = pair_in_state(rig, IBV_QPS_INIT).from;
	struct ibv_qp_attr *set = &ep->attr, got;
	struct ibv_qp_init_attr init;

	set->ah_attr.sl = rig_is_roce(rig) ? 7 : 15;
	set->ah_attr.grh.flow_label = LARGEST_FLOW_LABEL;
	set->timeout = set->min_rnr_timer = 31;
	set->retry_cnt = set->rnr_retry = 7;
	set->max_dest_rd_atomic = MIN(rig->device.max_qp_rd_atom, UINT8_MAX);
	endpoint_move(ep, IBV_QPS_RTR);
	endpoint_move(ep, IBV_QPS_RTS);

	check_ok(ibv_query_qp(ep->qp, &got,
			      endpoint_mask(ep, IBV_QPS_RTR) | endpoint_mask(ep, IBV_QPS_RTS),
			      &init));
	check_eq(got.ah_attr.sl, set->ah_attr.sl);
	check_eq(got.ah_attr.grh.flow_label, set->ah_attr.grh.flow_label);
	check_eq(got.timeout, set->timeout);
	check_eq(got.min_rnr_timer, set->min_rnr_timer);
	check_eq(got.retry_cnt, set->retry_cnt);
	check_eq(got.rnr_retry, set->rnr_retry);
	check_eq(got.max_dest_rd_atomic, set->max_dest_rd_atomic);
}

static void region_range(struct rig *rig)
{
	size_t page = page_size();
	void *mem = map_pages(2 * page);

	check(!try_mr_create(rig->pd, mem, 0, 0, IBV_ACCESS_LOCAL_WRITE));
	check_eq(errno, EINVAL);
	check(!try_mr_create(rig->pd, mem, 2 * page, -(uint64_t)page, IBV_ACCESS_LOCAL_WRITE));
	check_eq(errno, EINVAL);
	/* It allows something, so a device without windows has nothing to do for it. */
	mr_create(rig->pd, mem, page, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
}

/* Whatever its iova, such a region's first byte is at 0, or there is no region. */
static void zero_based_region(struct rig *rig)
{
	unsigned int access = rig_full_access(rig) | IBV_ACCESS_ZERO_BASED;
	struct pair pair = pair_open(rig, NULL);
	size_t page = page_size();

	for (uint64_t iova = 0; iova <= page; iova += page) {
		struct region *region = region_wrap(map_pages(page), page);
		struct message msg;

		doing("iova %#" PRIx64, iova);
		region->mr = try_mr_create(rig->pd, region->mem, page, iova, access);
		if (!region->mr) {
			check(iova);
			check_eq(errno, EOPNOTSUPP);
			continue;
		}
		region->base = 0;
		message_init(&msg, pair, IBV_WR_RDMA_WRITE);
		segments_add(&msg.local, pair.from->buffer, 0, 100);
		segments_add(&msg.remote, region, 3, 100);
		transfer(&msg, 1);
	}
}

static const struct test_case cases[] = {
	CASE(access_flags),
	CASE(path),
	CASE(timers_and_retries),
	CASE(read_depths),
	CASE(assumed_state),
	CASE(alternate_path),
	CASE(largest_values_are_kept),
	CASE(region_range),
	CASE(zero_based_region),
	{},
};

const struct test_program program = {
	.purpose = "A value that is too wide is refused, and a flag is either honoured or refused.",
	.cases = cases,
};

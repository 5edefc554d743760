// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Cases for the keys of kernel consumers: fast registration, invalidation and the DMA keys. */
#include "kverbs.h"

#define KV_ONE_SIDED	(KV_RC_WRITE | KV_RC_READ | KV_RC_FETCH_ADD)
/* Their addresses fill more than one page of 4 KiB. */
#define KV_MANY_PAGES	515
#define KV_PROBE_SIZE	(2 * PAGE_SIZE + 8)

/* Use both ends and the middle of @region. */
static void kv_sample_region(struct kv_pair *pair, struct kv_region *region)
{
	u32 size = region->mr->length;
	u32 length = kv_clamp(pair->t, min_t(u32, size, KV_PROBE_SIZE));

	kv_region_transfer(pair, region, 0, length);
	kv_region_transfer(pair, region, round_down((size - length) / 2, KV_ATOMIC_SIZE), length);
	kv_region_transfer(pair, region, size - length, length);
}

static void kv_try_layouts(struct kv_pair *pair, struct kv_endpoint *ep)
{
	static const struct {
		u32 pages, head, tail;
	} shapes[] = {
		{ 1, 0, 0 },
		{ 1, 123, 45 },
		{ 2, PAGE_SIZE - 8, PAGE_SIZE - 8 },
		{ 9, 1001, 77 },
		{ 3, 0, 0 },
	};
	struct kv_test *t = pair->t;
	u32 unit = kv_is_atomic(t) ? KV_ATOMIC_SIZE : 1;
	struct kv_region *reused = kv_region_create(t, ep, 9);

	/* A driver may treat a region with room for one page specially, and one that has one. */
	for (int i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct kv_region *regions[] = { kv_region_create(t, ep, shapes[i].pages), reused };

		for (int j = 0; j < ARRAY_SIZE(regions); j++) {
			kt_step("shape %d, region %d", i, j);
			kv_region_map(regions[j], shapes[i].pages, round_down(shapes[i].head, unit),
				      round_down(shapes[i].tail, unit));
			kv_region_register(regions[j]);
			kv_sample_region(pair, regions[j]);
			kv_region_invalidate(regions[j]);
		}
	}
}

static void region_at_responder(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	kv_try_layouts(pair, &pair->to);
}

static void region_at_requester(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	kv_try_layouts(pair, &pair->from);
}

/* Three pages at the responder, mapped but not yet registered. */
static struct kv_region *kv_region_mapped(struct kv_pair *pair)
{
	struct kv_region *region = kv_region_create(pair->t, &pair->to, 3);

	kv_region_map(region, 3, 1000, 200);
	return region;
}

static struct kv_region *kv_region_in_use(struct kv_pair *pair)
{
	struct kv_region *region = kv_region_mapped(pair);

	kv_region_register(region);
	kv_sample_region(pair, region);
	return region;
}

static void region_of_many_pages(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_create(t, &pair->to, KV_MANY_PAGES);

	kv_region_map(region, KV_MANY_PAGES, 5, 3);
	kv_region_register(region);
	kv_sample_region(pair, region);
	kv_region_transfer(pair, region, 511 * PAGE_SIZE, KV_PROBE_SIZE);
}

/* A driver may have made more room than was asked for, but must stop where that ends. */
static void mapping_stops_when_full(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_create(t, &pair->to, 3);
	int mapped = kv_region_try_map(region, KV_MANY_PAGES, 0, 0);

	kt_check(mapped >= 3 && mapped < KV_MANY_PAGES);
	kt_check_eq(region->mr->length, mapped * PAGE_SIZE);
	kv_region_register(region);
	kv_sample_region(pair, region);
}

/* NFS puts the number of its call in the upper half. */
static void iova_chosen_by_the_consumer(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	for (u32 pages = 1; pages <= 3; pages += 2) {
		struct kv_region *region = kv_region_create(t, &pair->to, pages);

		kt_step("%u pages", pages);
		kv_region_map(region, pages, 123, 45);
		region->mr->iova = 0x7654321000000000ULL | lower_32_bits(region->mr->iova);
		kv_region_register(region);
		kv_sample_region(pair, region);
	}
}

/* The request of @batch fails with @status, and no byte changes. */
static void kv_expect_failure(struct kv_batch *batch, enum ib_wc_status status)
{
	struct kv_pair *pair = batch->pair;
	struct ib_wc wc;

	kv_batch_send(batch, 0, 1);
	kv_cq_expect(pair->from.send_cq, &batch->req[0].sent, status, &wc);
	kv_pair_verify(pair);
}

static void kv_expect_denied(struct kv_pair *pair, struct kv_region *region, s64 position)
{
	kv_expect_failure(kv_region_request(pair, region, position, KV_ATOMIC_SIZE),
			  IB_WC_REM_ACCESS_ERR);
}

static void mapped_but_not_registered(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	kv_expect_denied(pair, kv_region_mapped(pair), 0);
}

static void byte_before_the_region(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	kv_expect_denied(pair, kv_region_in_use(pair), -1);
}

static void byte_past_the_region(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_in_use(pair);

	kv_expect_denied(pair, region, region->mr->length - KV_ATOMIC_SIZE + 1);
}

static void rights_of_the_last_registration(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_in_use(pair);

	kv_region_invalidate(region);
	kv_region_map(region, 3, 0, 0);
	if (kv_is_atomic(t))
		region->reg.access &= ~IB_ACCESS_REMOTE_ATOMIC;
	else if (t->opcode == IB_WR_RDMA_READ)
		region->reg.access &= ~IB_ACCESS_REMOTE_READ;
	else
		region->reg.access &= ~IB_ACCESS_REMOTE_WRITE;
	kv_region_register(region);
	kv_expect_denied(pair, region, 0);
}

/* More often than there are values for the low byte of a key; then the last key but one. */
static void key_rotation(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_in_use(pair);
	struct kv_batch *batch;

	region->inv.send_flags = 0;
	region->inv.next = &region->reg.wr;
	for (u32 round = 0; round < 260; round++) {
		kt_step("round %u", round);
		kv_region_map(region, 1 + round % 3, round, 0);
		kt_check_ok(ib_post_send(pair->to.qp, &region->inv, NULL));
		kv_region_expect_done(region, &region->reg.wr);
		if (round % 8 == 0 || (u8)(region->mr->rkey + 1) <= 2)
			kv_region_transfer(pair, region, region->mr->length - 100, 100);
	}

	batch = kv_region_request(pair, region, 0, KV_ATOMIC_SIZE);
	kv_request_set_rkey(batch, 0, region->inv.ex.invalidate_rkey);
	kv_expect_failure(batch, IB_WC_REM_ACCESS_ERR);
}

static void local_invalidation(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_in_use(pair);

	kv_region_invalidate(region);
	kv_expect_denied(pair, region, 0);
}

static bool kv_byte_has_arrived(struct kv_test *t, struct kv_buffer *buffer, u32 offset)
{
	ib_dma_sync_single_for_cpu(t->device, buffer->dma + offset, 1, DMA_BIDIRECTIONAL);
	return READ_ONCE(buffer->mem[offset]) == buffer->expected[offset];
}

/*
 * Storage protocols reuse the memory as soon as the invalidation has completed. Every write here
 * stores the same bytes, so a late one shows by undoing our change to the last of them.
 */
static void kv_invalidate_during_writes(struct kv_batch *batch, struct kv_region *region,
					struct kv_endpoint *invalidator)
{
	unsigned long deadline = jiffies + KV_TIMEOUT;
	struct kv_pair *pair = batch->pair;
	struct kv_buffer *target = &pair->to.buffer;
	u32 last = batch->length - 1;
	struct kv_test *t = pair->t;
	struct ib_wc wc;

	region->ep = &pair->to;
	kv_region_map_range(region, 0, batch->length);
	region->ep = invalidator;
	kv_region_register(region);
	for (u32 i = 0; i < batch->count; i++) {
		batch->req[i].local = batch->req[0].local;
		batch->req[i].remote = batch->req[0].remote;
		kv_request_set_rkey(batch, i, region->mr->rkey);
	}
	kv_pair_fill(pair);
	target->expected[last] = ~pair->from.buffer.expected[last];
	kv_buffer_publish(t, target, batch->length);
	memcpy(target->expected, pair->from.buffer.expected, batch->length);

	kv_batch_send(batch, 0, batch->count);
	while (!kv_byte_has_arrived(t, target, last)) {
		kt_check_msg(time_before(jiffies, deadline), "no write arrived");
		cond_resched();
	}
	kv_region_invalidate(region);
	WRITE_ONCE(target->mem[last], ++target->expected[last]);
	ib_dma_sync_single_for_device(t->device, target->dma + last, 1, DMA_BIDIRECTIONAL);

	for (u32 i = 0; i < batch->count; i++)
		kv_cq_wait(pair->from.send_cq, &wc);
	kv_pair_verify(pair);
}

static void invalidation_stops_other_qps(struct kv_test *t)
{
	struct kv_config polled = { .send_cq = kv_raw_cq_create(t, KV_DEPTH) };
	struct kv_pair *pair = kv_pair_open(t, NULL), *other = kv_pair_open(t, &polled);
	struct kv_batch *batch = kv_batch_create(pair, KV_DEPTH, 4000);
	struct kv_region *region = kv_region_create(t, &pair->to, 2);

	for (int round = 0; round < 50; round++) {
		kt_step("round %d", round);
		kv_invalidate_during_writes(batch, region, &other->from);
		kv_pair_restart(pair);
	}
}

static void invalidation_ends_local_use(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_create(t, &pair->from, 3);

	kv_region_map(region, 3, 0, 0);
	kv_region_register(region);
	kv_sample_region(pair, region);
	kv_region_invalidate(region);
	kv_expect_failure(kv_region_request(pair, region, 0, 100), IB_WC_LOC_PROT_ERR);
}

static void kv_send_invalidating(struct kv_pair *pair, u32 key, u32 length)
{
	struct kv_test *t = pair->t;
	enum ib_wr_opcode opcode = t->opcode;
	struct kv_batch *batch;

	t->opcode = IB_WR_SEND_WITH_INV;
	batch = kv_batch_create(pair, 1, length);
	batch->req[0].wr.ex.invalidate_rkey = key;
	kv_batch_run(batch);
	t->opcode = opcode;
}

/* The key travels in the last packet.  Only a region that is invalid can be registered again. */
static void remote_invalidation(struct kv_test *t)
{
	static const u32 lengths[] = { 0, 16, 4096, 8192, 9000 };
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_create(t, &pair->to, 3);

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		kt_step("by a send of %u bytes", lengths[i]);
		kv_region_map(region, 3, 0, 0);
		kv_region_register(region);
		kv_sample_region(pair, region);
		kv_send_invalidating(pair, region->mr->rkey, lengths[i]);
	}
	kv_expect_denied(pair, region, 0);
}

/* The specification calls this a memory management error, for which verbs has no one status. */
static void registering_a_valid_region_fails(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_in_use(pair);
	struct ib_wc wc;

	kv_region_map(region, 3, 0, 0);
	kt_check_ok(ib_post_send(pair->to.qp, &region->reg.wr, NULL));
	kv_cq_wait(pair->to.send_cq, &wc);
	kt_check(wc.wr_cqe == &region->registered);
	kt_check(wc.status != IB_WC_SUCCESS && wc.status != IB_WC_WR_FLUSH_ERR);
}

static void key_dies_with_the_region(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_in_use(pair);
	struct kv_batch *batch = kv_region_request(pair, region, 0, KV_ATOMIC_SIZE);

	kt_release(region->mr);
	kv_expect_failure(batch, IB_WC_REM_ACCESS_ERR);
}

static void kv_chain(struct kv_test *t, struct ib_send_wr ***link, struct ib_send_wr *wr)
{
	wr->send_flags = (u32)kv_random(t) % 4 ? 0 : IB_SEND_SIGNALED;
	wr->next = NULL;
	**link = wr;
	*link = &wr->next;
}

/*
 * One list in which each request of @batch follows the invalidation and the
 * registration of its memory, as storage protocols build it.  The last region
 * has no request, so that a local operation ends the list.
 */
static struct ib_send_wr *kv_interleave(struct kv_batch *batch, struct kv_region **regions)
{
	struct ib_send_wr *first, **link = &first;
	struct kv_test *t = batch->pair->t;

	for (u32 i = 0; i <= batch->count; i++) {
		kv_region_map_range(regions[i], i * batch->slot, batch->length);
		kv_chain(t, &link, &regions[i]->inv);
		kv_chain(t, &link, &regions[i]->reg.wr);
		if (i == batch->count)
			break;
		batch->req[i].local.lkey = regions[i]->mr->lkey;
		kv_chain(t, &link, &batch->req[i].wr);
	}
	regions[batch->count]->reg.wr.send_flags = IB_SEND_SIGNALED;
	return first;
}

/* Local requests need no answer, but complete in turn, and free their slots even unsignalled. */
static void local_requests_among_others(struct kv_test *t)
{
	struct kv_region *regions[5];
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, ARRAY_SIZE(regions) - 1, 3000);

	for (int i = 0; i < ARRAY_SIZE(regions); i++) {
		regions[i] = kv_region_create(t, &pair->from, 2);
		kv_region_map_range(regions[i], 0, 1);
		kv_region_register(regions[i]);
	}

	for (int round = 0; round < 30; round++) {
		struct ib_send_wr *first = kv_interleave(batch, regions);

		kt_step("round %d", round);
		kv_batch_fill(batch);
		kv_batch_recv(batch, 0, batch->count);
		kt_check_ok(ib_post_send(pair->from.qp, first, NULL));
		for (u32 i = 0; i <= batch->count; i++) {
			if (regions[i]->inv.send_flags)
				kv_region_expect_done(regions[i], &regions[i]->inv);
			if (regions[i]->reg.wr.send_flags)
				kv_region_expect_done(regions[i], &regions[i]->reg.wr);
			if (i < batch->count)
				kv_batch_reap(batch, i, 1);
		}
		kv_batch_verify(batch, batch->count);
	}
	kv_cq_expect_empty(pair->from.send_cq);
}

/* Without the fence, the key could be gone before the response that needs it has come. */
static void fenced_invalidation(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, 1, KV_BUFFER_SIZE / 2);
	struct kv_region *region = kv_region_create(t, &pair->from, KV_BUFFER_PAGES);
	struct kv_request *req = batch->req;

	kv_region_map_range(region, 0, batch->length);
	region->reg.wr.send_flags = 0;
	region->reg.wr.next = &req->wr;
	req->local.lkey = region->mr->lkey;
	req->wr.send_flags = 0;
	req->wr.next = &region->inv;
	region->inv.send_flags |= IB_SEND_FENCE;
	region->inv.ex.invalidate_rkey = region->mr->rkey;

	kv_batch_fill(batch);
	kt_check_ok(ib_post_send(pair->from.qp, &region->reg.wr, NULL));
	kv_region_expect_done(region, &region->inv);
	kv_batch_verify(batch, 1);
}

static void local_requests_are_flushed(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_region *region = kv_region_mapped(pair);
	struct ib_wc wc;

	kv_move(&pair->to, IB_QPS_ERR);
	region->reg.wr.send_flags = 0;
	region->reg.wr.next = &region->inv;
	kt_check_ok(ib_post_send(pair->to.qp, &region->reg.wr, NULL));
	kv_cq_expect(pair->to.send_cq, &region->registered, IB_WC_WR_FLUSH_ERR, &wc);
	kv_cq_expect(pair->to.send_cq, &region->invalidated, IB_WC_WR_FLUSH_ERR, &wc);

	/* The registration did not happen, so it can still be made. */
	kv_pair_restart(pair);
	region->reg.wr.send_flags = IB_SEND_SIGNALED;
	region->reg.wr.next = NULL;
	kv_region_register(region);
	kv_sample_region(pair, region);
}

/* Every other case shows that this key works locally.  It must not open memory to the peer. */
static void local_dma_key_is_not_remote(struct kv_test *t)
{
	struct kv_batch *batch = kv_batch_create(kv_pair_open(t, NULL), 1, 100);

	kv_pair_fill(batch->pair);
	kv_request_set_rkey(batch, 0, t->pd->local_dma_lkey);
	kv_expect_failure(batch, IB_WC_REM_ACCESS_ERR);
}

/* The key is valid only on this case's QPs, which talk to each other. */
static void dma_region_reaches_all_memory(struct kv_test *t)
{
	struct ib_pd *ordinary = t->pd;
	struct kv_batch *batch;
	u32 key;

	kv_use_new_pd(t, IB_PD_UNSAFE_GLOBAL_RKEY);
	key = t->pd->unsafe_global_rkey;
	batch = kv_batch_create(kv_pair_open(t, NULL), 3, 9000);
	for (u32 i = 0; i < batch->count; i++)
		kv_request_set_rkey(batch, i, key);
	kv_batch_run(batch);

	kt_step("on a QP of another PD");
	t->pd = ordinary;
	batch = kv_batch_create(kv_pair_open(t, NULL), 1, 100);
	kv_pair_fill(batch->pair);
	kv_request_set_rkey(batch, 0, key);
	kv_expect_failure(batch, IB_WC_REM_ACCESS_ERR);
}

const struct kv_case kv_mr_cases[] = {
	KV_CASE(region_at_responder, KV_ONE_SIDED | KV_RC_SEND),
	KV_CASE(region_at_requester, KV_ONE_SIDED | KV_RC_SEND),
	KV_CASE(region_of_many_pages, KV_RC_WRITE),
	KV_CASE(mapping_stops_when_full, KV_RC_WRITE),
	KV_CASE(iova_chosen_by_the_consumer, KV_RC_WRITE),
	KV_CASE(mapped_but_not_registered, KV_RC_WRITE),
	KV_CASE(byte_before_the_region, KV_RC_WRITE | KV_RC_READ),
	KV_CASE(byte_past_the_region, KV_RC_WRITE | KV_RC_READ),
	KV_CASE(rights_of_the_last_registration, KV_ONE_SIDED),
	KV_CASE(key_rotation, KV_RC_WRITE),
	KV_CASE(local_invalidation, KV_ONE_SIDED),
	KV_CASE(invalidation_stops_other_qps, KV_RC_WRITE),
	KV_CASE(invalidation_ends_local_use, KV_RC_READ),
	KV_CASE(remote_invalidation, KV_RC_WRITE | KV_RC_READ),
	KV_CASE(registering_a_valid_region_fails, KV_RC_WRITE),
	KV_CASE(key_dies_with_the_region, KV_RC_WRITE),
	KV_CASE(local_requests_among_others, KV_RC_SEND | KV_RC_WRITE | KV_RC_READ),
	KV_CASE(fenced_invalidation, KV_RC_READ),
	KV_CASE(local_requests_are_flushed, KV_RC_WRITE),
	KV_CASE(local_dma_key_is_not_remote, KV_RC_WRITE | KV_RC_READ),
	KV_CASE(dma_region_reaches_all_memory, KV_RC_WRITE | KV_RC_READ),
	{}
};

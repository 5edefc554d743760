// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Cases for completion queues, and for the ways in which work ends early. */
#include <linux/delay.h>

#include "kverbs.h"

static void kv_poll_every_vector(struct kv_test *t, enum ib_poll_context context)
{
	kt_check(t->device->num_comp_vectors >= 1);
	for (int vector = 0; vector < t->device->num_comp_vectors; vector++) {
		struct kv_config config = {
			.depth = 300,
			.send_cq = kv_cq_create(t, 300, vector, context),
		};
		struct kv_pair *pair = kv_pair_open(t, &config);

		kt_step("vector %d", vector);
		/* Many wake-ups, then more completions than the core polls in one go. */
		kv_stream(pair, 20, 1);
		kv_stream(pair, 300, 300);
	}
}

/* The batches share a send CQ, in which each must complete in its own order. */
static void kv_run_together(struct kv_batch **batches, int count)
{
	struct kv_pair *pair = batches[0]->pair;
	u32 *done = kt_alloc(array_size(count, sizeof(*done)));
	int qp;

	for (qp = 0; qp < count; qp++)
		kv_batch_post(batches[qp]);
	for (u32 left = count * batches[0]->count; left; left--) {
		struct ib_wc wc;

		kv_cq_wait(pair->from.send_cq, &wc);
		for (qp = 0; qp < count && batches[qp]->pair->from.qp != wc.qp; qp++)
			continue;
		kt_check(qp < count && done[qp] < batches[qp]->count);
		kt_check_eq(wc.status, IB_WC_SUCCESS);
		kt_check(wc.wr_cqe == &batches[qp]->req[done[qp]++].sent);
	}
	for (qp = 0; qp < count; qp++)
		kv_batch_verify(batches[qp], done[qp]);
}

/* A device may spread the QPs of one CQ over several engines, each with its own interrupt. */
static void shared_by_many_qps(struct kv_test *t)
{
	static const enum ib_poll_context contexts[] = {
		IB_POLL_SOFTIRQ, IB_POLL_WORKQUEUE, IB_POLL_UNBOUND_WORKQUEUE, IB_POLL_DIRECT,
	};

	for (int i = 0; i < ARRAY_SIZE(contexts); i++) {
		int vector = i % t->device->num_comp_vectors;
		struct kv_config config = { .send_cq = kv_cq_create(t, 300, vector, contexts[i]) };
		struct kv_batch *batches[3];

		kt_step("polling context %d", contexts[i]);
		config.depth = 100;
		for (int qp = 0; qp < ARRAY_SIZE(batches); qp++) {
			batches[qp] = kv_batch_create(kv_pair_open(t, &config), config.depth, 19);
			kv_stream(batches[qp]->pair, 2, 1);
		}
		kv_run_together(batches, ARRAY_SIZE(batches));
	}
}

static void poll_direct(struct kv_test *t)
{
	kv_poll_every_vector(t, IB_POLL_DIRECT);
}

static void poll_softirq(struct kv_test *t)
{
	kv_poll_every_vector(t, IB_POLL_SOFTIRQ);
}

static void poll_workqueue(struct kv_test *t)
{
	kv_poll_every_vector(t, IB_POLL_WORKQUEUE);
}

static void poll_unbound_workqueue(struct kv_test *t)
{
	kv_poll_every_vector(t, IB_POLL_UNBOUND_WORKQUEUE);
}

/* Send @count writes of @batch and wait until they have arrived, without polling for them. */
static void kv_deliver(struct kv_batch *batch, u32 first, u32 count)
{
	struct kv_pair *pair = batch->pair;
	struct kv_test *t = pair->t;
	u32 last = (first + count - 1) * batch->slot;
	unsigned long deadline = jiffies + KV_TIMEOUT;

	kv_batch_send(batch, first, count);
	do {
		kt_check_msg(time_before(jiffies, deadline), "a write did not arrive");
		usleep_range(500, 1000);
		ib_dma_sync_single_for_cpu(t->device, pair->to.buffer.dma, last + batch->slot,
					   DMA_BIDIRECTIONAL);
	} while (memcmp(pair->to.buffer.mem + last, pair->from.buffer.mem + last, batch->length));
}

/* Leave @count completions in the requester's CQ. */
static struct kv_batch *kv_leave_pending(struct kv_pair *pair, u32 count)
{
	struct kv_batch *batch = kv_batch_create(pair, count, 19);

	kv_batch_fill(batch);
	kv_deliver(batch, 0, count);
	/* The data arrives a moment before its acknowledgment. */
	msleep(KV_QUIET_MS);
	return batch;
}

static bool kv_wait_events(struct kv_cq *cq, int count)
{
	return wait_event_timeout(cq->wait, atomic_read(&cq->events) >= count, KV_TIMEOUT);
}

static void one_event_per_arming(struct kv_test *t)
{
	struct kv_cq *cq = kv_raw_cq_create(t, KV_DEPTH);
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .send_cq = cq });

	/* Often enough for a short sequence number in the arming doorbell to wrap. */
	for (int round = 1; round <= 6; round++) {
		kt_step("round %d", round);
		kt_check_ok(ib_req_notify_cq(cq->cq, IB_CQ_NEXT_COMP));
		kv_stream(pair, 1, 1);
		kt_check(kv_wait_events(cq, round));

		kv_stream(pair, 1, 1);
		msleep(KV_QUIET_MS);
		kt_check_eq(atomic_read(&cq->events), round);
	}
}

static void solicited_only(struct kv_test *t)
{
	struct kv_cq *cq = kv_raw_cq_create(t, KV_DEPTH);
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .recv_cq = cq });
	struct kv_batch *batch = kv_batch_create(pair, 1, 19);

	kt_check_ok(ib_req_notify_cq(cq->cq, IB_CQ_SOLICITED));
	kv_batch_run(batch);
	msleep(KV_QUIET_MS);
	kt_check_eq(atomic_read(&cq->events), 0);

	batch->req[0].wr.send_flags |= IB_SEND_SOLICITED;
	kv_batch_run(batch);
	kt_check(kv_wait_events(cq, 1));
}

/* A completion that came before the arming is either reported at once or raises an event. */
static void missed_events(struct kv_test *t)
{
	const enum ib_cq_notify_flags flags = IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS;
	struct kv_cq *cq = kv_raw_cq_create(t, KV_DEPTH);
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .send_cq = cq });
	struct kv_batch *batch = kv_leave_pending(pair, 2);
	int missed = ib_req_notify_cq(cq->cq, flags);
	int events;

	kt_check(missed >= 0);
	if (!missed)
		kt_check(kv_wait_events(cq, 1));
	kv_batch_finish(batch);

	/* With the CQ empty there is nothing to report, and the next completion must wake us. */
	msleep(KV_QUIET_MS);
	events = atomic_read(&cq->events);
	kt_check_eq(ib_req_notify_cq(cq->cq, flags), 0);
	kv_stream(pair, 1, 1);
	kt_check(kv_wait_events(cq, events + 1));
}

#ifdef HAVE_IB_RESIZE_CQ
static void kv_resize(struct kv_cq *cq, int entries)
{
	int err = ib_resize_cq(cq->cq, entries);

	kt_require(err != -EOPNOTSUPP, "the driver cannot resize a kernel CQ");
	kt_check_ok(err);
	kt_check(cq->cq->cqe >= entries);
}
#else
static void kv_resize(struct kv_cq *cq, int entries)
{
	kt_require(false, "this kernel has no ib_resize_cq()");
}
#endif

/* The pending entries lie at the start of the ring, across its end, and on a later lap. */
static void kv_resize_with_entries_pending(struct kv_test *t, int before, int after)
{
	const int pending = 9;

	for (int lap = 0; lap <= 2; lap++) {
		struct kv_cq *cq = kv_raw_cq_create(t, before);
		struct kv_config config = { .depth = after, .send_cq = cq };
		struct kv_pair *pair = kv_pair_open(t, &config);
		struct kv_batch *batch;

		kt_step("from %d to %d entries on lap %d", before, after, lap);
		kv_stream(pair, lap ? lap * (cq->cq->cqe + 1) - pending / 2 : 0, 1);
		batch = kv_leave_pending(pair, pending);
		kv_resize(cq, after);
		kv_batch_finish(batch);

		/* The new size is real, and the ring still wraps properly. */
		kv_batch_finish(kv_leave_pending(pair, after));
		kv_stream(pair, 2 * cq->cq->cqe, pending);
	}
}

static void resize_grow(struct kv_test *t)
{
	kv_resize_with_entries_pending(t, 15, 100);
}

static void resize_shrink(struct kv_test *t)
{
	kv_resize_with_entries_pending(t, 100, 15);
}

/* A driver may drop the completions of a destroyed QP, but no others. */
static void destroy_with_completions_pending(struct kv_test *t)
{
	const int each = 6;
	struct kv_config config = { .send_cq = kv_raw_cq_create(t, 2 * each) };
	struct kv_batch *keep = kv_batch_create(kv_pair_open(t, &config), each, 19);
	struct kv_batch *drop = kv_batch_create(kv_pair_open(t, &config), each, 19);
	int seen = 0;

	/* So that the pending entries wrap around the end of the ring. */
	kv_stream(keep->pair, config.send_cq->cq->cqe - each, 1);
	kv_batch_fill(keep);
	kv_batch_fill(drop);
	for (int i = 0; i < each; i++) {
		kv_deliver(drop, i, 1);
		kv_deliver(keep, i, 1);
	}
	msleep(KV_QUIET_MS);
	kt_release(drop->pair->from.qp);

	while (seen < each) {
		struct kv_request *req;
		struct ib_wc wc;

		kv_cq_wait(config.send_cq, &wc);
		req = container_of(wc.wr_cqe, struct kv_request, sent);
		if (req < drop->req || req >= drop->req + each)
			kt_check(req == &keep->req[seen++] && wc.status == IB_WC_SUCCESS);
	}
	kv_cq_expect_empty(config.send_cq);
	kv_batch_verify(keep, each);
	kv_stream(keep->pair, 4 * each, each);
}

/* Send one request of @batch, and leave only its receive completion unpolled. */
static void kv_send_unpolled(struct kv_batch *batch, u32 index)
{
	struct kv_pair *pair = batch->pair;
	struct ib_wc wc;

	kv_batch_recv(batch, index, 1);
	kv_batch_send(batch, index, 1);
	kv_cq_expect(pair->from.send_cq, &batch->req[index].sent, IB_WC_SUCCESS, &wc);
}

/* Mix the receives of @kept with those of a new QP on the same queues, and destroy that QP. */
static void kv_destroy_among_others(struct kv_pair *kept, const struct kv_config *config)
{
	struct kv_test *t = kept->t;
	u32 pending = config->srq->depth;
	struct kv_batch *keep = kv_batch_create(kept, pending, 19);
	struct kv_batch *drop = kv_batch_create(kv_pair_open(t, config), pending, 19);
	u32 keeps = 0, drops = 0, seen = 0;
	struct ib_wc wc;

	kv_batch_fill(keep);
	kv_batch_fill(drop);
	while (keeps + drops < pending) {
		if (kv_random(t) & 1)
			kv_send_unpolled(keep, keeps++);
		else
			kv_send_unpolled(drop, drops++);
	}
	msleep(KV_QUIET_MS);
	kt_release(drop->pair->to.qp);

	while (kv_cq_take(config->recv_cq, &wc)) {
		struct kv_request *req = container_of(wc.wr_cqe, struct kv_request, received);

		if (req < drop->req || req >= drop->req + drops)
			kt_check(req == &keep->req[seen++] && wc.status == IB_WC_SUCCESS);
	}
	kt_check_eq(seen, keeps);
	kv_batch_verify(keep, keeps);
}

/* Wherever in the ring its completions lie, a destroyed QP leaves the CQ and the SRQ whole. */
static void destroy_on_shared_queues(struct kv_test *t)
{
	struct kv_config config = { .srq = kv_srq_create(t, 15) };
	struct kv_pair *kept;

	config.depth = config.srq->depth;
	config.recv_cq = kv_raw_cq_create(t, config.depth);
	kept = kv_pair_open(t, &config);

	for (int round = 0; round < 10; round++) {
		kt_step("round %d", round);
		kv_stream(kept, (u32)kv_random(t) % config.depth, 1);
		kv_destroy_among_others(kept, &config);
		kv_stream(kept, config.depth, config.depth);
	}
}

static void kv_expect_flushed_sends(struct kv_batch *batch, u32 first)
{
	struct kv_pair *pair = batch->pair;
	struct ib_wc wc;

	for (u32 i = first; i < batch->count; i++) {
		kv_cq_expect(pair->from.send_cq, &batch->req[i].sent, IB_WC_WR_FLUSH_ERR,
			     &wc);
		kt_check(wc.qp == pair->from.qp);
	}
}

static void kv_expect_flushed_receives(struct kv_batch *batch)
{
	struct kv_pair *pair = batch->pair;
	struct ib_wc wc;

	for (u32 i = 0; i < batch->count && kv_consumes_receive(pair->t); i++)
		kv_cq_expect(pair->to.recv_cq, &batch->req[i].received,
			     IB_WC_WR_FLUSH_ERR, &wc);
}

static void posts_in_error_state_are_flushed(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, KV_DEPTH - 1, 19);

	kv_move(&pair->from, IB_QPS_ERR);
	kv_move(&pair->to, IB_QPS_ERR);
	batch->req[1].wr.send_flags = 0;

	for (int lap = 0; lap < 3; lap++) {
		kv_batch_post(batch);
		kv_expect_flushed_sends(batch, 0);
		kv_expect_flushed_receives(batch);
		kv_batch_verify(batch, 0);
	}
}

static void kv_drain(struct kv_test *t, enum ib_poll_context context)
{
	struct kv_config config = {
		.send_cq = kv_cq_create(t, KV_DEPTH, 0, context),
		.recv_cq = kv_cq_create(t, KV_DEPTH, 0, context),
	};
	struct kv_pair *pair = kv_pair_create(t, &config);
	struct kv_batch *batch = kv_batch_create(pair, KV_DEPTH - 1, 19);

	/* A responder that is not ready keeps the requests in the queue. */
	kv_move(&pair->to, IB_QPS_INIT);
	kv_start(&pair->from);
	kv_batch_post(batch);

	ib_drain_sq(pair->from.qp);
	kt_check_eq(kfifo_len(&config.send_cq->done), batch->count);
	kv_expect_flushed_sends(batch, 0);

	if (kv_consumes_receive(t)) {
		ib_drain_qp(pair->to.qp);
		kt_check_eq(kfifo_len(&config.recv_cq->done), batch->count);
		kv_expect_flushed_receives(batch);
	}
	kv_batch_verify(batch, 0);
}

static void drain(struct kv_test *t)
{
	kv_drain(t, IB_POLL_SOFTIRQ);
	kv_drain(t, IB_POLL_WORKQUEUE);
	kv_drain(t, IB_POLL_DIRECT);
}

/* Each request of the queue has completed once and in order: some with success, the rest not. */
static void kv_expect_drained(struct kv_batch *batch, struct kv_cq *cq, bool receives)
{
	bool failed = false;

	kt_check_eq(kfifo_len(&cq->done), batch->count);
	for (struct kv_request *req = batch->req; req < batch->req + batch->count; req++) {
		struct ib_wc wc;

		kv_cq_wait(cq, &wc);
		kt_check(wc.wr_cqe == (receives ? &req->received : &req->sent));
		failed |= wc.status != IB_WC_SUCCESS;
		if (failed)
			kt_check_eq(wc.status, IB_WC_WR_FLUSH_ERR);
	}
}

/* The drain comes a little later each time, and the QPs are used again after it. */
static void drain_under_traffic(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, KV_DEPTH - 1, 3000);

	for (int round = 0; round < 8; round++) {
		kt_step("round %d", round);
		kv_batch_post(batch);
		udelay(round * round * 20);
		ib_drain_qp(pair->from.qp);
		ib_drain_qp(pair->to.qp);
		kv_expect_drained(batch, pair->from.send_cq, false);
		if (kv_consumes_receive(t))
			kv_expect_drained(batch, pair->to.recv_cq, true);
		kv_cq_expect_empty(pair->from.send_cq);

		kv_pair_restart(pair);
		kv_batch_run(batch);
	}
}

static void access_error_flushes(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, 5, 19);
	struct ib_wc wc;

	batch->req[2].rdma.rkey = ib_inc_rkey(batch->req[2].rdma.rkey);
	batch->req[2].wr.send_flags = 0;
	kv_batch_fill(batch);
	kv_batch_send(batch, 0, 2);
	kv_batch_reap(batch, 0, 2);

	kv_batch_send(batch, 2, 3);
	kv_cq_expect(pair->from.send_cq, &batch->req[2].sent, IB_WC_REM_ACCESS_ERR, &wc);
	kv_expect_flushed_sends(batch, 3);
	kv_batch_verify(batch, 2);
}

static void kv_register_silently(struct kv_region *region, u32 times)
{
	kv_region_map(region, 1, 0, 0);
	region->reg.wr.send_flags = 0;
	region->reg.wr.next = &region->inv;
	region->inv.send_flags = 0;
	region->inv.ex.invalidate_rkey = region->mr->rkey;
	while (times--)
		kt_check_ok(ib_post_send(region->ep->qp, &region->reg.wr, NULL));
}

/* The CQ is not polled until the receives show that the device has done those requests. */
static void unsignalled_need_no_room(struct kv_test *t)
{
	struct kv_config config = { .depth = 300, .send_cq = kv_raw_cq_create(t, 1) };
	bool registers = t->type == IB_QPT_RC && kv_has_fast_registration(t);

	for (int qp = 0; qp < 4; qp++) {
		struct kv_pair *pair = kv_pair_open(t, &config);
		struct kv_batch *batch = kv_batch_create(pair, registers ? 100 : 300, 19);
		int events = atomic_read(&config.send_cq->events);

		kt_step("QP %d", qp);
		kt_check_ok(ib_req_notify_cq(config.send_cq->cq, IB_CQ_NEXT_COMP));
		if (registers)
			kv_register_silently(kv_region_create(t, &pair->from, 1), 100);
		for (u32 i = 0; i + 1 < batch->count; i++)
			batch->req[i].wr.send_flags = 0;
		kv_batch_run(batch);
		kt_check(wait_event_timeout(config.send_cq->wait,
					    atomic_read(&config.send_cq->events) > events,
					    KV_TIMEOUT));
	}
	kv_cq_expect_empty(config.send_cq);
}

/* Somebody else kills the device. Only a CQ that is armed may then have its handler called. */
static void device_death(struct kv_test *t)
{
	struct kv_config config = {
		.send_cq = kv_cq_create(t, KV_DEPTH, 0, IB_POLL_DIRECT),
		.recv_cq = kv_cq_create(t, KV_DEPTH, 0, IB_POLL_SOFTIRQ),
	};
	struct kv_cq *unarmed = kv_raw_cq_create(t, KV_DEPTH);
	struct kv_pair *pair = kv_pair_open(t, &config);
	struct kv_pair *blocked = kv_pair_open(t, &(struct kv_config){ .send_cq = unarmed });
	struct kv_batch *batch = kv_batch_create(pair, KV_DEPTH - 1, 19);
	struct kv_batch *sends = kv_batch_create(blocked, KV_DEPTH - 1, 19);

	/* Nobody sends to these receives, and no receive is posted for these sends. */
	kv_batch_recv(batch, 0, batch->count);
	kv_batch_send(sends, 0, sends->count);
	kt_log("# waiting for the device to die");

	kv_expect_flushed_receives(batch);
	msleep(KV_QUIET_MS);
	kt_check_eq(atomic_read(&unarmed->events), 0);
	kv_expect_flushed_sends(sends, 0);

	kv_batch_post(batch);
	kv_expect_flushed_sends(batch, 0);
	kv_expect_flushed_receives(batch);
	ib_drain_qp(pair->to.qp);
	kv_cq_expect_empty(config.recv_cq);
}

const struct kv_case kv_cq_cases[] = {
	KV_CASE(poll_direct, KV_RC_WRITE),
	KV_CASE(poll_softirq, KV_RC_WRITE),
	KV_CASE(poll_workqueue, KV_RC_WRITE),
	KV_CASE(poll_unbound_workqueue, KV_RC_WRITE),
	KV_CASE(shared_by_many_qps, KV_RC_WRITE),
	KV_CASE(one_event_per_arming, KV_RC_WRITE),
	KV_CASE(solicited_only, KV_SENDS),
	KV_CASE(missed_events, KV_RC_WRITE),
	KV_CASE(resize_grow, KV_RC_WRITE),
	KV_CASE(resize_shrink, KV_RC_WRITE),
	KV_CASE(destroy_with_completions_pending, KV_RC_WRITE),
	KV_CASE(destroy_on_shared_queues, KV_RC_SEND),
	KV_CASE(posts_in_error_state_are_flushed, KV_SENDS | KV_RC_WRITE),
	KV_CASE(drain, KV_RC_SEND | KV_RC_WRITE),
	KV_CASE(drain_under_traffic, KV_RC_SEND | KV_RC_READ),
	KV_CASE(access_error_flushes, KV_RC_WRITE | KV_RC_READ),
	KV_CASE(unsignalled_need_no_room, KV_RC_SEND | KV_UD_SEND),
	{ .name = "device_death", .run = device_death, .variants = KV_RC_SEND, .by_name = true },
	{}
};

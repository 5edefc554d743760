// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Cases for the send, receive and shared receive queues. */
#include "kverbs.h"

#define KV_DATA_VARIANTS	(KV_SENDS | KV_RC_WRITE | KV_RC_READ)
#define KV_LONGEST_LIST		600
#define KV_PAST_16_BITS		(SZ_64K + KV_LONGEST_LIST)
/* Shares no factor with a ring size, so that every wrap falls inside a list sooner or later. */
#define KV_ODD_LIST		101

static void sizes(struct kv_test *t)
{
	u32 mtu = ib_mtu_enum_to_int(t->port_attr.active_mtu);
	const u32 lengths[] = { 0, 1, 2, 3, 4, 61, mtu - 1, mtu, mtu + 1, 3 * mtu + 5 };
	struct kv_pair *pair = kv_pair_open(t, NULL);

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		kt_step("%u bytes", lengths[i]);
		kv_batch_run(kv_batch_create(pair, 3, lengths[i]));
	}
}

/* A doorbell that counts requests in eight bits must be rung again inside the longer ones. */
static void lists(struct kv_test *t)
{
	static const u32 counts[] = {
		1, 2, 3, 64, 254, 255, 256, 257, 510, 511, 512, KV_LONGEST_LIST,
	};
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .depth = KV_LONGEST_LIST });

	for (int i = 0; i < ARRAY_SIZE(counts); i++) {
		kt_step("a list of %u", counts[i]);
		kv_batch_run(kv_batch_create(pair, counts[i], 19));
	}
}

static void gather(struct kv_test *t)
{
	const struct ib_device_attr *limits = &t->device->attrs;
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){
		.send_sge = limits->max_send_sge,
	});
	u32 most = t->opcode == IB_WR_RDMA_READ ? limits->max_sge_rd : pair->from.cap.max_send_sge;

	kt_check(most && pair->from.cap.max_send_sge >= limits->max_send_sge);
	for (u32 segments = 1; segments <= min(most, pair->from.cap.max_send_sge); segments++) {
		struct kv_batch *batch = kv_batch_create(pair, 2, 2999);

		kt_step("%u segments", segments);
		kv_batch_split(batch, 0, segments);
		kv_batch_split(batch, 1, segments);
		kv_batch_run(batch);
	}
}

static void scatter(struct kv_test *t)
{
	u32 most = t->device->attrs.max_recv_sge;
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .recv_sge = most });

	kt_check(pair->to.cap.max_recv_sge >= most);
	for (u32 segments = 1; segments <= most; segments++) {
		struct kv_batch *batch = kv_batch_create(pair, 2, 2999);

		kt_step("%u segments", segments);
		for (struct kv_request *req = batch->req; req < batch->req + 2; req++) {
			req->recv.sg_list = kv_segments(req->remote, segments, 0);
			req->recv.num_sge = segments;
		}
		kv_batch_run(batch);
	}
}

/*
 * The specification lets a length of zero stand for 2 GiB.  The message is
 * then too long, and where possible also too long for its region.
 */
static void kv_require_empty_segments(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .send_sge = 2 });
	struct kv_batch *batch = kv_batch_create(pair, 1, 100);
	struct kv_request *req = batch->req;
	struct ib_wc wc;

	if (kv_has_fast_registration(t) && t->type == IB_QPT_RC) {
		struct kv_region *region = kv_region_create(t, &pair->from, 2);

		kv_region_map_range(region, 0, 200);
		kv_region_register(region);
		req->local.lkey = region->mr->lkey;
	}
	req->wr.sg_list = kv_segments(req->local, 2, BIT(1));
	req->wr.num_sge = 2;
	kv_batch_post(batch);
	kv_cq_wait(pair->from.send_cq, &wc);
	kt_require(wc.status != IB_WC_LOC_LEN_ERR && wc.status != IB_WC_LOC_PROT_ERR,
		   "the driver takes a length of zero for 2 GiB");
	kt_check_eq(wc.status, IB_WC_SUCCESS);
}

static void empty_segments(struct kv_test *t)
{
	const struct ib_device_attr *limits = &t->device->attrs;
	u32 most = min3(limits->max_send_sge, limits->max_recv_sge, limits->max_sge_rd);
	struct kv_pair *pair;

	most = min(most, 16U);
	kt_require(most >= 2, "the device takes one segment per request");
	kv_require_empty_segments(t);
	pair = kv_pair_open(t, &(struct kv_config){ .send_sge = most, .recv_sge = most });

	for (u32 count = 2; count <= most; count++) {
		u32 all = BIT(count) - 1, first = BIT(0), last = BIT(count - 1);
		const u32 empty[] = { first, last, all ^ first, all ^ last };
		struct kv_batch *batch = kv_batch_create(pair, ARRAY_SIZE(empty), 200);

		kt_step("%u segments", count);
		for (u32 i = 0; i < batch->count; i++) {
			struct kv_request *req = &batch->req[i];

			req->wr.sg_list = kv_segments(req->local, count, empty[i]);
			req->wr.num_sge = count;
			req->recv.sg_list = kv_segments(req->remote, count, empty[i ^ 1]);
			req->recv.num_sge = count;
		}
		kv_batch_run(batch);

		batch = kv_batch_create(pair, 1, 0);
		batch->req[0].wr.sg_list = kv_segments(batch->req[0].local, count, all);
		batch->req[0].wr.num_sge = count;
		kv_batch_run(batch);
	}
}

/* Carries through every byte, and comparisons that fail by one bit in either half. */
static void atomic_values(struct kv_test *t)
{
	static const u64 values[] = { 0, 1, 0xff, U32_MAX, BIT_ULL(32) + 1, BIT_ULL(63), U64_MAX };
	struct kv_pair *pair = kv_pair_open(t, NULL);
	struct kv_batch *batch = kv_batch_create(pair, ARRAY_SIZE(values), KV_ATOMIC_SIZE);
	struct kv_buffer *target = &pair->to.buffer;

	for (int before = 0; before < ARRAY_SIZE(values); before++) {
		kt_step("on %#llx", values[before]);
		kv_batch_fill(batch);
		for (u32 i = 0; i < batch->count; i++) {
			*(u64 *)(target->expected + i * batch->slot) = values[before];
			batch->req[i].atomic.compare_add = values[i];
		}
		kv_buffer_publish(t, target, batch->count * batch->slot);
		kv_batch_send(batch, 0, batch->count);
		kv_batch_finish(batch);
	}
}

static struct kv_pair *kv_pair_with_inline(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){
		.send_sge = min_t(u32, t->device->attrs.max_send_sge, 3),
		.inline_data = 60,
	});

	kt_require(pair->from.cap.max_inline_data, "the device has no inline data");
	return pair;
}

static void inline_data(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_with_inline(t);
	struct kv_buffer *source = &pair->from.buffer;

	for (u32 length = 1; length <= kv_clamp(t, pair->from.cap.max_inline_data); length++) {
		struct kv_batch *batch = kv_batch_create(pair, 2, length);

		kt_step("%u bytes", length);
		kv_batch_split(batch, 1, min(length, pair->from.cap.max_send_sge));
		kv_batch_inline(batch, 0);
		kv_batch_inline(batch, 1);
		kv_batch_post(batch);

		/* The data was taken during the post. */
		memset(source->mem, 0, 2 * batch->slot);
		kv_batch_reap(batch, 0, 2);
		memcpy(source->mem, source->expected, 2 * batch->slot);
		kv_batch_verify(batch, 2);
	}
}

static void inline_too_long(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_with_inline(t);
	struct kv_batch *batch = kv_batch_create(pair, 1, pair->from.cap.max_inline_data + 1);

	kv_batch_inline(batch, 0);
	kt_check_eq(kv_batch_try_send(batch, 0, 1), 0);
	kv_stream(pair, KV_DEPTH, KV_DEPTH);
}

/* One completion must free the slots of all the unsignalled requests before it. */
static void unsignalled(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	for (u32 round = 0; round < 2 * KV_DEPTH; round++) {
		u32 count = round % 2 ? KV_DEPTH : round / 2 + 1;
		struct kv_batch *batch = kv_batch_create(pair, count, 19);

		kt_step("round %u, of %u requests", round, count);
		for (u32 i = 0; i + 1 < count; i++)
			batch->req[i].wr.send_flags = 0;
		kv_batch_run(batch);
	}
	kv_cq_expect_empty(pair->from.send_cq);
}

/* Request @bad of @batch is refused; those before it are sent, and the rest can follow. */
static void kv_expect_refusal(struct kv_batch *batch, u32 bad, const struct ib_send_wr *repaired)
{
	kv_batch_fill(batch);
	kv_batch_recv(batch, 0, batch->count);
	kt_check_eq(kv_batch_try_send(batch, 0, batch->count), bad);
	kv_batch_reap(batch, 0, bad);
	kv_cq_expect_empty(batch->pair->from.send_cq);

	batch->req[bad].wr = *repaired;
	kv_batch_send(batch, bad, batch->count - bad);
	kv_batch_reap(batch, bad, batch->count - bad);
	kv_batch_verify(batch, batch->count);
}

static void bad_send_in_list(struct kv_test *t)
{
	static const u32 places[] = { 0, 3, 254, 255, 256 };
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .depth = 260 });

	for (int i = 0; i < ARRAY_SIZE(places); i++) {
		struct kv_batch *batch = kv_batch_create(pair, places[i] + 3, 100);
		struct ib_send_wr good = batch->req[places[i]].wr;

		kt_step("too many segments in request %u", places[i]);
		kv_batch_split(batch, places[i], pair->from.cap.max_send_sge + 1);
		kv_expect_refusal(batch, places[i], &good);
	}
}

static void opcode_not_advertised(struct kv_test *t)
{
	static const enum ib_wr_opcode opcodes[] = { IB_WR_SEND_WITH_INV, IB_WR_LOCAL_INV };
	struct kv_pair *pair;

	kt_require(!kv_has_fast_registration(t), "the device advertises invalidation");
	pair = kv_pair_open(t, NULL);

	for (int i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct kv_batch *batch = kv_batch_create(pair, 4, 100);
		struct ib_send_wr good = batch->req[2].wr;

		kt_step("opcode %d", opcodes[i]);
		batch->req[2].wr.opcode = opcodes[i];
		kv_expect_refusal(batch, 2, &good);
	}
}

static void kv_refuse_receive(struct kv_pair *pair, u32 segments)
{
	struct kv_batch *batch = kv_batch_create(pair, 5, 100);
	struct ib_recv_wr good = batch->req[2].recv;

	batch->req[2].recv.sg_list = kt_alloc(array_size(segments, sizeof(struct ib_sge)));
	batch->req[2].recv.num_sge = segments;
	kv_batch_fill(batch);
	kt_check_eq(kv_batch_try_recv(batch, 0, 5), 2);
	kv_batch_send(batch, 0, 2);
	kv_batch_reap(batch, 0, 2);

	batch->req[2].recv = good;
	kv_batch_recv(batch, 2, 3);
	kv_batch_send(batch, 2, 3);
	kv_batch_reap(batch, 2, 3);
	kv_batch_verify(batch, 5);
}

static void bad_receive_in_list(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	kv_refuse_receive(pair, pair->to.cap.max_recv_sge + 1);
}

static void bad_srq_receive_in_list(struct kv_test *t)
{
	struct kv_config config = { .srq = kv_srq_create(t, KV_DEPTH) };

	kv_refuse_receive(kv_pair_open(t, &config), t->device->attrs.max_srq_sge + 1);
}

/* A responder that is not ready keeps the requests in the queue, on any device. */
static void send_queue_full(struct kv_test *t)
{
	struct kv_cq *cq = kv_cq_create(t, 256, 0, IB_POLL_SOFTIRQ);
	struct kv_pair *pair = kv_pair_create(t, &(struct kv_config){ .depth = 21, .send_cq = cq });
	u32 granted = pair->from.cap.max_send_wr;
	struct kv_batch *batch = kv_batch_create(pair, granted + 1, 19);

	kt_check(granted >= 21);
	kv_move(&pair->to, IB_QPS_INIT);
	kv_start(&pair->from);
	kv_batch_fill(batch);
	kt_check_eq(kv_batch_try_send(batch, 0, granted + 1), granted);
	kt_check_eq(kv_batch_try_send(batch, granted, 1), 0);

	kv_move(&pair->to, IB_QPS_RTR);
	kv_batch_reap(batch, 0, granted);
	kv_batch_verify(batch, granted);
	kv_stream(pair, 2 * granted, granted);
}

static void kv_fill_receives(struct kv_pair *pair, u32 granted)
{
	struct kv_batch *batch = kv_batch_create(pair, granted + 1, 19);

	for (int lap = 0; lap < 2; lap++) {
		kv_batch_fill(batch);
		kt_check_eq(kv_batch_try_recv(batch, 0, granted + 1), granted);
		for (u32 i = 0; i < granted; i++) {
			kv_batch_send(batch, i, 1);
			kv_batch_reap(batch, i, 1);
		}
		kv_batch_verify(batch, granted);
	}
}

static void receive_queue_full(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, &(struct kv_config){ .depth = 21 });

	kt_check(pair->to.cap.max_recv_wr >= 21);
	kv_fill_receives(pair, pair->to.cap.max_recv_wr);
}

static void srq_full(struct kv_test *t)
{
	for (u32 depth = 15; depth <= 16; depth++) {
		struct kv_config config = { .srq = kv_srq_create(t, depth) };

		kt_step("asked for %u, granted %u", depth, config.srq->depth);
		kv_fill_receives(kv_pair_open(t, &config), config.srq->depth);
	}
}

static void past_16_bits(struct kv_test *t)
{
	struct kv_config config = { .depth = KV_ODD_LIST };

	kv_stream(kv_pair_open(t, &config), KV_PAST_16_BITS, KV_ODD_LIST);
}

static void srq_past_16_bits(struct kv_test *t)
{
	struct kv_config config = { .depth = KV_ODD_LIST, .srq = kv_srq_create(t, KV_ODD_LIST) };

	kv_stream(kv_pair_open(t, &config), KV_PAST_16_BITS, KV_ODD_LIST);
}

/* The later QP is polled first, so entries come free in another order than they were taken. */
static void srq_shared(struct kv_test *t)
{
	struct kv_srq *srq = kv_srq_create(t, 7);
	struct kv_batch *batches[2];

	for (int i = 0; i < ARRAY_SIZE(batches); i++) {
		struct kv_config config = {
			.srq = srq,
			.recv_cq = kv_cq_create(t, KV_DEPTH, 0, IB_POLL_DIRECT),
		};

		batches[i] = kv_batch_create(kv_pair_open(t, &config), 2 + i, 3000);
	}

	for (int round = 0; round < 20; round++) {
		struct kv_batch *early = batches[round % 2], *late = batches[!(round % 2)];
		struct kv_cq *sends = early->pair->from.send_cq;

		kt_step("round %d", round);
		kv_batch_post(early);
		kt_check(wait_event_timeout(sends->wait, kfifo_len(&sends->done) == early->count,
					    KV_TIMEOUT));
		kv_batch_run(late);
		kv_batch_finish(early);
	}
}

static void srq_events(struct kv_test *t)
{
	struct kv_config config = { .srq = kv_srq_create(t, KV_DEPTH) };
	struct kv_pair *pair = kv_pair_open(t, &config);
	struct kv_batch *batch = kv_batch_create(pair, 8, 19);
	struct ib_srq_attr attr = { .srq_limit = 4 };

	kv_batch_fill(batch);
	kv_batch_recv(batch, 0, 8);
	kt_check_ok(ib_modify_srq(config.srq->srq, &attr, IB_SRQ_LIMIT));
	kv_batch_send(batch, 0, 8);
	kv_batch_finish(batch);
	kv_expect_event(&config.srq->events, IB_EVENT_SRQ_LIMIT_REACHED);

	kv_move(&pair->to, IB_QPS_ERR);
	kv_expect_event(&pair->to.events, IB_EVENT_QP_LAST_WQE_REACHED);
}

/* Each life ends at another place in the rings, and with receives still posted. */
static void reuse_after_reset(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	for (u32 count = 1; count <= KV_DEPTH; count += 3) {
		kt_step("%u requests", count);
		kv_stream(pair, count, count);
		kv_batch_recv(kv_batch_create(pair, 2, 19), 0, 2);
		kv_pair_restart(pair);
	}
	kv_stream(pair, 2 * KV_DEPTH, KV_DEPTH);
}

/* The first doorbell of each life repeats the last one of the life before, and is still due. */
static void reuse_with_the_same_indexes(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_open(t, NULL);

	for (u32 life = 0; life < 6; life++) {
		u32 count = life < 3 ? 1 : 3;

		kt_step("life %u", life);
		kv_stream(pair, count, count);
		kv_pair_restart(pair);
	}
}

const struct kv_case kv_post_cases[] = {
	KV_CASE(sizes, KV_DATA_VARIANTS | KV_IMMEDIATES | KV_ATOMICS),
	KV_CASE(lists, KV_DATA_VARIANTS | KV_RC_FETCH_ADD),
	KV_CASE(gather, KV_DATA_VARIANTS),
	KV_CASE(scatter, KV_RC_SEND | KV_UD_SEND),
	KV_CASE(empty_segments, KV_RC_SEND | KV_RC_WRITE | KV_RC_READ | KV_UD_SEND),
	KV_CASE(atomic_values, KV_ATOMICS),
	KV_CASE(inline_data, KV_SENDS | KV_RC_WRITE),
	KV_CASE(inline_too_long, KV_RC_SEND | KV_RC_WRITE),
	KV_CASE(unsignalled, KV_DATA_VARIANTS),
	KV_CASE(bad_send_in_list, KV_RC_SEND | KV_RC_WRITE | KV_UD_SEND),
	KV_CASE(opcode_not_advertised, KV_RC_SEND),
	KV_CASE(bad_receive_in_list, KV_RC_SEND),
	KV_CASE(bad_srq_receive_in_list, KV_RC_SEND),
	KV_CASE(send_queue_full, KV_RC_WRITE),
	KV_CASE(receive_queue_full, KV_RC_SEND | KV_UD_SEND),
	KV_CASE(srq_full, KV_RC_SEND | KV_UD_SEND),
	KV_CASE(past_16_bits, KV_RC_SEND | KV_RC_WRITE),
	KV_CASE(srq_past_16_bits, KV_RC_SEND),
	KV_CASE(srq_shared, KV_RC_SEND),
	KV_CASE(srq_events, KV_RC_SEND),
	KV_CASE(reuse_after_reset, KV_SENDS | KV_RC_WRITE),
	KV_CASE(reuse_with_the_same_indexes, KV_SENDS | KV_RC_WRITE),
	{}
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"
#include "runner.h"

/* Beyond this, one queue could take the memory that the machine's real work needs. */
#define DEEPEST_TRIED 65536

static const uint32_t depths[] = { 1, 2, 7, 64 };

/* A responder that is not ready keeps the requests in the queue, on any device. */
static void send_queue_full(struct rig *rig)
{
	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		struct endpoint_config config = {
			.depth = depths[i],
			.send_cq = cq_create(rig, 512),
		};
		struct pair pair = pair_create(rig, &config);
		uint32_t granted = pair.from->cap.max_send_wr;
		struct message *msgs;

		doing("asked for %u, granted %u", depths[i], granted);
		check(granted >= depths[i]);
		pair.from->attr.timeout = SHORT_ACK_TIMEOUT + 2;
		pair_set_peers(pair);
		endpoint_move(pair.to, IBV_QPS_INIT);
		endpoint_start(pair.from);

		msgs = messages_create(pair, granted + 1, 20);
		check_eq(messages_try_send(msgs, granted + 1), granted);
		check_eq(messages_try_send(&msgs[granted], 1), 0);

		endpoint_move(pair.to, IBV_QPS_RTR);
		messages_finish(msgs, granted);
		transfer(msgs, granted);
	}
}

static void receive_queue_full(struct rig *rig)
{
	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		struct pair pair = pair_open(rig, &(struct endpoint_config){ .depth = depths[i] });
		uint32_t granted = pair.to->cap.max_recv_wr;
		struct message *msgs = messages_create(pair, granted + 1, 20);
		struct ibv_recv_wr *bad = NULL, extra = message_recv_wr(&msgs[granted]);

		doing("asked for %u, granted %u", depths[i], granted);
		check(granted >= depths[i]);
		messages_post_recv(msgs, granted);
		check(ibv_post_recv(pair.to->qp, &extra, &bad));
		check(bad == &extra);

		for (uint32_t sent = 0; sent < granted; sent++) {
			messages_send(&msgs[sent], 1);
			messages_finish(&msgs[sent], 1);
		}
		transfer(&msgs[granted], 1);
	}
}

static void add_segments(struct segments *list, struct region *region, uint32_t count,
			 uint32_t each)
{
	if (count > MAX_SEGMENTS)
		skip("the device takes more than the %d segments of this test", MAX_SEGMENTS);
	for (uint32_t i = 0; i < count; i++)
		segments_add(list, region, i * (each + 3), each);
}

static void message_gather(struct message *msg, struct pair pair, uint32_t count)
{
	message_init(msg, pair, pair.from->rig->opcode);
	add_segments(&msg->local, pair.from->buffer, count, 7);
	segments_add(&msg->remote, pair.to->buffer, 0, pair_headroom(pair) + count * 7);
}

static void try_send_segments(struct rig *rig, uint32_t asked)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .send_sge = asked });
	uint32_t granted = pair.from->cap.max_send_sge;
	struct message msgs[3];

	doing("asked for %u, granted %u", asked, granted);
	check(granted >= asked);

	/* The neighbours in the ring show a request that spills out of its slot. */
	for (int round = 0; round < DEFAULT_DEPTH; round++) {
		message_gather(&msgs[0], pair, granted);
		message_gather(&msgs[1], pair, granted);
		transfer(msgs, 2);
	}

	message_gather(&msgs[0], pair, granted);
	message_gather(&msgs[1], pair, granted + 1);
	message_gather(&msgs[2], pair, 1);
	messages_post_recv(msgs, 1);
	check_eq(messages_try_send(msgs, 3), 1);
	messages_finish(msgs, 1);
	transfer(&msgs[2], 1);
}

static void send_segments(struct rig *rig)
{
	try_send_segments(rig, 1);
	try_send_segments(rig, MIN(rig->device.max_sge, 5));
	try_send_segments(rig, rig->device.max_sge);
}

static void message_scatter(struct message *msg, struct pair pair, uint32_t count)
{
	message_init(msg, pair, IBV_WR_SEND);
	add_segments(&msg->remote, pair.to->buffer, count, 7);
	segments_add(&msg->local, pair.from->buffer, 0, count * 7);
}

static void try_receive_segments(struct rig *rig, uint32_t asked)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .recv_sge = asked });
	uint32_t granted = pair.to->cap.max_recv_sge;
	struct ibv_recv_wr *bad = NULL, wr;
	struct message msg;

	doing("asked for %u, granted %u", asked, granted);
	check(granted >= asked);
	message_scatter(&msg, pair, granted);
	transfer(&msg, 1);

	message_scatter(&msg, pair, granted + 1);
	wr = message_recv_wr(&msg);
	check(ibv_post_recv(pair.to->qp, &wr, &bad));
	check(bad == &wr);
	pair_exercise(pair);
}

static void receive_segments(struct rig *rig)
{
	try_receive_segments(rig, 1);
	try_receive_segments(rig, MIN(rig->device.max_sge, 5));
	try_receive_segments(rig, rig->device.max_sge);
}

static void read_segments(struct rig *rig)
{
	uint32_t most = MIN(rig->device.max_sge_rd, rig->device.max_sge);
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .send_sge = most });
	struct message msg;

	check(most >= 1);
	message_gather(&msg, pair, most);
	transfer(&msg, 1);
}

static void try_inline_size(struct rig *rig, uint32_t asked)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .inline_data = asked });
	uint32_t granted = pair.from->cap.max_inline_data;
	struct message *msgs = messages_create(pair, DEFAULT_DEPTH, pair_clamp(pair, granted));

	doing("asked for %u, granted %u", asked, granted);
	check(granted >= asked);
	for (int i = 0; i < DEFAULT_DEPTH; i++)
		msgs[i].wr.send_flags |= IBV_SEND_INLINE;
	transfer(msgs, DEFAULT_DEPTH);

	msgs = messages_create(pair, 1, granted + 1);
	msgs->wr.send_flags |= IBV_SEND_INLINE;
	check_eq(messages_try_send(msgs, 1), 0);
	pair_exercise(pair);
}

static void inline_size(struct rig *rig)
{
	try_inline_size(rig, inline_capacity(rig, 1));
	try_inline_size(rig, inline_capacity(rig, 61));
	try_inline_size(rig, inline_capacity(rig, 400));
}

static void cq_full(struct rig *rig)
{
	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		struct ibv_cq *cq = cq_create(rig, depths[i]);
		struct endpoint_config config = { .depth = cq->cqe, .send_cq = cq };
		struct pair pair = pair_open(rig, &config);
		struct message *msgs = messages_create(pair, cq->cqe, 20);

		doing("asked for %u, granted %d", depths[i], cq->cqe);
		check(cq->cqe >= (int)depths[i]);
		for (int lap = 0; lap < 2; lap++) {
			for (int sent = 0; sent < cq->cqe; sent++)
				message_deliver(&msgs[sent]);
			sleep_ms(QUIET_MS);
			messages_finish(msgs, cq->cqe);
		}
	}
}

static void expect_qp_refused(struct rig *rig, struct ibv_qp_cap cap)
{
	struct ibv_cq *cq = cq_create(rig, 1);
	struct ibv_qp_init_attr init = {
		.qp_type = rig->type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = cap,
	};

	if (try_qp_create(rig->pd, &init))
		fail("got a QP for %u sends of %u segments and %u receives of %u", cap.max_send_wr,
		     cap.max_send_sge, cap.max_recv_wr, cap.max_recv_sge);
}

static void require_modest(int advertised)
{
	if (advertised > DEEPEST_TRIED)
		skip("a queue of %d requests would take too much memory", advertised);
}

/* Once around the deepest queues, so that their far ends are used. */
static void device_qp_depth(struct rig *rig)
{
	uint32_t depth = rig->device.max_qp_wr;
	struct pair pair;

	require_modest(depth);
	pair = pair_open(rig, &(struct endpoint_config){ .depth = depth });
	check(pair.from->cap.max_send_wr >= depth);
	pair_stream(pair, depth + 1, MIN(depth, 256));
}

static void beyond_the_device(struct rig *rig)
{
	uint32_t depth = rig->device.max_qp_wr + 1;

	expect_qp_refused(rig, (struct ibv_qp_cap){ .max_send_wr = depth, .max_send_sge = 1 });
	if (endpoint_create(rig, NULL)->cap.max_recv_wr)
		expect_qp_refused(rig, (struct ibv_qp_cap){ .max_recv_wr = depth });
	expect_qp_refused(rig, (struct ibv_qp_cap){ .max_send_wr = UINT32_MAX });

	/* max_sge is only the lower of the two limits, so exceed it in both queues. */
	expect_qp_refused(rig, (struct ibv_qp_cap){ 1, 1, rig->device.max_sge + 1,
						    rig->device.max_sge + 1, 0 });

	check(!try_cq_create(rig, rig->device.max_cqe + 1, NULL, 0));
}

static void device_cq_depth(struct rig *rig)
{
	struct ibv_cq *cq;

	require_modest(rig->device.max_cqe / 16);
	cq = cq_create(rig, rig->device.max_cqe);
	check(cq->cqe >= rig->device.max_cqe);
	pair_exercise(pair_open(rig, &(struct endpoint_config){ .send_cq = cq }));
}

static void device_srq_depth(struct rig *rig)
{
	struct ibv_srq_attr attr = { .max_wr = rig->device.max_srq_wr + 1, .max_sge = 1 };
	struct ibv_srq *srq;

	check(!try_srq_create(rig, &attr));
	require_modest(rig->device.max_srq_wr);
	srq = srq_create(rig, rig->device.max_srq_wr);
	pair_stream(pair_open(rig, &(struct endpoint_config){ .depth = 256, .srq = srq }),
		    rig->device.max_srq_wr + 256, 256);
}

static void device_srq_segments(struct rig *rig)
{
	struct ibv_srq_attr attr = { .max_wr = 4, .max_sge = rig->device.max_srq_sge + 1 };
	struct endpoint_config config = {};
	struct message msg;

	check(!try_srq_create(rig, &attr));
	attr = (struct ibv_srq_attr){ .max_wr = 4, .max_sge = rig->device.max_srq_sge };
	config.srq = check_ptr(try_srq_create(rig, &attr));
	message_scatter(&msg, pair_open(rig, &config), rig->device.max_srq_sge);
	transfer(&msg, 1);
}

static void device_reads_in_flight(struct rig *rig)
{
	uint32_t count = 2 * MIN(rig->device.max_qp_init_rd_atom, UINT8_MAX) + 1;
	struct pair pair = pair_create(rig, &(struct endpoint_config){ .depth = count });

	pair.from->attr.max_rd_atomic = count / 2;
	pair.to->attr.max_dest_rd_atomic = MIN(rig->device.max_qp_rd_atom, UINT8_MAX);
	pair_connect(pair);
	transfer(messages_create(pair, count, 100), count);
}

static void one_read_in_flight(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);

	pair.to->attr.max_dest_rd_atomic = 1;
	pair_connect(pair);
	transfer(messages_create(pair, DEFAULT_DEPTH, 3000), DEFAULT_DEPTH);
}

static const struct test_case cases[] = {
	CASE(send_queue_full),
	CASE_FOR(receive_queue_full, RC_SEND | UD_SEND),
	CASE_FOR(send_segments, SENDS | WRITES),
	CASE_FOR(receive_segments, RC_SEND),
	CASE_FOR(read_segments, RC_READ),
	CASE_FOR(inline_size, SENDS | WRITES),
	CASE(cq_full),
	CASE_FOR(device_qp_depth, RC_SEND | RC_WRITE),
	CASE(device_cq_depth),
	CASE_FOR(device_srq_depth, RC_SEND),
	CASE_FOR(device_srq_segments, RC_SEND),
	CASE_FOR(device_reads_in_flight, RC_READ | RC_FETCH_ADD),
	CASE_FOR(one_read_in_flight, RC_READ | RC_FETCH_ADD),
	CASE(beyond_the_device),
	{},
};

const struct test_program program = {
	.purpose = "Whatever was granted or advertised works in full, and no more is accepted.",
	.cases = cases,
};

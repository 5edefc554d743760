// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "message.h"
#include "runner.h"

static void pd_busy_with_mr(struct rig *rig)
{
	struct ibv_pd *pd = pd_create(rig);
	struct ibv_mr *mr = mr_create(pd, map_pages(1), 1, 0);

	check_err(try_release(pd), EBUSY);
	release(mr);
	release(pd);
}

static void pd_and_cqs_busy_with_qp(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct ibv_cq *send_cq = pair.from->qp->send_cq;
	struct ibv_cq *recv_cq = pair.from->qp->recv_cq;

	check_err(try_release(send_cq), EBUSY);
	check_err(try_release(recv_cq), EBUSY);
	pair_exercise(pair);
	pair_exercise(pair_reversed(pair));

	release(pair.from->buffer->mr);
	release(pair.to->buffer->mr);
	check_err(try_release(rig->pd), EBUSY);

	release(pair.from->qp);
	release(send_cq);
	release(recv_cq);
}

static void srq_busy_with_qp(struct rig *rig)
{
	struct ibv_srq *srq = srq_create(rig, DEFAULT_DEPTH);
	struct pair pair;

	check_err(try_release(rig->pd), EBUSY);
	pair = pair_open(rig, &(struct endpoint_config){ .srq = srq });
	check_err(try_release(srq), EBUSY);
	pair_exercise(pair);
}

static void endpoint_destroy(struct endpoint *ep)
{
	struct ibv_cq *send_cq = ep->qp->send_cq;
	struct ibv_cq *recv_cq = ep->qp->recv_cq;

	release(ep->qp);
	release(send_cq);
	release(recv_cq);
	release(ep->buffer->mr);
}

/* New objects get the numbers, table entries and doorbells that old ones have just left. */
static void create_and_destroy_repeatedly(struct rig *rig)
{
	struct endpoint_config config = { .buffer = 4096 };

	for (int round = 0; round < 10; round++) {
		struct pair pair = pair_open(rig, &config);

		doing("round %d", round);
		transfer(messages_create(pair, 3, 100), 3);
		endpoint_destroy(pair.from);
		endpoint_destroy(pair.to);
	}
}

/* More than fit in one page of doorbells or of a context table. */
static void many_qps(struct rig *rig)
{
	struct ibv_cq *cq = cq_create(rig, 1);
	unsigned int count = MIN(rig->device.max_qp / 2, 530);
	struct ibv_qp **qps = zalloc(count, sizeof(*qps));
	unsigned int *order = zalloc(count, sizeof(*order));
	struct pair early = pair_open(rig, NULL), late;

	for (unsigned int i = 0; i < count; i++) {
		struct ibv_qp_init_attr init = {
			.qp_type = rig->type,
			.send_cq = cq,
			.recv_cq = cq,
			.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		};

		doing("QP %u", i);
		qps[i] = check_ptr(try_qp_create(rig->pd, &init));
		for (unsigned int j = 0; j < i; j++)
			check(qps[j]->qp_num != qps[i]->qp_num);
	}
	late = pair_open(rig, NULL);
	pair_exercise(late);

	random_shuffle(order, count);
	for (unsigned int i = 0; i < count; i++)
		release(qps[order[i]]);
	pair_exercise(early);
	pair_exercise(late);
}

static void two_contexts(struct rig *rig)
{
	struct pair pair =
		pair_join(endpoint_create(rig, NULL), endpoint_create(rig_open_another(rig), NULL));

	pair_exercise(pair);
	pair_exercise(pair_reversed(pair));
}

/* Each life ends at another place in the rings, and with receives still posted. */
static void reuse_after_reset(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	for (unsigned int count = 1; count < DEFAULT_DEPTH; count += 3) {
		doing("%u messages", count);
		transfer(messages_create(pair, count, 100), count);
		messages_post_recv(messages_create(pair, 2, 100), 2);
		pair_restart(pair);
	}
	transfer(messages_create(pair, DEFAULT_DEPTH, 100), DEFAULT_DEPTH);
}

/* The first doorbell of each life repeats the last one of the life before, and is still due. */
static void reuse_with_the_same_indexes(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	for (unsigned int count = 1; count <= 3; count += 2) {
		for (int life = 0; life < 3; life++) {
			doing("%u messages in life %d", count, life);
			transfer(messages_create(pair, count, 100), count);
			pair_restart(pair);
		}
	}
}

/* Each life ends on an odd lap of the rings, whose entries the next life must not take for new. */
static void reuse_after_a_lap(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	for (int life = 0; life < 3; life++) {
		pair_stream(pair, pair.from->cap.max_send_wr + DEFAULT_DEPTH, DEFAULT_DEPTH / 2);
		pair_restart(pair);
		pair_exercise(pair);
		cq_expect_empty(pair.from->qp->send_cq);
		pair_verify(pair);
	}
}

/* The completions of the old life may be dropped or kept, but must not pass for new ones. */
static void reuse_with_completions_pending(struct rig *rig)
{
	const int count = 3;
	struct pair pair = pair_open(rig, NULL);
	struct message *old = messages_create(pair, count, 100);
	struct message *new = messages_create(pair, 2 * count, 100);
	struct ibv_wc wc;

	for (int i = 0; i < count; i++)
		message_deliver(&old[i]);
	sleep_ms(QUIET_MS);
	pair_restart(pair);

	messages_send(new, 2 * count);
	wc = cq_wait(pair.from->qp->send_cq);
	for (int i = 0; i < count && wc.wr_id == old[i].wr.wr_id; i++)
		wc = cq_wait(pair.from->qp->send_cq);
	message_check_sent(new, &wc);
	new->wr.send_flags = 0;
	messages_finish(new, 2 * count);
	cq_expect_empty(pair.from->qp->send_cq);
}

static void reuse_after_error(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	transfer(messages_create(pair, 3, 100), 3);
	endpoint_move(pair.from, IBV_QPS_ERR);
	endpoint_move(pair.to, IBV_QPS_ERR);
	pair_restart(pair);
	transfer(messages_create(pair, DEFAULT_DEPTH, 100), DEFAULT_DEPTH);
}

/* A provider may drop the completions of a destroyed QP, but no others. */
static void destroy_with_completions_pending(struct rig *rig)
{
	const int each = 6;
	struct ibv_cq *cq = cq_create(rig, 2 * each);
	struct endpoint_config config = { .send_cq = cq };
	struct pair kept = pair_open(rig, &config), destroyed = pair_open(rig, &config);
	struct message *keep = messages_create(kept, each, 100);
	struct message *drop = messages_create(destroyed, each, 100);
	uint32_t destroyed_qpn = destroyed.from->qp->qp_num;
	struct ibv_wc late;

	/* So that the pending entries wrap around the end of the ring. */
	for (int i = 0; i < cq->cqe - each && i < 1024; i++)
		pair_exercise(kept);

	for (int i = 0; i < each; i++) {
		message_deliver(&drop[i]);
		message_deliver(&keep[i]);
	}
	sleep_ms(QUIET_MS);
	release(destroyed.from->qp);

	for (int i = 0; i < each;) {
		struct ibv_wc wc = cq_wait(cq);

		if (wc.qp_num != destroyed_qpn)
			message_check_sent(&keep[i++], &wc);
	}
	/* Two QPs complete in no fixed order, so the other's last entries may still be there. */
	while (ibv_poll_cq(cq, 1, &late) > 0)
		check_eq(late.qp_num, destroyed_qpn);
	cq_expect_empty(cq);
	transfer(keep, each);
}

static void destroy_under_traffic(struct rig *rig)
{
	struct endpoint_config config = { .buffer = 1024 * 1024 };
	struct pair pair = pair_open(rig, &config);
	struct region *buffers[] = { pair.from->buffer, pair.to->buffer };

	messages_post(messages_create(pair, DEFAULT_DEPTH, 60000), DEFAULT_DEPTH);
	release(pair.from->qp);
	release(pair.to->qp);

	/* From here on the memory is the program's alone. */
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		region_accept(buffers[i], 0, config.buffer);
	sleep_ms(QUIET_MS);
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		region_verify(buffers[i]);
	pair_exercise(pair_open(rig, NULL));
}

struct peer_info {
	struct address address;
	uint32_t rkey;
};

/* Expose @region to the parent's QP and wait to be killed. */
static _Noreturn void be_victim(struct rig *parent, struct region *region, int link)
{
	struct rig *rig = rig_open_another(parent);
	struct endpoint_config config = { .srq = rig->device.max_srq ? srq_create(rig, 4) : NULL };
	struct endpoint *ep = endpoint_create(rig, &config);
	struct peer_info info = { .address = endpoint_address(ep) };
	struct address peer;

	region_register(region, rig->pd, 0, region->size, 0, rig_full_access(rig));
	info.rkey = region->mr->rkey;

	check_eq(read(link, &peer, sizeof(peer)), sizeof(peer));
	endpoint_set_peer(ep, peer);
	endpoint_start(ep);
	check_eq(write(link, &info, sizeof(info)), sizeof(info));
	for (;;)
		pause();
}

/* The kernel must take the objects of a dead process off the device. */
static void exit_with_objects_open(struct rig *rig)
{
	size_t size = page_size();
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr remote_mr = {};
	struct region *shared;
	struct peer_info info;
	struct endpoint *ep;
	struct message msg;
	int link[2];
	pid_t victim;

	check(mem != MAP_FAILED);
	shared = region_wrap(mem, size);
	check_ok(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, link));
	victim = rig_close_and_fork(rig);
	if (!victim)
		be_victim(rig, shared, link[1]);
	close(link[1]);

	rig = rig_open_another(rig);
	ep = endpoint_create(rig, NULL);
	ep->attr.timeout = SHORT_ACK_TIMEOUT;
	ep->attr.retry_cnt = 6;
	info.address = endpoint_address(ep);
	check_eq(write(link[0], &info.address, sizeof(info.address)), sizeof(info.address));
	check_eq(read(link[0], &info, sizeof(info)), sizeof(info));
	endpoint_set_peer(ep, info.address);
	endpoint_start(ep);
	remote_mr.rkey = info.rkey;
	shared->mr = &remote_mr;

	message_init(&msg, (struct pair){ ep, ep }, IBV_WR_RDMA_WRITE);
	segments_add(&msg.local, ep->buffer, 0, size);
	segments_add(&msg.remote, shared, 0, size);
	transfer(&msg, 1);

	check_ok(kill(victim, SIGKILL));
	check_eq(waitpid(victim, NULL, 0), victim);
	messages_send(&msg, 1);
	cq_expect(ep->qp->send_cq, msg.wr.wr_id, IBV_WC_RETRY_EXC_ERR);
	region_verify(shared);
	pair_exercise(pair_open(rig, NULL));
}

static const struct test_case cases[] = {
	CASE(pd_busy_with_mr),
	CASE_FOR(pd_and_cqs_busy_with_qp, TRANSPORTS),
	CASE_FOR(srq_busy_with_qp, RC_SEND),
	CASE_FOR(create_and_destroy_repeatedly, TRANSPORTS),
	CASE(many_qps),
	CASE_FOR(two_contexts, TRANSPORTS),
	CASE_FOR(reuse_after_reset, SENDS | RC_WRITE | RC_READ),
	CASE_FOR(reuse_with_the_same_indexes, SENDS | RC_WRITE),
	CASE_FOR(reuse_after_a_lap, TRANSPORTS | RC_SEND),
	CASE(reuse_with_completions_pending),
	CASE_FOR(reuse_after_error, TRANSPORTS),
	CASE(destroy_with_completions_pending),
	CASE_FOR(destroy_under_traffic, RC_SEND | RC_WRITE | RC_READ),
	CASE(exit_with_objects_open),
	{},
};

const struct test_program program = {
	.purpose = "Creating, sharing, reusing and destroying objects.",
	.cases = cases,
};

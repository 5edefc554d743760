// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What only the extended verbs have. Other programs show with --extended that they carry data. */
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "message.h"
#include "provider_verbs.h"
#include "runner.h"
#include "trap.h"

#define LONG_BATCH 1200
#define THREADS 3
#define WRITES_OF_A_THREAD 200

static struct ibv_qp_ex *requester(struct pair pair)
{
	return check_ptr(ibv_qp_to_qp_ex(pair.from->qp));
}

static void add_write(struct pair pair)
{
	struct ibv_qp_ex *qp = requester(pair);

	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, pair.to->buffer->mr->rkey, pair.to->buffer->base + 4096);
	ibv_wr_set_sge(qp, pair.from->buffer->mr->lkey, pair.from->buffer->base, 100);
}

static void too_many_segments(struct pair pair)
{
	static struct ibv_sge list[MAX_SEGMENTS];

	ibv_wr_send(requester(pair));
	ibv_wr_set_sge_list(requester(pair), pair.from->cap.max_send_sge + 1, list);
}

static void too_much_inline_data(struct pair pair)
{
	ibv_wr_send(requester(pair));
	ibv_wr_set_inline_data(requester(pair), pair.from->buffer->mem,
			       pair.from->cap.max_inline_data + 1);
}

static void inline_read(struct pair pair)
{
	ibv_wr_rdma_read(requester(pair), 0, 0);
	ibv_wr_set_inline_data(requester(pair), pair.from->buffer->mem, 1);
}

static void atomic_without_result(struct pair pair)
{
	ibv_wr_atomic_fetch_add(requester(pair), 0, 0, 1);
}

static void data_twice(struct pair pair)
{
	ibv_wr_set_sge(requester(pair), 0, 0, 1);
}

static void destination_when_connected(struct pair pair)
{
	ibv_wr_send(requester(pair));
	ibv_wr_set_ud_addr(requester(pair), NULL, 1, 1);
}

static void more_than_the_queue_holds(struct pair pair)
{
	for (uint32_t i = 0; i < pair.from->cap.max_send_wr; i++)
		add_write(pair);
}

static void a_mistake_fails_the_whole_batch(struct rig *rig)
{
	static const struct {
		void (*make)(struct pair pair);
		int error;
	} mistakes[] = {
		{ too_many_segments, EINVAL },
		{ too_much_inline_data, EINVAL },
		{ inline_read, EINVAL },
		{ atomic_without_result, EINVAL },
		{ data_twice, EINVAL },
		{ destination_when_connected, EINVAL },
		{ more_than_the_queue_holds, ENOMEM },
	};
	struct pair pair = pair_open(rig, NULL);

	for (size_t i = 0; i < 2 * ARRAY_SIZE(mistakes); i++) {
		doing("mistake %zu", i / 2);
		ibv_wr_start(requester(pair));
		add_write(pair);
		mistakes[i / 2].make(pair);
		if (i % 2)
			add_write(pair);
		check_err(ibv_wr_complete(requester(pair)), mistakes[i / 2].error);

		pair_stream(pair, 2, 2);
		pair_verify(pair);
		cq_expect_empty(pair.from->qp->send_cq);
	}
}

static void datagram_takes_its_parts_in_any_order(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msg = messages_create(pair, 1, 50);
	struct ibv_send_wr *wr = messages_link(msg, 1);
	struct ibv_qp_ex *qp = requester(pair);

	messages_post_recv(msg, 1);
	for (int addressed = 0; addressed <= 1; addressed++) {
		ibv_wr_start(qp);
		qp->wr_id = wr->wr_id;
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_send(qp);
		ibv_wr_set_sge_list(qp, wr->num_sge, wr->sg_list);
		if (addressed)
			ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn,
					   wr->wr.ud.remote_qkey);
		check_eq(ibv_wr_complete(qp), addressed ? 0 : EINVAL);
	}
	messages_finish(msg, 1);
}

/* More than one doorbell of Arbel's can submit, or one command to TrueScale's driver. */
static void long_batch(struct rig *rig)
{
	struct endpoint_config config = { .depth = LONG_BATCH, .buffer = 32 * LONG_BATCH };

	pair_stream(pair_open(rig, &config), 2 * LONG_BATCH, LONG_BATCH);
}

/* The program must be able to count on this: a failed batch is not there to be sent twice. */
static void batch_that_overflows_is_never_half_sent(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	uint32_t depth = pair.from->cap.max_send_wr;
	struct message *msgs = messages_create(pair, depth + 1, 20);

	/* These stay in the queue until there are receives for them. */
	messages_send(msgs, depth - 1);
	check_eq(messages_try_send(&msgs[depth - 1], 2), 0);

	if (endpoint_state(pair.from) == IBV_QPS_ERR) {
		messages_expect_send_flush(msgs, depth);
		return;
	}
	messages_post_recv(msgs, depth - 1);
	messages_finish(msgs, depth - 1);
	transfer(&msgs[depth - 1], 2);
	cq_expect_empty(pair.from->qp->send_cq);
}

static void *write_in_batches(void *argument)
{
	struct pair *pair = argument;
	struct region *from = pair->from->buffer, *to = pair->to->buffer;
	struct ibv_qp_ex *qp = requester(*pair);
	static unsigned int next;

	for (int i = 0; i < WRITES_OF_A_THREAD; i++) {
		ibv_wr_start(qp);
		/* Only the batch protects this. */
		qp->wr_id = next++;
		qp->wr_flags = IBV_SEND_SIGNALED;
		ibv_wr_rdma_write(qp, to->mr->rkey, to->base + qp->wr_id);
		if (i % 16 == 0)
			sleep_ms(1);
		ibv_wr_set_sge(qp, from->mr->lkey, from->base + qp->wr_id, 1);
		check_ok(ibv_wr_complete(qp));
	}
	return NULL;
}

static void threads_share_a_queue(struct rig *rig)
{
	const unsigned int total = THREADS * WRITES_OF_A_THREAD;
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .depth = total });
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		check_ok(pthread_create(&threads[i], NULL, write_in_batches, &pair));
	for (unsigned int i = 0; i < total; i++)
		cq_expect(pair.from->qp->send_cq, i, IBV_WC_SUCCESS);
	for (int i = 0; i < THREADS; i++)
		check_ok(pthread_join(threads[i], NULL));
	check(!memcmp(pair.to->buffer->mem, pair.from->buffer->mem, total));
}

static struct {
	struct message *msg;
	struct ibv_send_wr *send;
	struct ibv_recv_wr recv;
} quiet;

static bool receive_and_poll(void *unused)
{
	struct pair pair = quiet.msg->pair;
	struct ibv_recv_wr *bad_recv;
	struct ibv_send_wr *bad_send;
	struct ibv_wc sent, received;

	if (ibv_post_recv(pair.to->qp, &quiet.recv, &bad_recv) ||
	    (quiet.send && ibv_post_send(pair.from->qp, quiet.send, &bad_send)))
		return false;
	while (!ibv_poll_cq(pair.from->qp->send_cq, 1, &sent))
		continue;
	while (!ibv_poll_cq(pair.to->qp->recv_cq, 1, &received))
		continue;
	return sent.status == IBV_WC_SUCCESS && received.status == IBV_WC_SUCCESS;
}

static void no_system_call(struct rig *rig)
{
	quiet.msg = messages_create(pair_open(rig, NULL), 1, 100);
	quiet.recv = message_recv_wr(quiet.msg);
	/* The kernel has to hear of this one. It tries again until the receive is there. */
	if (rig_has(rig, "software-transport"))
		messages_send(quiet.msg, 1);
	else
		quiet.send = messages_link(quiet.msg, 1);

	check_no_system_call(receive_and_poll, NULL);
	message_replay(quiet.msg);
	messages_verify(quiet.msg, 1);
}

/* The CQ may refuse to be polled until a resize has worked, but it must not seem empty. */
static void resize_without_address_space_loses_nothing(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, 2, 20);
	struct ibv_cq *cq = pair.from->qp->send_cq;
	struct rlimit limit;
	struct ibv_wc wc;
	int err;

	message_deliver(&msgs[0]);
	check_ok(getrlimit(RLIMIT_AS, &limit));
	check_ok(setrlimit(RLIMIT_AS, &(struct rlimit){ 0, limit.rlim_max }));
	err = ibv_resize_cq(cq, 1000);
	check_ok(setrlimit(RLIMIT_AS, &limit));
	check_err(err, ENOMEM);

	message_deliver(&msgs[1]);
	if (rig_has(rig, "software-transport"))
		check_err(ibv_start_poll((struct ibv_cq_ex *)cq, &(struct ibv_poll_cq_attr){}),
			  EIO);
	check_ok(ibv_resize_cq(cq, 1000));
	messages_finish(msgs, 2);
	check_eq(ibv_poll_cq(cq, 1, &wc), 0);
}

static int blocks_held;

/* As memory from a pool might be, it is not clean. Its size is kept in the page before it. */
static void *pool_alloc(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
			uint64_t resource)
{
	uint8_t *memory;

	check(context == &blocks_held && alignment <= page_size());
	memory = map_pages(page_size() + size);
	*(size_t *)memory = size;
	blocks_held++;
	return memset(memory + page_size(), 0x5a, size);
}

static void pool_free(struct ibv_pd *pd, void *context, void *block, uint64_t resource)
{
	size_t *size = block - page_size();

	check_ok(munmap(size, page_size() + *size));
	blocks_held--;
}

static int destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq);
}

static void parent_domain(struct rig *rig)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = rig->pd,
		.td = check_ptr(ibv_alloc_td(rig->context, &(struct ibv_td_init_attr){})),
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = pool_alloc,
		.free = pool_free,
		.pd_context = &blocks_held,
	};
	struct ibv_pd *parent = check_ptr(ibv_alloc_parent_domain(rig->context, &attr));
	struct ibv_cq_init_attr_ex cq_attr = {
		.cqe = DEFAULT_DEPTH,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = parent,
	};
	struct endpoint_config config = {};
	struct pair pair;

	config.send_cq = ibv_cq_ex_to_cq(check_ptr(ibv_create_cq_ex(rig->context, &cq_attr)));
	defer(destroy_cq, config.send_cq, "CQ");
	rig->pd = parent;
	config.srq = srq_create(rig, DEFAULT_DEPTH);
	pair = pair_open(rig, &config);
	pair_stream(pair, 5 * DEFAULT_DEPTH, 7);
	/* The kernel makes the queues of a transport in software. */
	check_eq(blocks_held, rig_has(rig, "software-transport") ? 0 : 4);

	check_err(ibv_dealloc_pd(parent), EBUSY);
	check_err(ibv_dealloc_pd(attr.pd), EBUSY);
	check_err(ibv_dealloc_td(attr.td), EBUSY);
	release(pair.from->qp);
	release(pair.to->qp);
	release(config.srq);
	release(config.send_cq);
	check_eq(blocks_held, 0);
	check_ok(ibv_dealloc_pd(parent));
	check_ok(ibv_dealloc_td(attr.td));
}

#define check_refused(call, error) (errno = 0, check(!(call)), check_eq(errno, error))

static void refusals_have_an_errno(struct rig *rig)
{
	struct ibv_cq_init_attr_ex stamped = { .cqe = 1,
					       .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_srq_init_attr srq = { .attr = { rig->device.max_srq_wr + 1, 1 } };
	struct ibv_cq *cq = cq_create(rig, 1);
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_UC,
		.send_cq = cq,
		.recv_cq = cq,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = rig->pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_READ,
	};

	check_refused(ibv_create_cq_ex(rig->context, &stamped), EOPNOTSUPP);
	check_refused(ibv_create_cq(rig->context, INT32_MAX, NULL, NULL, 0), EINVAL);
	check_refused(ibv_create_srq(rig->pd, &srq), EINVAL);
	check_refused(ibv_create_ah(rig->pd, &(struct ibv_ah_attr){ .port_num = 3 }), EINVAL);
	check_refused(ibv_create_qp_ex(rig->context, &qp), EOPNOTSUPP);
	qp.send_ops_flags = IBV_QP_EX_WITH_SEND;
	qp.cap.max_send_wr = UINT32_MAX;
	check_refused(ibv_create_qp_ex(rig->context, &qp), EINVAL);
	check_eq(qp.cap.max_send_wr, UINT32_MAX);
}

static void prepare(void)
{
	extended_verbs = true;
}

static const struct test_case cases[] = {
	CASE(a_mistake_fails_the_whole_batch),
	CASE_FOR(datagram_takes_its_parts_in_any_order, UD_SEND),
	CASE_FOR(long_batch, RC_SEND | RC_WRITE),
	CASE_FOR(batch_that_overflows_is_never_half_sent, RC_SEND),
	CASE(threads_share_a_queue),
	CASE_FOR(no_system_call, RC_SEND),
	CASE(resize_without_address_space_loses_nothing),
	CASE_FOR(parent_domain, RC_SEND),
	CASE(refusals_have_an_errno),
	{},
};

const struct test_program program = {
	.purpose = "Batches, domains and refusals, in Weft's providers for InfiniBand adapters.",
	.cases = cases,
	.prepare = prepare,
};

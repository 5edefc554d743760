// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "runner.h"
#include "unbind.h"

#define MANY_REGIONS 65536
#define MANY_QPS 10000

/* The rings are still the program's to write, and the system calls fail. */
static void use_old_queues(struct message *msg)
{
	struct ibv_recv_wr *bad_receive, receive = message_recv_wr(msg);
	struct ibv_qp *qp = msg->pair.from->qp;
	struct ibv_send_wr *bad;

	check_ok(ibv_post_recv(qp, &receive, &bad_receive));
	check_err(ibv_post_send(qp, &msg->wr, &bad), EIO);
	check_err(ibv_req_notify_cq(qp->send_cq, 0), EIO);
}

static void unbind_with_context_open(struct rig *rig)
{
	unbind_and_use(rig, "weft_hfi", use_old_queues);
}

static void unbind_with_many_objects(struct rig *rig)
{
	struct ibv_cq *cq = cq_create(rig, 1);
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, 1, 1, 1 },
	};
	struct endpoint *model = endpoint_create(rig, NULL), ep = *model;

	require_driver(rig, "weft_hfi");
	endpoint_set_peer(&ep, endpoint_address(model));
	for (int i = 0; i < MANY_QPS; i++) {
		ep.qp = check_ptr(try_qp_create(rig->pd, &init));
		endpoint_start(&ep);
	}
	for (int i = 0; i < MANY_REGIONS; i++)
		mr_create(rig->pd, model->buffer->mem, 1, IBV_ACCESS_LOCAL_WRITE);
	unbind_and_use(rig, "weft_hfi", use_old_queues);
}

static const struct test_case cases[] = {
	CASE(unbind_with_context_open),
	CASE(unbind_with_many_objects),
	{},
};

const struct test_program program = {
	.purpose = "weft_hfi lets go of a device that a verbs program still has open.",
	.cases = cases,
	.prepare = unbind_prepare,
};

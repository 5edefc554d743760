// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "runner.h"
#include "unbind.h"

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

static const struct test_case cases[] = {
	CASE(unbind_with_context_open),
	{},
};

const struct test_program program = {
	.purpose = "weft_hfi lets go of a device that a verbs program still has open.",
	.cases = cases,
	.prepare = unbind_prepare,
};

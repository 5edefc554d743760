// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What weft_ionic promises beyond the common cases, seen through whichever provider is there. */
#include "message.h"
#include "raw.h"
#include "runner.h"

/* To the device this key means a raw DMA address.  Both requests would only read. */
static void dma_key_is_for_the_kernel(struct rig *rig)
{
	bool remote = rig->opcode == IBV_WR_RDMA_READ;
	struct ibv_mr keys = { .lkey = IONIC_DMA_KEY, .rkey = IONIC_DMA_KEY };
	struct message *msg;
	struct pair pair;

	require_driver(rig, DRIVER_NAME);
	pair = pair_open(rig, NULL);
	(remote ? pair.to : pair.from)->buffer->mr = &keys;
	msg = messages_create(pair, 1, 100);
	messages_post(msg, 1);
	cq_expect(pair.from->qp->send_cq, msg->wr.wr_id,
		  remote ? IBV_WC_REM_ACCESS_ERR : IBV_WC_LOC_PROT_ERR);
	pair_verify(pair);
}

static void expect_unsupported(const void *object)
{
	check(!object);
	check_err(-1, EOPNOTSUPP);
}

/* What the device lacks is not advertised, is refused as such, and harms nothing. */
static void missing_verbs_are_refused(struct rig *rig)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct ibv_qp_init_attr init = { .qp_type = IBV_QPT_UC, .cap = { 1, 1, 1, 1, 0 } };
	struct pair pair;

	require_driver(rig, DRIVER_NAME);
	pair = pair_open(rig, NULL);
	init.send_cq = cq_create(rig, 1);
	init.recv_cq = init.send_cq;
	expect_unsupported(try_qp_create(rig->pd, &init));

	check_eq(rig->device.max_srq, 0);
	expect_unsupported(ibv_create_srq(rig->pd, &srq));
	check_eq(rig->device.max_mcast_grp, 0);
	check_err(ibv_attach_mcast(pair.to->qp, &group, 0), EOPNOTSUPP);
	check_err(ibv_resize_cq(pair.from->qp->send_cq, 500), EOPNOTSUPP);
	check(ibv_rereg_mr(pair.to->buffer->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, 0));
	pair_exercise(pair);
}

static const struct test_case cases[] = {
	CASE_FOR(dma_key_is_for_the_kernel, RC_WRITE | RC_READ | UD_SEND),
	CASE_FOR(missing_verbs_are_refused, UD_SEND),
	{},
};

const struct test_program program = {
	.purpose = "weft_ionic's privileged key, and the verbs that it lacks.",
	.cases = cases,
};

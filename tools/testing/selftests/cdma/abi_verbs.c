// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <uapi/weft/cdma-abi.h>

#include "abi_raw.h"
#include "uverbs.h"

#define ENTRIES 128

struct verbs {
	int fd;
	uint32_t pd;
	struct cdma_context_response info;
};

struct cq {
	struct ib_uverbs_create_cq core;
	struct cdma_cq_request request;
	struct ib_uverbs_create_cq_resp reply;
	struct cdma_cq_response response;
	struct flaws flaws;
};

struct qp {
	struct ib_uverbs_create_qp core;
	struct cdma_qp_request request;
	struct ib_uverbs_create_qp_resp reply;
	struct cdma_qp_response response;
	struct flaws flaws;
};

#define create(verbs, command, object)                                                    \
	flawed_command((verbs).fd, IB_USER_VERBS_CMD_##command,                           \
		       (struct parts){ CORE((object).core), DRIVER((object).request) },   \
		       (struct parts){ CORE((object).reply), DRIVER((object).response) }, \
		       &(object).flaws)

static struct verbs verbs_open(struct rig *rig)
{
	struct ib_uverbs_get_context_resp context_reply;
	struct ib_uverbs_get_context context = {};
	struct ib_uverbs_alloc_pd_resp pd_reply;
	struct ib_uverbs_alloc_pd pd = {};
	struct verbs verbs;

	require_driver(rig, DRIVER_NAME);
	verbs.fd = *raw_own(uverbs_open(rig));
	check_ok(plain_command(verbs.fd, IB_USER_VERBS_CMD_GET_CONTEXT,
			       (struct parts){ CORE(context) },
			       (struct parts){ CORE(context_reply), DRIVER(verbs.info) }));
	raw_own(context_reply.async_fd);
	check_ok(plain_command(verbs.fd, IB_USER_VERBS_CMD_ALLOC_PD, (struct parts){ CORE(pd) },
			       (struct parts){ CORE(pd_reply) }));
	verbs.pd = pd_reply.pd_handle;
	return verbs;
}

static struct cq cq_describe(struct verbs verbs)
{
	return (struct cq){
		.core = { .cqe = 1, .comp_channel = -1 },
		.request = { .ring = (uintptr_t)map_pages(ENTRIES * verbs.info.cqe_size),
			     .doorbell = (uintptr_t)map_pages(page_size()),
			     .entries = ENTRIES },
	};
}

static struct qp qp_describe(struct verbs verbs)
{
	struct cq cq = cq_describe(verbs);

	check_ok(create(verbs, CREATE_CQ, cq));
	return (struct qp){
		.core = { .pd_handle = verbs.pd,
			  .send_cq_handle = cq.reply.cq_handle,
			  .recv_cq_handle = cq.reply.cq_handle,
			  .max_send_wr = 1,
			  .max_recv_wr = 1,
			  .max_send_sge = 1,
			  .qp_type = IBV_QPT_RC },
		.request = { .ring = (uintptr_t)map_pages(ENTRIES * CDMA_BLOCK_SIZE),
			     .blocks = ENTRIES },
	};
}

static void cq_requests_are_checked(struct rig *rig)
{
	struct verbs verbs = verbs_open(rig);
	struct cq good = cq_describe(verbs), bad[11];

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].flaws.driver_reply_unwritable = true;
	bad[1].flaws.input_missing = 4;
	bad[2].request.entries = 32;
	bad[3].request.entries = 96;
	bad[4].request.entries = 2 * verbs.info.max_cqes;
	bad[5].request.ring += 64;
	bad[6].request.doorbell += 4;
	bad[7].request.reserved = 1;
	bad[8].core.cqe = 0;
	bad[9].core.cqe = ENTRIES + 1;
	bad[10].request.doorbell = 0;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		doing("request %zu", i);
		check_err(create(verbs, CREATE_CQ, bad[i]), i ? EINVAL : EFAULT);
		check_eq(pinned_kib(), 0);
	}
	check_ok(create(verbs, CREATE_CQ, good));
	check_eq(good.reply.cqe, ENTRIES);
	check_eq(good.response.reserved, 0);
}

static void qp_requests_are_checked(struct rig *rig)
{
	struct verbs verbs = verbs_open(rig);
	struct qp good = qp_describe(verbs), bad[10];
	long pinned = pinned_kib();

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		bad[i] = good;
	bad[0].flaws.driver_reply_unwritable = true;
	bad[1].flaws.input_missing = 4;
	bad[2].request.blocks = 32;
	bad[3].request.blocks = 96;
	bad[4].request.blocks = 2 * verbs.info.max_blocks;
	bad[5].request.ring += 64;
	bad[6].request.reserved = 1;
	bad[7].core.max_send_wr = ENTRIES / CDMA_ATOMIC_BLOCKS + 1;
	bad[8].core.max_send_sge = verbs.info.max_sges + 1;
	bad[9].core.max_inline_data = 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		doing("request %zu", i);
		check_err(create(verbs, CREATE_QP, bad[i]), i ? EINVAL : EFAULT);
		check_eq(pinned_kib(), pinned);
	}
	check_ok(create(verbs, CREATE_QP, good));
	check(good.reply.qpn >= 2);
	check_eq(good.reply.max_send_wr, ENTRIES / CDMA_ATOMIC_BLOCKS);
	check_eq(good.reply.max_recv_wr, 0);

	good.core.qp_type = IBV_QPT_UD;
	check_err(create(verbs, CREATE_QP, good), EOPNOTSUPP);
}

/* Numbers are handed out in turn, so in one round every free one comes up. */
static bool number_comes_up(struct rig *rig, struct verbs verbs, uint32_t qpn)
{
	struct qp qp = qp_describe(verbs);

	for (int i = 0; i < rig->device.max_qp; i++) {
		check_ok(create(verbs, CREATE_QP, qp));
		check_ok(
			uverbs_destroy(verbs.fd, IB_USER_VERBS_CMD_DESTROY_QP, qp.reply.qp_handle));
		if (qp.reply.qpn == qpn)
			return true;
	}
	return false;
}

static void mapped_doorbell_keeps_its_number(struct rig *rig)
{
	struct verbs verbs = verbs_open(rig), stranger = verbs_open(rig);
	struct qp qp = qp_describe(verbs);
	uint64_t page;
	void *mapping;

	check_ok(create(verbs, CREATE_QP, qp));
	page = qp.response.doorbell_offset / page_size();
	check_err(try_mmap(stranger.fd, 1, MAP_SHARED, page), EINVAL);
	mapping = raw_map(verbs.fd, page);
	check_ok(uverbs_destroy(verbs.fd, IB_USER_VERBS_CMD_DESTROY_QP, qp.reply.qp_handle));
	check_err(try_mmap(verbs.fd, 1, MAP_SHARED, page), EINVAL);

	check(!number_comes_up(rig, stranger, qp.reply.qpn));
	release(mapping);
	check(number_comes_up(rig, stranger, qp.reply.qpn));
}

static const struct test_case cases[] = {
	CASE(cq_requests_are_checked),
	CASE(qp_requests_are_checked),
	CASE(mapped_doorbell_keeps_its_number),
	{},
};

const struct test_program program = {
	.purpose = "weft_cdma checks what a provider adds to the uverbs commands.",
	.cases = cases,
};

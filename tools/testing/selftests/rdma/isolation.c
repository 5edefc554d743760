// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A stranger without privileges knows all of another's keys and offsets, and has no use of them. */
#include <sys/mman.h>
#include <unistd.h>

#include "message.h"
#include "runner.h"
#include "uverbs.h"

#define LENGTH 64

/* All that there is to know of a region. */
struct region_keys {
	uint64_t base;
	uint32_t lkey;
	uint32_t rkey;
};

static void expect_failure(struct message *msg, enum ibv_wc_status status)
{
	struct ibv_send_wr *bad;
	int err = ibv_post_send(msg->pair.from->qp, &msg->wr, &bad);

	if (err)
		check_err(err, EINVAL);
	else
		cq_expect(msg->pair.from->qp->send_cq, msg->wr.wr_id, status);
	pair_verify(msg->pair);
}

/* A request that would succeed, and has been seen to. */
static struct message *proven_message(struct rig *rig)
{
	struct message *msg = messages_create(pair_open(rig, NULL), 1, LENGTH);

	transfer(msg, 1);
	return msg;
}

static void use_keys(struct rig *rig, const struct region_keys *victim)
{
	struct message *msg = proven_message(rig);

	msg->wr.wr.rdma.remote_addr = victim->base;
	msg->wr.wr.rdma.rkey = victim->rkey;
	expect_failure(msg, IBV_WC_REM_ACCESS_ERR);

	msg = proven_message(rig);
	*msg->wr.sg_list = (struct ibv_sge){ victim->base, LENGTH, victim->lkey };
	expect_failure(msg, IBV_WC_LOC_PROT_ERR);
}

static void keys_open_nothing(struct rig *rig)
{
	struct region_keys keys;
	struct region *victim;
	pid_t stranger;
	int ends[2];

	check_ok(pipe(ends));
	stranger = rig_close_and_fork(rig);
	if (!stranger) {
		/* Its data must differ from the victim's, or a copy would go unseen. */
		random_seed(random_u64());
		check_eq(read(ends[0], &keys, sizeof(keys)), sizeof(keys));
		/* Only now, since this cancels the signal at the parent's death. */
		check_ok(setresuid(NOBODY, NOBODY, NOBODY));
		use_keys(rig_open_another(rig), &keys);
		release_all();
		_exit(VERDICT_PASS);
	}

	rig = rig_open_another(rig);
	victim = region_create(rig->pd, DEFAULT_BUFFER, rig_full_access(rig));
	keys = (struct region_keys){ victim->base, victim->mr->lkey, victim->mr->rkey };
	check_eq(write(ends[1], &keys, sizeof(keys)), sizeof(keys));
	await_child(stranger);
	region_verify(victim);
}

/*
 * Where the offset of a doorbell is the same for all, it must lead each context to its own. So the
 * provider is given the other context's pages to ring, and if it has no others must be unable to
 * send.
 */
static void offsets_lead_to_nobody_else(struct rig *rig)
{
	struct message *msg = messages_create(pair_open(rig, NULL), 1, LENGTH);
	struct device_mapping found[MAX_MAPPINGS];
	unsigned int count = find_mappings(found), given = 0;
	struct ibv_context *other;

	check_ok(setresuid(NOBODY, NOBODY, NOBODY));
	other = check_ptr(ibv_open_device(rig->context->device));
	for (struct device_mapping *map = found; map < found + count; map++) {
		void *page = mmap(NULL, map->length, map->protection, MAP_SHARED, other->cmd_fd,
				  map->offset);

		if (page == MAP_FAILED)
			continue;
		check_eq(map->offset, 0);
		check_ok(munmap(page, map->length));
		check(mmap((void *)map->start, map->length, map->protection, MAP_SHARED | MAP_FIXED,
			   other->cmd_fd, 0) != MAP_FAILED);
		given++;
	}
	note("%u of %u offsets are the other context's too", given, count);

	messages_post(msg, 1);
	if (given == count) {
		sleep_ms(10 * QUIET_MS);
		cq_expect_empty(msg->pair.from->qp->send_cq);
	} else {
		messages_finish(msg, 1);
	}
}

/* For inspect.so to look at. */
static void every_reply(struct rig *rig)
{
	struct endpoint_config config = { .srq = rig->device.max_srq ? srq_create(rig, 4) : NULL };
	struct pair pair = pair_open(rig, &config);
	struct ibv_device_attr_ex device;
	struct ibv_qp_init_attr init;
	struct ibv_srq_attr srq;
	struct ibv_qp_attr attr;
	int err;

	check_ok(ibv_query_device_ex(rig->context, NULL, &device));
	check_ok(ibv_query_qp(pair.from->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_CAP, &init));
	if (config.srq)
		check_ok(ibv_query_srq(config.srq, &srq));
	if (rig->device.max_ah)
		ah_create(rig->pd, &pair.from->attr.ah_attr);
	if (rig->device.max_mw)
		check_ok(ibv_dealloc_mw(check_ptr(ibv_alloc_mw(rig->pd, IBV_MW_TYPE_2))));
	err = ibv_resize_cq(cq_create(rig, 1), 100);
	check(!err || unsupported(err));
	transfer(messages_create(pair, 1, LENGTH), 1);
}

static const struct test_case cases[] = {
	CASE_FOR(keys_open_nothing, RC_WRITE | RC_READ),
	CASE(offsets_lead_to_nobody_else),
	CASE(every_reply),
	{},
};

const struct test_program program = {
	.purpose = "One program cannot reach the memory, queues or doorbells of another.",
	.cases = cases,
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/mman.h>

#include "lab.h"
#include "message.h"
#include "runner.h"

#define SIZE (16 * 1024)

static void rereg(struct region *region, int flags, struct ibv_pd *pd, int access)
{
	int result = ibv_rereg_mr(region->mr, flags, pd, region->mem, region->size, access);

	if (result == IBV_REREG_MR_ERR_CMD && unsupported(errno))
		skip("the device cannot register a region again");
	check_eq(result, 0);
}

static struct message write_to(struct pair pair, struct region *region)
{
	struct message msg;

	message_init(&msg, pair, IBV_WR_RDMA_WRITE);
	segments_add(&msg.local, pair.from->buffer, 0, region->size);
	segments_add(&msg.remote, region, 0, region->size);
	return msg;
}

static void expect_writable(struct pair pair, struct region *region)
{
	struct message msg = write_to(pair, region);

	transfer(&msg, 1);
}

static void expect_refused(struct pair pair, struct region *region, uint32_t rkey)
{
	struct message msg = write_to(pair, region);
	struct ibv_send_wr *wr = messages_link(&msg, 1), *bad;

	wr->wr.rdma.rkey = rkey;
	check_ok(ibv_post_send(pair.from->qp, wr, &bad));
	cq_expect(pair.from->qp->send_cq, wr->wr_id, IBV_WC_REM_ACCESS_ERR);
	region_verify(region);
	pair_restart(pair);
}

static void rights_come_and_go(struct rig *rig)
{
	struct region *region = region_create(rig->pd, SIZE, IBV_ACCESS_REMOTE_READ);
	struct pair pair = pair_open(rig, NULL);
	uint32_t key = region->mr->rkey;

	expect_refused(pair, region, key);
	rereg(region, IBV_REREG_MR_CHANGE_ACCESS, NULL, rig_full_access(rig));
	expect_writable(pair, region);

	rereg(region, IBV_REREG_MR_CHANGE_ACCESS, NULL, IBV_ACCESS_LOCAL_WRITE);
	expect_refused(pair, region, key);
	/* Programs do not tell their peers of a new key. */
	check_eq(region->mr->rkey, key);
}

static void moves_to_another_pd(struct rig *rig)
{
	struct ibv_pd *other = pd_create(rig);
	struct region *region = region_create(rig->pd, SIZE, rig_full_access(rig));
	struct pair pair = pair_open(rig, NULL);

	rereg(region, IBV_REREG_MR_CHANGE_PD, other, 0);
	expect_refused(pair, region, region->mr->rkey);
	check_err(ibv_dealloc_pd(other), EBUSY);
	rereg(region, IBV_REREG_MR_CHANGE_PD, rig->pd, 0);
	expect_writable(pair, region);
}

static void moves_to_other_memory(struct rig *rig)
{
	struct region *old = region_create(rig->pd, SIZE, rig_full_access(rig));
	struct region *new = region_wrap(map_pages(2 * SIZE), 2 * SIZE);
	struct pair pair = pair_open(rig, NULL);
	long pinned = pinned_kib();

	new->mr = old->mr;
	new->base = (uintptr_t)new->mem;
	rereg(new, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, 0);
	check_eq(pinned_kib() - pinned,
		 (roundup(2 * SIZE, page_size()) - roundup(SIZE, page_size())) / 1024);
	expect_writable(pair, new);
	expect_refused(pair, old, new->mr->rkey);
}

static void read_only_memory_gains_no_right_to_write(struct rig *rig)
{
	struct region *region = region_create(rig->pd, SIZE, IBV_ACCESS_REMOTE_READ);
	struct pair pair = pair_open(rig, NULL);

	rereg(region, IBV_REREG_MR_CHANGE_PD, rig->pd, 0);
	check_ok(mprotect(region->mem, SIZE, PROT_READ));
	check_eq(ibv_rereg_mr(region->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0,
			      rig_full_access(rig)),
		 IBV_REREG_MR_ERR_CMD);
	expect_refused(pair, region, region->mr->rkey);
}

static void failure_changes_nothing(struct rig *rig)
{
	struct region *region = region_create(rig->pd, SIZE, rig_full_access(rig));
	struct pair pair = pair_open(rig, NULL);
	long pinned = pinned_kib();
	void *hole = map_pages(SIZE);

	rereg(region, IBV_REREG_MR_CHANGE_PD, rig->pd, 0);
	check_ok(mprotect(hole, SIZE, PROT_NONE));
	check_eq(ibv_rereg_mr(region->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, hole, SIZE, 0),
		 IBV_REREG_MR_ERR_CMD);
	check_eq(errno, EFAULT);
	check_eq(pinned_kib(), pinned);
	expect_writable(pair, region);
}

/* The first command takes the old region away, and the second would make the new one. */
static void firmware_refuses_the_new_region(struct rig *rig)
{
	struct region *region = region_create(rig->pd, SIZE, rig_full_access(rig));
	struct pair pair = pair_open(rig, NULL);

	require_firmware(rig);
	rereg(region, IBV_REREG_MR_CHANGE_PD, rig->pd, 0);
	for (int revive = 1; revive >= 0; revive--) {
		lab_inject(rig, "refuse", "2");
		check_eq(ibv_rereg_mr(region->mr, IBV_REREG_MR_CHANGE_PD, rig->pd, NULL, 0, 0),
			 IBV_REREG_MR_ERR_CMD);
		expect_refused(pair, region, region->mr->rkey);
		if (revive) {
			rereg(region, IBV_REREG_MR_CHANGE_PD, rig->pd, 0);
			expect_writable(pair, region);
		}
	}
	release(region->mr);
	pair_exercise(pair);
}

static const struct test_case cases[] = {
	CASE(rights_come_and_go),
	CASE(moves_to_another_pd),
	CASE(moves_to_other_memory),
	CASE(read_only_memory_gains_no_right_to_write),
	CASE(failure_changes_nothing),
	CASE(firmware_refuses_the_new_region),
	{},
};

const struct test_program program = {
	.purpose = "Registering a region again, with other rights, another PD or other memory.",
	.cases = cases,
};

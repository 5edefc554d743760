// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What weft_ionic promises beyond the common cases, seen through whichever provider is there. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "message.h"
#include "raw.h"
#include "runner.h"

#define GIB (1ULL << 30)
/* An odd number, so that an address which has lost a bit names another page of the file. */
#define FILLER_PAGES 511
#define ISLAND_PAGES 4

static uint8_t *map_filler(size_t size)
{
	size_t chunk = FILLER_PAGES * page_size();
	int fd = memfd_create("filler", MFD_CLOEXEC);
	uint8_t *mem = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(fd >= 0 && mem != MAP_FAILED);
	check_ok(ftruncate(fd, chunk));
	for (size_t done = 0; done < size; done += chunk)
		check(mmap(mem + done, MIN(chunk, size - done), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) != MAP_FAILED);
	close(fd);
	return mem;
}

/* Pages at @at that appear nowhere else in the region. */
static struct region *island_create(uint8_t *at)
{
	size_t size = ISLAND_PAGES * page_size();
	struct region *island;

	check(mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0) != MAP_FAILED);
	island = region_wrap(at, size);
	island->base = (uintptr_t)at;
	return island;
}

static void use_island(struct pair pair, struct region *island, enum ibv_wr_opcode opcode)
{
	struct message msg;

	message_init(&msg, pair, opcode);
	segments_add(&msg.local, pair.from->buffer, 0, island->size);
	segments_add(&msg.remote, island, 0, island->size);
	transfer(&msg, 1);

	message_init(&msg, pair, opcode);
	segments_add(&msg.local, island, 0, island->size);
	segments_add(&msg.remote, pair.to->buffer, 0, island->size);
	transfer(&msg, 1);
}

/* One small file is mapped over and over, so this needs little memory but for its page tables. */
static void region_of_4_gib_in_small_pages(struct rig *rig)
{
	const size_t size = 4 * GIB, island_size = ISLAND_PAGES * page_size();
	const size_t places[] = { 0, 2 * GIB - island_size / 2, size - island_size };
	struct region *islands[ARRAY_SIZE(places)];
	struct rlimit lockable;
	struct ibv_mr *mr;
	struct pair pair;
	uint8_t *mem;

	require_driver(rig, DRIVER_NAME);
	if (rig->device.max_mr_size < size || SIZE_MAX < 4 * GIB)
		skip("regions end at %" PRIu64 " MiB here", rig->device.max_mr_size >> 20);
	check_ok(getrlimit(RLIMIT_MEMLOCK, &lockable));
	if (geteuid() && lockable.rlim_cur <= size)
		skip("pins 4 GiB by the kernel's count; raise ulimit -l");

	pair = pair_open(rig, &(struct endpoint_config){ .buffer = island_size });
	mem = map_filler(size);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		islands[i] = island_create(mem + places[i]);
	mr = mr_create(rig->pd, mem, size, rig_full_access(rig));

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		doing("at %#zx", places[i]);
		islands[i]->mr = mr;
		use_island(pair, islands[i], IBV_WR_RDMA_WRITE);
		use_island(pair, islands[i], IBV_WR_RDMA_READ);
	}
	check(all_zero(mem + island_size, FILLER_PAGES * page_size()));
}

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
	CASE(region_of_4_gib_in_small_pages),
	{},
};

const struct test_program program = {
	.purpose = "weft_ionic's largest region, its privileged key, and the verbs that it lacks.",
	.cases = cases,
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "provider.h"
#include "trap.h"

#define LENGTH 24
#define SLOT 128
#define BATCH 4
#define ROUNDS 70

struct cost {
	unsigned int system_calls, allocations, locks;
};

/* What this thread has done. The provider's calls come here, ahead of the C library's. */
static _Thread_local volatile struct cost cost;

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
	cost.allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	cost.allocations++;
	return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	cost.allocations++;
	return __libc_realloc(memory, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
	cost.allocations++;
	return __libc_memalign(alignment, size);
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
	*memory = aligned_alloc(alignment, size);
	return *memory ? 0 : ENOMEM;
}

int pthread_spin_lock(pthread_spinlock_t *lock)
{
	cost.locks++;
	while (pthread_spin_trylock(lock))
		continue;
	return 0;
}

static void on_system_call(int number)
{
	cost.system_calls++;
}

struct work {
	struct pair pair;
	/* A failed check could not print, so the worker only counts. */
	unsigned int faults;
	struct cost cost;
	atomic_bool sent, failed, done;
};

static void reap(struct work *work, struct ibv_cq *cq, enum ibv_wc_status status)
{
	struct ibv_wc wc[BATCH];

	for (int seen = 0; seen < BATCH;) {
		int count = ibv_poll_cq(cq, BATCH - seen, wc);

		work->faults += count < 0;
		for (int i = 0; i < count; i++)
			work->faults += wc[i].status != status || wc[i].wr_id != (uint64_t)seen++;
	}
}

static void post_receives(struct work *work)
{
	struct region *to = work->pair.to->buffer;

	for (int i = 0; i < BATCH; i++) {
		struct ibv_sge sge = { to->base + i * SLOT, SLOT, to->mr->lkey };
		struct ibv_recv_wr wr = { .wr_id = i, .sg_list = &sge, .num_sge = 1 }, *bad;

		work->faults += !!ibv_post_recv(work->pair.to->qp, &wr, &bad);
	}
}

/* Every form of payload: one segment, a list, and both of them inline. */
static void exchange(struct work *work)
{
	struct pair pair = work->pair;
	struct region *from = pair.from->buffer;
	struct ibv_sge whole = { from->base, LENGTH, from->mr->lkey };
	struct ibv_sge thirds[3];
	struct message msgs[BATCH];
	struct ibv_send_wr *bad;

	for (int i = 0; i < 3; i++)
		thirds[i] = (struct ibv_sge){ whole.addr + i * LENGTH / 3, LENGTH / 3, whole.lkey };
	for (int i = 0; i < BATCH; i++) {
		struct ibv_send_wr *wr = &msgs[i].wr;

		message_init(&msgs[i], pair, IBV_WR_SEND);
		wr->wr_id = i;
		wr->next = i + 1 < BATCH ? &msgs[i + 1].wr : NULL;
		wr->sg_list = i % 2 ? thirds : &whole;
		wr->num_sge = i % 2 ? 3 : 1;
		wr->send_flags |= i / 2 ? IBV_SEND_INLINE : 0;
	}

	random_fill(from->mem, LENGTH);
	post_receives(work);
	work->faults += !!ibv_post_send(pair.from->qp, &msgs->wr, &bad);
	reap(work, pair.from->qp->send_cq, IBV_WC_SUCCESS);
	reap(work, pair.to->qp->recv_cq, IBV_WC_SUCCESS);
	for (int i = 0; i < BATCH; i++)
		work->faults += !!memcmp(pair.to->buffer->mem + i * SLOT + pair_headroom(pair),
					 from->mem, LENGTH);
}

static void *worker(void *argument)
{
	struct work *work = argument;

	trap_system_calls(on_system_call);
	cost = (struct cost){};
	for (int round = 0; round < ROUNDS; round++) {
		exchange(work);
		if (round == ROUNDS / 2)
			work->faults += !!ibv_req_notify_cq(work->pair.from->qp->send_cq, 0);
	}

	post_receives(work);
	work->sent = true;
	while (!work->failed)
		continue;
	reap(work, work->pair.to->qp->recv_cq, IBV_WC_WR_FLUSH_ERR);
	work->cost = cost;

	/* The trap does catch a verb that enters the kernel. */
	ibv_query_port(work->pair.from->qp->context, 1, &(struct ibv_port_attr){});
	work->faults += cost.system_calls == work->cost.system_calls;
	work->done = true;
	/* The C library's way out of a thread makes other system calls. */
	syscall(SYS_exit, 0);
	return NULL;
}

static void await(atomic_bool *flag)
{
	while (!*flag)
		sleep_ms(10);
}

static struct pair measured_pair(struct rig *rig, uint32_t entries)
{
	struct endpoint_config config = { .send_sge = 3, .inline_data = LENGTH };

	require_provider(rig);
	config.send_cq = domain_cq_create(rig, entries);
	config.recv_cq = domain_cq_create(rig, entries);
	return extended_pair(rig, config);
}

/* The rings wrap and the CQ credits run out on the way, and it ends with a flush. */
static void check_free_of_cost(struct rig *rig, bool extended)
{
	struct work work = {};
	unsigned int before;
	pthread_t thread;

	require_provider(rig);
	/* The counter does see the provider's allocations. */
	before = cost.allocations;
	check_ok(ibv_dealloc_td(
		check_ptr(ibv_alloc_td(rig->context, &(struct ibv_td_init_attr){}))));
	check(cost.allocations > before);

	work.pair = measured_pair(rig, BATCH);
	if (extended)
		use_extended_verbs(rig);
	check_ok(pthread_create(&thread, NULL, worker, &work));
	await(&work.sent);
	endpoint_move(work.pair.to, IBV_QPS_ERR);
	work.failed = true;
	await(&work.done);

	check_eq(work.faults, 0);
	check_eq(work.cost.system_calls, 0);
	check_eq(work.cost.allocations, 0);
}

static void no_system_call_or_allocation(struct rig *rig)
{
	check_free_of_cost(rig, false);
}

static void nor_in_the_extended_verbs(struct rig *rig)
{
	check_free_of_cost(rig, true);
}

/* With enough CQ credits, and once the queues have been as deep as they will be. */
static unsigned int locks_in_an_exchange(struct rig *rig)
{
	struct work work = { .pair = measured_pair(rig, 1000) };

	exchange(&work);
	cost.locks = 0;
	exchange(&work);
	check_eq(work.faults, 0);
	return cost.locks;
}

static void no_lock_in_a_thread_domain(struct rig *rig)
{
	check(locks_in_an_exchange(rig) > 0);
	enter_parent_domain(rig, td_create(rig));
	check_eq(locks_in_an_exchange(rig), 0);
	use_extended_verbs(rig);
	check_eq(locks_in_an_exchange(rig), 0);
}

static const struct test_case cases[] = {
	CASE_FOR(no_system_call_or_allocation, RC_SEND | UD_SEND),
	CASE_FOR(nor_in_the_extended_verbs, RC_SEND | UD_SEND),
	CASE_FOR(no_lock_in_a_thread_domain, RC_SEND),
	{},
};

const struct test_program program = {
	.purpose = "The ionic provider: what posting and polling do without.",
	.cases = cases,
};

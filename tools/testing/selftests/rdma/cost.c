// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "message.h"
#include "runner.h"

#define LENGTH 8
#define SAMPLES 21
#define TIMED_LIST 16
#define LONGEST_LIST 32
/* One list of each length. */
#define ALL_LISTS (LONGEST_LIST * (LONGEST_LIST + 1) / 2)
#define WINDOWS 4
#define QP_CYCLES 100
#define HUGE_REGION (1UL << 30)
#define FEW_OBJECTS 1000
#define MANY_OBJECTS 10000

static const char *observer;

/* Prints the time that @call takes, less that of reading the clock, if it returns @expected. */
#define timed(name, count, call, expected)                                      \
	({                                                                      \
		uint64_t before_ = now_ns(), start_ = now_ns();                 \
		int result_ = (call);                                           \
		int64_t time_ = now_ns() - start_ - (start_ - before_);         \
		if (result_ == (int)(expected))                                 \
			note("figure user.%s.%u %" PRId64, name, count, time_); \
		result_;                                                        \
	})

static void observe(const char *step)
{
	char *const argv[] = { (char *)observer, (char *)step, NULL };
	pid_t child;
	int status;

	if (!observer)
		skip("no observer was given");
	check_ok(posix_spawn(&child, observer, NULL, NULL, argv, environ));
	check_eq(waitpid(child, &status, 0), child);
	check_eq(status, 0);
}

static int spin(unsigned long turns)
{
#ifdef __x86_64__
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
	return 0;
#else
	skip("the loop is written for x86-64");
#endif
}

/* Tells whether the clock counts instructions: each turn is two. */
static void time_known_loop(struct rig *rig)
{
	for (int i = 0; i < SAMPLES; i++)
		timed("loop", 1000, spin(500), 0);
}

/* A poll that came too early gives no figure. */
static void time_poll(const char *name, struct ibv_cq *cq, unsigned int count)
{
	struct ibv_wc wc[TIMED_LIST];
	int polled = timed(name, count, ibv_poll_cq(cq, count, wc), count);

	check(polled >= 0);
	for (int i = 0; i < (int)count; i++)
		check_eq(i < polled ? wc[i].status : cq_wait(cq).status, IBV_WC_SUCCESS);
}

static void time_lists_of(struct rig *rig, unsigned int count)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .depth = 4 * TIMED_LIST });
	struct message *msgs = messages_create(pair, count, LENGTH);
	struct ibv_qp *from = pair.from->qp, *to = pair.to->qp;
	struct ibv_recv_wr recvs[TIMED_LIST], *bad_recv;

	for (unsigned int i = 0; i < count; i++) {
		recvs[i] = message_recv_wr(&msgs[i]);
		recvs[i].next = i + 1 < count ? &recvs[i + 1] : NULL;
	}
	for (int sample = 0; sample < SAMPLES; sample++) {
		struct ibv_send_wr *sends = messages_link(msgs, count), *bad_send;

		check_ok(timed("post_recv", count, ibv_post_recv(to, recvs, &bad_recv), 0));
		check_ok(timed("post_send", count, ibv_post_send(from, sends, &bad_send), 0));
		sleep_ms(QUIET_MS);
		time_poll("poll_send", from->send_cq, count);
		time_poll("poll_recv", to->recv_cq, count);
		for (unsigned int i = 0; i < count; i++)
			message_replay(&msgs[i]);
		messages_verify(msgs, count);
	}
}

static void time_data_path(struct rig *rig)
{
	time_lists_of(rig, 1);
	time_lists_of(rig, TIMED_LIST);
}

static void count_accesses(struct rig *rig)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .depth = ALL_LISTS });
	struct message *msgs = messages_create(pair, ALL_LISTS, LENGTH);

	for (int window = 0; window < WINDOWS; window++) {
		observe(NULL);
		for (unsigned int first = 0, count = 1; count <= LONGEST_LIST; first += count++)
			messages_post_recv(msgs + first, count);
		observe("user.post_recv");
		for (unsigned int first = 0, count = 1; count <= LONGEST_LIST; first += count++)
			messages_send(msgs + first, count);
		observe("user.post_send");
		messages_finish(msgs, ALL_LISTS);
		observe("user.poll");
	}
}

static struct ibv_qp *qp_like(const struct endpoint *ep)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = ep->qp->send_cq,
		.recv_cq = ep->qp->recv_cq,
		.cap = ep->cap,
	};

	return check_ptr(try_qp_create(ep->rig->pd, &init));
}

static int qp_cycle(const struct endpoint *model)
{
	struct endpoint ep = *model;

	ep.qp = qp_like(model);
	endpoint_set_peer(&ep, endpoint_address(model));
	endpoint_start(&ep);
	release(ep.qp);
	return 0;
}

static void time_qp_cycle(struct rig *rig)
{
	struct endpoint *model = endpoint_create(rig, NULL);

	for (int i = 0; i < QP_CYCLES; i++)
		timed("qp_cycle", 1, qp_cycle(model), 0);
}

static void count_qp_cycle(struct rig *rig)
{
	struct endpoint *model = endpoint_create(rig, NULL);

	observe(NULL);
	for (int window = 0; window < WINDOWS; window++) {
		qp_cycle(model);
		observe("user.qp_cycle");
	}
}

static int region_cycle(struct rig *rig, void *memory, size_t size)
{
	release(mr_create(rig->pd, memory, size, rig_full_access(rig)));
	return 0;
}

static void time_huge_region(struct rig *rig)
{
	void *memory = mmap(NULL, HUGE_REGION, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		skip("1 GiB of huge pages is not reserved");
	for (int i = 0; i < SAMPLES; i++)
		timed("huge_region", 1, region_cycle(rig, memory, HUGE_REGION), 0);
}

static void time_small_region(struct rig *rig)
{
	void *memory = map_pages(page_size());

	for (int i = 0; i < QP_CYCLES; i++)
		timed("small_region", 1, region_cycle(rig, memory, page_size()), 0);
}

static int objects_cycle(const struct endpoint *model, unsigned int count)
{
	void **objects = zalloc(2 * count, sizeof(*objects)), **next = objects;

	while (count--) {
		*next++ = qp_like(model);
		*next++ = mr_create(model->rig->pd, model->buffer->mem, page_size(),
				    IBV_ACCESS_LOCAL_WRITE);
	}
	while (next > objects)
		release(*--next);
	return 0;
}

static void time_objects(struct rig *rig)
{
	struct endpoint *model = endpoint_create(rig, NULL);

	/* The first use of everything is no part of the cost of a few. */
	objects_cycle(model, FEW_OBJECTS / 10);
	timed("objects", FEW_OBJECTS, objects_cycle(model, FEW_OBJECTS), 0);
	timed("objects", MANY_OBJECTS, objects_cycle(model, MANY_OBJECTS), 0);
	timed("objects", FEW_OBJECTS, objects_cycle(model, FEW_OBJECTS), 0);
}

static const struct test_case cases[] = {
	CASE(time_known_loop),
	CASE_FOR(time_data_path, RC_SEND),
	CASE_FOR(count_accesses, RC_SEND | RC_WRITE),
	CASE(time_qp_cycle),
	CASE(count_qp_cycle),
	CASE(time_huge_region),
	CASE(time_small_region),
	CASE(time_objects),
	{},
};

static const struct test_option options[] = {
	{ "observer", "PROGRAM", "for the count cases, which run it with the name of each step",
	  &observer },
	{},
};

const struct test_program program = {
	.purpose = "What the verbs cost. The cases print figures, in ns, and do not judge them.",
	.cases = cases,
	.options = options,
};

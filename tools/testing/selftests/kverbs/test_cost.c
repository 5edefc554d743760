// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What posting and polling cost. The cases check the traffic, and leave the figures to others. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/umh.h>

#include "kverbs.h"

#define LENGTH		8
#define SAMPLES		21
#define TIMED_LIST	16
#define LONGEST_LIST	32
/* One list of each length. */
#define ALL_LISTS	(LONGEST_LIST * (LONGEST_LIST + 1) / 2)
#define WINDOWS		4

static char *observer = "";
module_param(observer, charp, 0);
MODULE_PARM_DESC(observer, "A program that count_accesses runs, with the name of each step");

/* Prints the time that @call takes, less that of reading the clock, if it returns @expected. */
#define timed(name, count, call, expected) ({						\
	u64 __before = ktime_get_ns(), __start = ktime_get_ns();			\
	int __result = (call);								\
	s64 __time = ktime_get_ns() - __start - (__start - __before);			\
											\
	if (__result == (expected))							\
		kt_log("# figure kernel.%s.%u %lld", name, count, __time);		\
	__result;									\
})

/* Nothing but the case polls these CQs, and they raise no interrupts. */
static struct kv_batch *quiet_batch(struct kv_test *t, u32 count)
{
	const struct kv_config config = {
		.depth = 2 * count,
		.send_cq = kv_raw_cq_create(t, 4 * count),
		.recv_cq = kv_raw_cq_create(t, 4 * count),
	};

	return kv_batch_create(kv_pair_open(t, &config), count, LENGTH);
}

/* A poll that came too early gives no figure. */
static void time_poll(struct kv_batch *batch, const char *name, struct kv_cq *cq, struct ib_wc *wc)
{
	int polled = timed(name, batch->count, ib_poll_cq(cq->cq, batch->count, wc), batch->count);

	kt_check(polled >= 0);
	for (u32 i = 0; i < batch->count; i++) {
		if (i >= polled)
			kv_cq_wait(cq, &wc[i]);
		kt_check_eq(wc[i].status, IB_WC_SUCCESS);
	}
}

static void time_lists_of(struct kv_test *t, u32 count)
{
	struct ib_wc *wc = kt_alloc(count * sizeof(*wc));
	struct kv_batch *batch = quiet_batch(t, count);
	struct kv_endpoint *from = &batch->pair->from, *to = &batch->pair->to;
	struct kv_request *req = batch->req;

	/* This also links the requests. */
	kv_batch_run(batch);
	for (int i = 0; i < SAMPLES; i++) {
		kv_batch_fill(batch);
		kt_check_ok(timed("post_recv", count,
				  ib_post_recv(to->qp, &req->recv, NULL), 0));
		kt_check_ok(timed("post_send", count,
				  ib_post_send(from->qp, &req->wr, NULL), 0));
		msleep(KV_QUIET_MS);
		time_poll(batch, "poll_send", from->send_cq, wc);
		time_poll(batch, "poll_recv", to->recv_cq, wc);
		kv_batch_verify(batch, count);
	}
}

static void time_data_path(struct kv_test *t)
{
	time_lists_of(t, 1);
	time_lists_of(t, TIMED_LIST);
}

static void observe(char *step)
{
	char *argv[3] = { observer, step }, *envp[1] = {};

	kt_check_ok(call_usermodehelper(observer, argv, envp, UMH_WAIT_PROC));
}

static void count_accesses(struct kv_test *t)
{
	struct kv_batch *batch;

	kt_require(*observer, "no observer was given");
	batch = quiet_batch(t, ALL_LISTS);

	for (int window = 0; window < WINDOWS; window++) {
		kv_batch_fill(batch);
		observe(NULL);
		for (u32 first = 0, count = 1; count <= LONGEST_LIST; first += count++)
			kv_batch_recv(batch, first, count);
		observe("kernel.post_recv");
		for (u32 first = 0, count = 1; count <= LONGEST_LIST; first += count++)
			kv_batch_send(batch, first, count);
		observe("kernel.post_send");
		kv_batch_finish(batch);
		observe("kernel.poll");
	}
}

const struct kv_case kv_cost_cases[] = {
	{ "time_data_path", time_data_path, KV_RC_SEND, .by_name = true },
	{ "count_accesses", count_accesses, KV_RC_SEND, .by_name = true },
	{}
};

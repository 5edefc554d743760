// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <pthread.h>
#include <signal.h>
#include <sys/time.h>

#include "cdma/libcdma/native.h"
#include "dma.h"
#include "fault.h"
#include "runner.h"
#include "trap.h"
#include "unbind.h"

#define SLOT 32
#define DRAIN_MS 8000
#define THREADS 4
#define TICKETS_EACH 200

static const struct test_argument modes[] = { { "polled", false }, { "events", true }, {} };

/* Posts until the queue is full, polls nothing meanwhile, and returns how many it took. */
static uint32_t fill(struct loop *loop)
{
	uint32_t count = 0;

	for (;; count++) {
		struct dma_seg *to = part(loop->remote.seg, count, 1);

		loop->queue->cfg.user_ctx = count;
		if (dma_write(loop->queue, to, part(loop->local.seg, count, 1)))
			break;
	}
	check_eq(errno, ENOMEM);
	memcpy(loop->remote.region->expected, loop->local.region->mem, count);
	region_await(loop->remote.region);
	return count;
}

static void drain(struct loop *loop, uint32_t count)
{
	struct dma_cr record;

	for (uint32_t i = 0; i < count; i++) {
		record = queue_next(loop->queue);
		check_eq(record.status, DMA_CR_SUCCESS);
		check_eq(record.user_ctx, i);
	}
	check_eq(dma_poll_queue(loop->queue, 1, &record), 0);
	region_scramble(loop->local.region, 0, count);
}

/* The ring takes more requests than the depth, and each of them has room for its completion. */
static void full_queue_loses_nothing(struct rig *rig)
{
	struct loop loop = loop_open(rig, 64, rig->argument);

	for (int lap = 0; lap < 3; lap++) {
		check_eq(fill(&loop), 256);
		drain(&loop, 256);
	}
}

static void deepest_queue(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	uint32_t depth = loop.context->dma_dev->attr.dev_cap.max_jfs_depth, count;

	if (depth > LOOP_SIZE / 8)
		skip("a queue of %u requests would take too much memory", depth);
	loop.queue = queue_open(loop.context, rig_eid(rig), depth, false);
	count = fill(&loop);
	check(count >= depth);
	drain(&loop, count);
}

/* A consumer index left over from an earlier queue would have the device overwrite or stall. */
static void new_queue_starts_afresh(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);

	for (int life = 0; life < 4; life++) {
		check_eq(*to_queue(loop.queue)->jfc.doorbell, 0);
		drain(&loop, fill(&loop));
		for (int i = 0; i < 1 + 20 * life; i++)
			loop_exercise(&loop);
		release(loop.queue);
		loop.queue = queue_open(loop.context, rig_eid(rig), 1, false);
	}
}

/* Three blocks a pair, so the atomic lies across the end of the ring on every third lap. */
static void past_16_bits(struct rig *rig)
{
	const uint64_t pairs = 65536 / 3 + 100, batch = 21;
	struct loop loop = loop_open(rig, 1, false);
	uint64_t *local = (uint64_t *)loop.local.region->mem;
	uint64_t *remote = (uint64_t *)loop.remote.region->mem, total = 0;
	struct dma_seg *counter = part(loop.remote.seg, 0, 8), *old = part(loop.local.seg, 0, 8);
	struct dma_seg copy = *counter;

	remote[0] = 0;
	for (uint64_t done = 0; done < pairs; done += batch) {
		for (uint64_t i = 0; i < batch; i++) {
			copy.sva = counter->sva + 8 * (i + 1);
			check(!dma_faa(loop.queue, counter, old, done + i));
			check(!dma_write(loop.queue, &copy, old));
		}
		for (uint64_t i = 0; i < batch; i++) {
			queue_expect(loop.queue, DMA_CR_SUCCESS);
			queue_expect(loop.queue, DMA_CR_SUCCESS);
			check_eq(le64toh(remote[i + 1]), total);
			total += done + i;
		}
		check_eq(local[0], remote[batch]);
	}
}

static void expect_failed_wait(struct dma_queue *queue, int timeout_ms, int cause)
{
	struct dma_cr record;

	check_eq(dma_wait_queue(queue, 1, timeout_ms, &record), -EFAULT);
	check_eq(errno, cause);
}

static void expect_timeout(struct dma_queue *queue, int timeout_ms)
{
	uint64_t start = now_ms();

	expect_failed_wait(queue, timeout_ms, timeout_ms ? ETIMEDOUT : EAGAIN);
	check(now_ms() - start >= (uint64_t)timeout_ms);
}

static void *post_later(void *loop)
{
	await_asleep(getpid());
	loop_post(loop, 0, 100);
	return NULL;
}

static void expect_wakeup(struct loop *loop, int timeout_ms)
{
	uint64_t start = now_ms();
	struct dma_cr records[2];
	pthread_t poster;

	check_ok(pthread_create(&poster, NULL, post_later, loop));
	check_eq(dma_wait_queue(loop->queue, ARRAY_SIZE(records), timeout_ms, records), 1);
	check(now_ms() - start < WAIT_TIMEOUT_MS);
	check_ok(pthread_join(poster, NULL));
	loop_verify(loop);
}

static void waiting(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, true);
	struct dma_cr record;

	expect_timeout(loop.queue, 0);
	expect_timeout(loop.queue, 30);
	expect_wakeup(&loop, WAIT_TIMEOUT_MS);
	expect_wakeup(&loop, -1);
	check_eq(dma_wait_queue(queue_open(loop.context, rig_eid(rig), 1, false), 1, 0, &record),
		 -EINVAL);
}

/* A wait that times out leaves the JFC armed, unless its time was up before it got that far. */
static void leave_stale_event(struct loop *loop)
{
	struct waiter waiter = {};
	struct dma_cr record;

	do {
		check(keep_waiting(&waiter));
		expect_timeout(loop->queue, 10);
		loop_post(loop, 0, 100);
		while (!dma_poll_queue(loop->queue, 1, &record))
			check(keep_waiting(&waiter));
	} while (!wait_readable(to_queue(loop->queue)->jfce, 4 * QUIET_MS));
}

/* An event whose completion has been polled already neither ends a wait nor disturbs the next. */
static void stale_events(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, true);

	for (int round = 0; round < 6; round++) {
		leave_stale_event(&loop);
		if (round % 2)
			expect_timeout(loop.queue, 30);
		expect_wakeup(&loop, WAIT_TIMEOUT_MS);
	}
}

static void polled_queue_raises_no_events(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);

	drain(&loop, fill(&loop));
	check(!wait_readable(to_queue(loop.queue)->jfce, QUIET_MS));
}

static void on_alarm(int number)
{
}

static void signal_ends_a_wait(struct rig *rig)
{
	struct itimerval often = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };
	struct loop loop = loop_open(rig, 1, true);

	check_ok(sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL));
	check_ok(setitimer(ITIMER_REAL, &often, NULL));
	expect_failed_wait(loop.queue, -1, EINTR);
	check_ok(setitimer(ITIMER_REAL, &(struct itimerval){}, NULL));
	loop_exercise(&loop);
}

static atomic_uint next_slot;

static void *draw_tickets(void *argument)
{
	struct loop *loop = argument;

	for (int i = 0; i < TICKETS_EACH; i++) {
		struct dma_seg *ticket = part(loop->local.seg, 8 * next_slot++, 8);

		check(!dma_faa(loop->queue, loop->remote.seg, ticket, 1));
		queue_expect(loop->queue, DMA_CR_SUCCESS);
	}
	return NULL;
}

/* Each thread takes whichever completion comes, and none may be left asleep beside one. */
static void threads_share_a_queue(struct rig *rig)
{
	struct loop loop = loop_open(rig, THREADS, rig->argument);
	const uint64_t *tickets = (uint64_t *)loop.local.region->mem;
	bool drawn[THREADS * TICKETS_EACH] = {};
	pthread_t threads[THREADS];

	memset(loop.remote.region->mem, 0, 8);
	for (int i = 0; i < THREADS; i++)
		check_ok(pthread_create(&threads[i], NULL, draw_tickets, &loop));
	for (int i = 0; i < THREADS; i++)
		check_ok(pthread_join(threads[i], NULL));
	for (size_t i = 0; i < ARRAY_SIZE(drawn); i++) {
		uint64_t ticket = le64toh(tickets[i]);

		check(ticket < ARRAY_SIZE(drawn) && !drawn[ticket]);
		drawn[ticket] = true;
	}
}

static bool copy_and_back(void *argument)
{
	struct loop *loop = argument;
	struct dma_cr record;
	int count;

	for (int i = 0; i < 200; i++) {
		if ((i % 2 ? dma_read : dma_write)(loop->queue, loop->remote.seg, loop->local.seg))
			return false;
		while (!(count = dma_poll_queue(loop->queue, 1, &record)))
			continue;
		if (count != 1 || record.status)
			return false;
	}
	return true;
}

static void no_system_call(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);

	check_no_system_call(copy_and_back, &loop);
	memcpy(loop.remote.region->expected, loop.local.region->expected, LOOP_SIZE);
	loop_verify(&loop);
}

/* They are all polled at once, with good ones between. The last two pairs are in no table. */
static void every_status(struct rig *rig)
{
	static const struct {
		uint16_t pair;
		int status;
	} table[] = {
		{ 0x100, 1 },  { 0x201, 2 }, { 0x202, 4 },  { 0x203, 5 },  { 0x204, 15 },
		{ 0x301, 6 },  { 0x302, 8 }, { 0x304, 16 }, { 0x400, 10 }, { 0x500, 9 },
		{ 0x600, 11 }, { 0x303, 3 }, { 0xffff, 3 },
	};
	struct loop loop = loop_open(rig, 2 * ARRAY_SIZE(table), false);
	struct dma_cr records[2 * ARRAY_SIZE(table)];
	struct waiter waiter = {};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		fault_status(rig, table[i].pair);
		check(!dma_write(loop.queue, loop.remote.seg, loop.local.seg));
		loop_post(&loop, i * SLOT, SLOT);
		region_await(loop.remote.region);
	}
	while (count < ARRAY_SIZE(records)) {
		int polled =
			dma_poll_queue(loop.queue, ARRAY_SIZE(records) - count, records + count);

		check(polled >= 0 && keep_waiting(&waiter));
		count += polled;
	}
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		check_eq(records[2 * i].status, table[i].status);
		check_eq(records[2 * i + 1].status, DMA_CR_SUCCESS);
	}
}

/* The description of the peer's segment limits nothing. What the peer has registered does. */
static void local_segment_may_be_the_longer(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct dma_seg *local = part(loop.local.seg, 0, 100);

	check(!dma_write(loop.queue, part(loop.remote.seg, 0, 1), local));
	check_eq(queue_next(loop.queue).completion_len, 100);
	memcpy(loop.remote.region->expected, loop.local.region->expected, 100);

	check(!dma_write(loop.queue, part(loop.remote.seg, LOOP_SIZE - 1, 1), local));
	queue_expect(loop.queue, DMA_CR_REM_ACCESS_ABORT_ERR);
	local->len = loop.context->dma_dev->attr.dev_cap.max_msg_size + 1;
	check(!dma_write(loop.queue, loop.remote.seg, local));
	queue_expect(loop.queue, DMA_CR_LOC_LEN_ERR);
	loop_verify(&loop);
}

static void freeing_lets_requests_finish(struct rig *rig)
{
	struct loop loop = loop_open(rig, 16, false);
	uint64_t start;

	for (int i = 0; i < 16; i++)
		loop_post(&loop, i * 4096, 4096);
	release(loop.queue);
	loop_verify(&loop);

	loop.queue = queue_open(loop.context, rig_eid(rig), 16, false);
	fault_stall(rig);
	check(!dma_read(loop.queue, loop.remote.seg, part(loop.local.seg, 1, 100)));
	start = now_ms();
	release(loop.queue);
	check(now_ms() - start >= DRAIN_MS);
	loop_verify(&loop);
}

static struct dma_aeqe next_event(struct dma_context *context)
{
	struct dma_aeqe event = { .duration = 10000 };

	check_eq(dma_wait_ae(context, &event), 1);
	check(event.ctx == context);
	return event;
}

/* A stray store puts the producer index more than a ring ahead. */
static void broken_queue(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, true);
	struct dma_aeqe event = { .duration = 10 };
	struct cdma_jfs *jfs = &to_queue(loop.queue)->jfs;

	check_eq(dma_wait_ae(loop.context, &event), 0);
	event.duration = 10001;
	check_eq(dma_wait_ae(loop.context, &event), -EINVAL);

	fault_stall(rig);
	check(!dma_write(loop.queue, loop.remote.seg, loop.local.seg));
	*(volatile __le32 *)(jfs->page + CDMA_JFS_DOORBELL) = htole32(jfs->blocks + 1);
	event = next_event(loop.context);
	check_eq(event.event_type, DMA_AEQE_TYPE_JFS);
	check_eq(event.queue_id, loop.queue->queue_id);

	queue_expect(loop.queue, DMA_CR_WR_FLUSH_ERR);
	expect_failed_wait(loop.queue, WAIT_TIMEOUT_MS, EIO);
	check(dma_write(loop.queue, loop.remote.seg, loop.local.seg) && errno == EIO);
	loop_verify(&loop);
	loop.queue = queue_open(loop.context, rig_eid(rig), 1, true);
	loop_exercise(&loop);
}

static void device_dies(struct rig *rig)
{
	uint64_t deadline = now_ms() + REACTIVATION_MS;
	struct dev_eid eid = { .dw0 = rig_eid(rig) };
	struct dma_device *device;
	struct loop loop;

	if (!disruption_allowed)
		skip("takes the device from its users; needs --disruptive");
	loop = loop_open(rig, 1, true);
	fault_fatal(rig);
	expect_failed_wait(loop.queue, WAIT_TIMEOUT_MS, ENODEV);
	check_eq(next_event(loop.context).event_type, DMA_AEQE_TYPE_INVALID);
	check(!dma_write(loop.queue, loop.remote.seg, loop.local.seg));

	while (!(device = dma_get_device_by_eid(&eid))) {
		check(now_ms() < deadline);
		sleep_ms(100);
	}
	dma_free_device_list(device, 1);
	loop_verify(&loop);
	loop = loop_open(rig, 1, true);
	loop_exercise(&loop);
}

static const struct test_case cases[] = {
	CASE_WITH(full_queue_loses_nothing, modes, 0),
	CASE(deepest_queue),
	CASE(new_queue_starts_afresh),
	CASE(past_16_bits),
	CASE(waiting),
	CASE(stale_events),
	CASE(polled_queue_raises_no_events),
	CASE(signal_ends_a_wait),
	CASE_WITH(threads_share_a_queue, modes, 0),
	CASE(no_system_call),
	CASE(every_status),
	CASE(local_segment_may_be_the_longer),
	CASE(freeing_lets_requests_finish),
	CASE(broken_queue),
	CASE(device_dies),
	{},
};

const struct test_program program = {
	.purpose = "libcdma's queues: filling them, waiting on them, and their failures.",
	.cases = cases,
	.prepare = unbind_prepare,
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "abi_raw.h"
#include "unbind.h"

#define LENGTH (256 << 10)
#define CHURNERS 3

static const char *kill_command;
static const char *hang_command;

/* A queue with more requests than its JFC has room for, and one whose peer never answers. */
static struct raw_pair busy_pair(struct raw *raw, struct raw_segment *target)
{
	struct raw_pair pair = { queue_to_nobody(raw), segment_open(raw, LENGTH), target };

	queue_put(pair.queue, raw_request(pair, CDMA_OP_WRITE, LENGTH));
	queue_ring(pair.queue);
	pair.queue = queue_finish(queue_begin(raw, 256, 64));
	while (pair.queue->pi < pair.queue->block_count)
		queue_put(pair.queue, raw_request(pair, CDMA_OP_WRITE, LENGTH));
	queue_ring(pair.queue);
	queue_await(pair.queue, 0);
	return pair;
}

static void expect_left_alone(uint8_t *bytes)
{
	memset(bytes, 0, LENGTH);
	sleep_ms(QUIET_MS);
	check(!memcmp(bytes, zalloc(1, LENGTH), LENGTH));
}

static void killed_with_requests_in_flight(struct rig *rig)
{
	struct raw_pair pair = pair_of(queue_open(raw_open(rig)), raw_open(rig), LENGTH);

	for (int round = 0; round < 4; round++) {
		struct waiter waiter = {};
		int status;
		pid_t pid;

		memset(pair.remote->bytes, 0, LENGTH);
		pid = rig_close_and_fork(rig);
		if (!pid) {
			struct raw_pair busy = busy_pair(raw_open(rig), pair.remote);

			for (;;) {
				queue_take(busy.queue);
				queue_put(busy.queue, raw_request(busy, CDMA_OP_WRITE, LENGTH));
				queue_ring(busy.queue);
			}
		}
		while (!*(volatile uint64_t *)pair.remote->bytes)
			check(keep_waiting(&waiter));
		sleep_ms(random_between(0, QUIET_MS));
		check_ok(kill(pid, SIGKILL));
		check_eq(waitpid(pid, &status, 0), pid);
		check(WIFSIGNALED(status));
		expect_left_alone(pair.remote->bytes);
	}
	raw_pair_exercise(pair);
}

/* A process that waits on a JFCE for ever, and succeeds if that ends with ENODEV. */
static pid_t start_sleeper(struct rig *rig, struct raw *raw)
{
	struct cdma_abi_wait wait = { .in = { 1, -1 } };
	int jfce = queue_open(raw)->jfce.out.fd;
	pid_t pid = rig_close_and_fork(rig);

	if (!pid)
		_exit(raw_ioctl(jfce, CDMA_ABI_WAIT_JFC, &wait) != ENODEV);
	await_asleep(pid);
	return pid;
}

static void expect_gone(struct raw_pair pair, pid_t sleeper)
{
	struct raw *raw = pair.queue->raw;
	struct pollfd watch = { .fd = raw->context.out.async_fd, .events = POLLIN };
	struct cdma_abi_query_device query;

	raw_expect_event(pair.remote->raw, CDMA_ABI_EVENT_DEVICE_GONE, 0);
	raw_expect_event(raw, CDMA_ABI_EVENT_DEVICE_GONE, 0);
	raw_expect_event(raw, CDMA_ABI_EVENT_DEVICE_GONE, 0);
	check_eq(poll(&watch, 1, 0), 1);
	check_eq(watch.revents, POLLIN);
	await_child(sleeper);

	check_eq(pinned_kib(), 0);
	check_err(CALL(raw->fd, QUERY_DEVICE, query), ENODEV);
	check_err(queue_drop(pair.queue, jfs, DELETE_JFS), ENODEV);
	check_err(segment_register(pair.local), ENODEV);
	check(mmap(NULL, page_size(), PROT_WRITE, MAP_SHARED, raw->fd, 0) == MAP_FAILED);
	check_eq(errno, ENODEV);
	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_UNGRANT, &pair.local->grant));
	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_FREE_TID, &raw->tid));
}

/* The device's new life hands out the same pages, which the old mappings must not reach. */
static void expect_fresh_start(struct rig *rig, const char *path, struct raw_pair old)
{
	struct waiter waiter = {};
	int fd;

	while ((fd = open(path, O_RDWR)) < 0)
		check(keep_waiting(&waiter));
	check_ok(close(fd));

	raw_pair_exercise(raw_pair_open(rig));
	check(!reaches_device(old.queue->page) && !reaches_device(old.queue->raw->arm_page));
	*old.queue->doorbell = htole32(old.queue->cqe_count);
	queue_ring(old.queue);
	expect_left_alone(old.remote->bytes);
	check_err(segment_register(old.local), ENODEV);
}

static void unbind_with_native_context_open(struct rig *rig)
{
	const char *path = raw_path(rig);
	struct binding *binding = find_binding(rig);
	struct raw_pair pair = busy_pair(raw_open(rig), segment_open(raw_open(rig), LENGTH));
	pid_t sleeper = start_sleeper(rig, pair.queue->raw);

	check(reaches_device(pair.queue->page) && reaches_device(pair.queue->raw->arm_page));
	unbind_promptly(binding);
	check_err(access(path, F_OK), ENOENT);
	expect_gone(pair, sleeper);
	bind_again(binding);
	expect_fresh_start(rig, path, pair);
}

/* Left alone, this deletion would wait for 64 s. */
static void unbind_while_a_queue_drains(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct raw_queue *queue = queue_to_nobody(raw_open(rig));
	pid_t deleter;

	queue_put(queue, raw_request(pair_of(queue, queue->raw, LENGTH), CDMA_OP_WRITE, LENGTH));
	queue_ring(queue);
	deleter = rig_close_and_fork(rig);
	if (!deleter)
		_exit(queue_drop(queue, jfs, DELETE_JFS));
	sleep_ms(10 * QUIET_MS);
	check_eq(waitpid(deleter, NULL, WNOHANG), 0);

	unbind_promptly(binding);
	await_child(deleter);
	bind_again(binding);
}

/* One short life of a context. Returns the first error. */
static int use_briefly(const char *path, void *bytes)
{
	struct cdma_abi_register_segment segment = { .in = { (uintptr_t)bytes, LENGTH } };
	struct cdma_abi_create_context context = {};
	int fd = open(path, O_RDWR), err;
	uint8_t *page;

	if (fd < 0)
		return errno;
	err = CALL(fd, CREATE_CONTEXT, context);
	if (!err)
		err = close(context.out.async_fd);
	if (!err) {
		page = mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
		err = page == MAP_FAILED ? errno : CALL(fd, REGISTER_SEGMENT, segment);
		if (page != MAP_FAILED) {
			reaches_device(page);
			check_ok(munmap(page, page_size()));
		}
	}
	check_ok(close(fd));
	return err;
}

struct churn {
	atomic_uint lives;
	atomic_bool stop;
};

static _Noreturn void churn_contexts(const char *path, struct churn *churn)
{
	void *bytes = map_pages(LENGTH);

	while (!churn->stop) {
		int err = use_briefly(path, bytes);

		/* The first three are open()'s, as the node goes and comes. */
		if (err && err != ENOENT && err != ENXIO && err != EBUSY && err != ENODEV)
			fail("a context failed: %s", strerror(err));
		churn->lives += !err;
	}
	check_eq(pinned_kib(), 0);
	exit(VERDICT_PASS);
}

static void unbind_while_contexts_come_and_go(struct rig *rig)
{
	const char *path = raw_path(rig);
	struct binding *binding = find_binding(rig);
	struct churn *churn = mmap(NULL, sizeof(*churn), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	check(churn != MAP_FAILED);
	for (int i = 0; i < CHURNERS; i++)
		if (!rig_close_and_fork(rig))
			churn_contexts(path, churn);
	for (int round = 0; round < 5; round++) {
		unsigned int lives = churn->lives + random_between(2 * CHURNERS, 20);
		struct waiter waiter = {};

		while (churn->lives < lives)
			check(keep_waiting(&waiter));
		unbind_promptly(binding);
		bind_again(binding);
	}
	churn->stop = true;
	for (int i = 0; i < CHURNERS; i++) {
		check(wait(&status) > 0);
		check_eq(status, 0);
	}
	raw_pair_exercise(raw_pair_open(rig));
}

static void unbind_with_verbs_context_open(struct rig *rig)
{
	unbind_while_open(rig, DRIVER_NAME);
}

static void death_with_context_open(struct rig *rig)
{
	const char *path = raw_path(rig);
	struct raw_pair pair;
	pid_t sleeper;

	if (!kill_command)
		skip("needs --kill-with");
	pair = busy_pair(raw_open(rig), segment_open(raw_open(rig), LENGTH));
	sleeper = start_sleeper(rig, pair.queue->raw);
	rig = rig_open_another(rig);
	check_eq(system(kill_command), 0);
	rig_expect_event(rig, IBV_EVENT_DEVICE_FATAL, NULL);
	expect_gone(pair, sleeper);
	expect_fresh_start(rig, path, pair);
}

/* The device goes on writing, so the pins may go only once it has been cut off. */
static void segment_that_is_not_given_back(struct rig *rig)
{
	const char *path = raw_path(rig);
	struct raw_pair pair;
	pid_t sleeper;

	if (!hang_command)
		skip("needs --hang-with");
	pair = busy_pair(raw_open(rig), segment_open(raw_open(rig), LENGTH));
	sleeper = start_sleeper(rig, pair.queue->raw);
	check_eq(system(hang_command), 0);
	check_ok(segment_unregister(pair.remote));
	*pair.queue->doorbell = htole32(pair.queue->cqe_count);
	expect_left_alone(pair.remote->bytes);
	expect_gone(pair, sleeper);
	expect_fresh_start(rig, path, pair);
}

static const struct test_case cases[] = {
	CASE(killed_with_requests_in_flight), CASE(unbind_with_native_context_open),
	CASE(unbind_while_a_queue_drains),    CASE(unbind_while_contexts_come_and_go),
	CASE(unbind_with_verbs_context_open), CASE(death_with_context_open),
	CASE(segment_that_is_not_given_back), {},
};

static const struct test_option options[] = {
	{ "kill-with", "COMMAND", "how to make the device report a fatal error", &kill_command },
	{ "hang-with", "COMMAND", "how to make it stop answering commands", &hang_command },
	{},
};

const struct test_program program = {
	.purpose = "A process or the device can go at any moment, and the other lives on.",
	.cases = cases,
	.options = options,
	.prepare = unbind_prepare,
};

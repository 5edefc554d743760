// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What can befall a device under traffic, in the lab. */
#include <fcntl.h>
#include <limits.h>
#include <linux/pci_regs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lab.h"
#include "message.h"
#include "runner.h"
#include "unbind.h"
#include "uverbs.h"

#define DEVICES "/sys/bus/pci/devices"
#define IN_FLIGHT 4
#define RECOVERY_MS 15000

/* Longer than any driver waits for a command. */
#define COMMAND_TIMEOUT_MS 90000

/* As drivers/pci/pcie/aer_inject.c reads it. */
struct aer_injection {
	uint8_t bus;
	uint8_t device;
	uint8_t function;
	uint32_t uncorrectable;
	uint32_t correctable;
	uint32_t header_log[4];
	uint32_t domain;
};

/* A process that keeps requests in flight until it hears that its device has gone. */
struct worker {
	pid_t pid;
	int pipe;
};

static const char *rounds_text = "2", *slack_text = "1", *seconds_text = "0";
static unsigned int rounds, slack, seconds;

static void prepare(void)
{
	rounds = parse_number("rounds", rounds_text, 1, 1000000);
	slack = parse_number("slack", slack_text, 1, 100);
	seconds = parse_number("seconds", seconds_text, 0, 1000000);
	unbind_prepare();
}

static _Noreturn void work(const struct rig *old, int pipe)
{
	struct rig *rig = rig_reopen(old);
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, IN_FLIGHT, 9000);
	unsigned int idle = IN_FLIGHT;

	transfer(msgs, IN_FLIGHT);
	check_eq(write(pipe, "", 1), 1);

	do {
		struct ibv_wc wcs[IN_FLIGHT];
		int polled;

		if (idle)
			idle -= messages_try_send(msgs, idle);
		polled = ibv_poll_cq(pair.from->qp->send_cq, IN_FLIGHT, wcs);
		for (int i = 0; i < polled; i++)
			idle += wcs[i].status == IBV_WC_SUCCESS;
	} while (!rig_wait_event(rig, IBV_EVENT_DEVICE_FATAL, NULL, 2));

	release_all();
	_exit(VERDICT_PASS);
}

/* On return the device has carried checked traffic and goes on carrying more. @rig is a new one. */
static struct worker start_worker(struct rig *rig)
{
	struct worker worker;
	int ends[2];
	char ready;

	check_ok(pipe2(ends, O_CLOEXEC));
	worker = (struct worker){ rig_close_and_fork(rig), ends[0] };
	if (!worker.pid)
		work(rig, ends[1]);
	close(ends[1]);
	check_eq(read(worker.pipe, &ready, 1), 1);
	*rig = *rig_reopen(rig);
	return worker;
}

/* It must have had the event, and have been able to destroy its objects. */
static void await_worker(struct worker worker, int timeout_ms)
{
	if (!wait_readable(worker.pipe, timeout_ms))
		fail("the program has not heard that its device is gone");
	close(worker.pipe);
	await_child(worker.pid);
}

/* The old device stays listed for a moment after its users have been told. */
static void await_disassociation(struct rig *rig)
{
	uint64_t deadline = now_ms() + COMMAND_TIMEOUT_MS;
	struct ibv_device_attr attr;

	while (ibv_query_device(rig->context, &attr) != EIO) {
		if (now_ms() > deadline)
			fail("the driver has not let go of the device");
		sleep_ms(50);
	}
}

static void expect_recovery(struct rig *rig, struct worker worker, int timeout_ms)
{
	await_worker(worker, timeout_ms);
	await_disassociation(rig);
	pair_exercise(pair_open(rig_reopen(rig), NULL));
}

static void unbinding(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	uint64_t total = 0, longest = 0;

	for (unsigned int round = 0; round < rounds; round++) {
		struct worker worker = start_worker(rig);
		uint64_t took;

		doing("round %u", round);
		took = unbind_timed(binding);
		total += took;
		longest = MAX(longest, took);
		await_worker(worker, WAIT_TIMEOUT_MS);
		check_eq(lab_census(rig).objects, 0);
		bind_again(binding);
	}
	pair_exercise(pair_open(rig_reopen(rig), NULL));
	note("the unbinds took %" PRIu64 " ms, and at most %" PRIu64 " ms", total / rounds,
	     longest);
	check(longest <= slack * PROMPT_UNBIND_MS);
}

/* The provider keeps its addresses, so the mapping is moved away and then back. */
static void move_mapping(const struct device_mapping *map)
{
	const int flags = MREMAP_MAYMOVE | MREMAP_FIXED;
	void *home = (void *)map->start, *away = map_pages(map->length);

	check(mremap(home, map->length, map->length, flags, away) == away);
	check(mremap(away, map->length, map->length, flags, home) == home);
}

/* Unlike a doorbell, the memory that the kernel has put in its place keeps what is written. */
static void expect_plain_memory(const struct device_mapping *maps, unsigned int count)
{
	for (const struct device_mapping *map = maps; map < maps + count; map++) {
		volatile uint64_t *word = (void *)map->start;
		uint64_t pattern = random_u64(), old;

		doing("the mapping of offset %#jx", (uintmax_t)map->offset);
		check_ok(mprotect((void *)map->start, map->length, map->protection | PROT_READ));
		old = *word;
		if (!(map->protection & PROT_WRITE))
			continue;
		*word = pattern;
		check_eq(*word, pattern);
		*word = old;
	}
}

/* Each makes new VMAs, which the kernel must find and revoke as it does the original ones. */
static void unbinding_after_fork_and_mremap(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct pair pair = pair_open(rig, NULL);
	struct device_mapping maps[MAX_MAPPINGS];
	unsigned int count = find_mappings(maps);
	struct gate rebound = gate_create();
	pid_t child = fork_child();

	if (!child) {
		gate_wait(rebound);
		check_eq(find_mappings(maps), count);
		expect_plain_memory(maps, count);
		_exit(VERDICT_PASS);
	}
	pair_exercise(pair);
	for (unsigned int i = 0; i < count; i++)
		move_mapping(&maps[i]);
	pair_exercise(pair);

	check(unbind_timed(binding) <= slack * PROMPT_UNBIND_MS);
	rig_expect_event(rig, IBV_EVENT_DEVICE_FATAL, NULL);
	check_eq(pinned_kib(), 0);
	check_eq(lab_census(rig).objects, 0);
	bind_again(binding);
	pair = pair_open(rig_reopen(rig), NULL);

	gate_open(rebound);
	await_child(child);
	expect_plain_memory(maps, count);
	pair_exercise(pair);
}

static void firmware_death(struct rig *rig)
{
	struct worker worker;
	uint64_t death;

	find_binding(rig);
	worker = start_worker(rig);
	lab_inject(rig, "fatal", "");
	death = now_ms();
	expect_recovery(rig, worker, WAIT_TIMEOUT_MS);
	note("traffic again after %" PRIu64 " ms", now_ms() - death);
	check(now_ms() - death <= slack * RECOVERY_MS);
}

static void command_without_an_answer(struct rig *rig, const char *fault, const char *amount)
{
	struct worker worker;

	find_binding(rig);
	require_firmware(rig);
	worker = start_worker(rig);
	lab_inject(rig, fault, amount);
	check(!try_cq_create(rig, 1, NULL, 0));
	expect_recovery(rig, worker, COMMAND_TIMEOUT_MS);
}

static void command_never_ends(struct rig *rig)
{
	command_without_an_answer(rig, "hang", "");
}

/* Just after the driver has given up, and so while it frees what the command names. */
static void command_ends_late(struct rig *rig)
{
	/* Such a driver waits for 60 s, and the others for 10 s. */
	const char *delay_ms = rig_has(rig, "long-command-timeout") ? "65000" : "11000";

	command_without_an_answer(rig, "delay", delay_ms);
}

static bool is_bound(const struct binding *binding)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), DEVICES "/%s/driver", binding->address);
	return !access(path, F_OK);
}

static void surprise_removal(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct worker worker = start_worker(rig);
	struct waiter waiter = {};

	lab_inject(rig, "remove", "");
	await_worker(worker, WAIT_TIMEOUT_MS);
	while (!access(rig->target->device->ibdev_path, F_OK))
		if (!keep_waiting(&waiter))
			fail("a card that is gone still has its RDMA device");
	check_eq(pinned_kib(), 0);

	/* What a hot-plug controller would bring about. */
	check_ok(write_file("1", DEVICES "/%s/remove", binding->address));
	lab_inject(rig, "insert", "");
	check_ok(write_file("1", "/sys/bus/pci/rescan"));
	check_ok(write_file(binding->driver, DEVICES "/%s/driver_override", binding->address));
	if (!is_bound(binding))
		bind_again(binding);
	pair_exercise(pair_open(rig_reopen(rig), NULL));
}

static void function_reset(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct worker worker = start_worker(rig);

	check_ok(write_file("1", DEVICES "/%s/reset", binding->address));
	expect_recovery(rig, worker, WAIT_TIMEOUT_MS);
}

/* The reset asks for a recovery just before it lets the waiting unbind go ahead. */
static void unbinding_during_a_reset(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct gate opened = gate_create();
	pid_t resetter = rig_close_and_fork(rig);

	if (!resetter) {
		gate_wait(opened);
		_exit(write_file("1", DEVICES "/%s/reset", binding->address));
	}
	rig = rig_open_another(rig);
	gate_open(opened);
	check(rig_wait_event(rig, IBV_EVENT_DEVICE_FATAL, NULL, WAIT_TIMEOUT_MS));
	unbind_timed(binding);
	await_child(resetter);

	/* This would fail if a recovery had brought the device back. */
	sleep_ms(1000);
	bind_again(binding);
	pair_exercise(pair_open(rig_reopen(rig), NULL));
}

/* The port above the device reports it. */
static void inject_bus_error(const struct binding *binding, uint32_t uncorrectable)
{
	struct aer_injection error = { .uncorrectable = uncorrectable };
	int fd = open("/dev/aer_inject", O_WRONLY);
	char path[PATH_MAX], *port;

	if (fd < 0)
		skip("the module aer_inject is not loaded");
	snprintf(path, sizeof(path), DEVICES "/%s/..", binding->address);
	port = basename(check_ptr(realpath(path, NULL)));
	if (sscanf(port, "%x:%hhx:%hhx.%hhx", &error.domain, &error.bus, &error.device,
		   &error.function) != 4)
		skip("the device is not below a port");
	check_eq(write(fd, &error, sizeof(error)), sizeof(error));
	close(fd);
}

/* The kernel resets the link. */
static void bus_error(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct worker worker = start_worker(rig);

	inject_bus_error(binding, PCI_ERR_UNC_MALF_TLP);
	expect_recovery(rig, worker, WAIT_TIMEOUT_MS);
}

static void non_fatal_bus_error(struct rig *rig)
{
	struct binding *binding = find_binding(rig);
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, IN_FLIGHT, 9000);

	messages_post(msgs, IN_FLIGHT);
	inject_bus_error(binding, PCI_ERR_UNC_COMP_TIME);
	messages_finish(msgs, IN_FLIGHT);
	check(!rig_wait_event(rig, IBV_EVENT_DEVICE_FATAL, NULL, 2000));
	pair_exercise(pair);
}

static struct pair pair_with_channel(struct rig *rig)
{
	struct ibv_cq *cq = check_ptr(try_cq_create(rig, DEFAULT_DEPTH, channel_create(rig), 0));

	return pair_open(rig, &(struct endpoint_config){ .send_cq = cq });
}

static void transfer_asleep(struct pair pair)
{
	struct message *msg = messages_create(pair, 1, 9000);
	struct ibv_cq *cq = pair.from->qp->send_cq;

	check_ok(ibv_req_notify_cq(cq, 0));
	messages_post(msg, 1);
	cq_expect_event(cq);
	messages_finish(msg, 1);
}

static void lost_interrupts(struct rig *rig)
{
	struct pair pair = pair_with_channel(rig);
	uint64_t before = lab_census(rig).muted;

	lab_inject(rig, "mute", "1");
	transfer_asleep(pair);
	transfer_asleep(pair);
	/* Now for a command's. */
	lab_inject(rig, "mute", "1");
	transfer_asleep(pair_with_channel(rig));
	check_eq(lab_census(rig).muted, before + 2);
	check(!rig_wait_event(rig, IBV_EVENT_DEVICE_FATAL, NULL, 0));
}

static void spurious_interrupts(struct rig *rig)
{
	struct pair pair = pair_with_channel(rig);
	struct ibv_cq *cq = pair.from->qp->send_cq;

	check_ok(ibv_req_notify_cq(cq, 0));
	lab_inject(rig, "spurious", "");
	check(!wait_readable(cq->channel->fd, 10 * QUIET_MS));
	transfer_asleep(pair);
}

/* Where the provider is another project's, the kernel's own queues are tried instead. */
static void wild_entries(struct rig *rig)
{
	struct waiter waiter = {};
	struct message *msg;
	struct ibv_wc wc;
	struct pair pair;
	uint64_t before;
	int polled;

	if (!rig_has(rig, "poll-reports-bad-cqes"))
		skip("the provider does not report an impossible completion");
	pair = pair_open(rig, NULL);
	msg = messages_create(pair, 1, 9000);
	lab_inject(rig, "wild", "1");
	message_deliver(msg);
	while (!(polled = ibv_poll_cq(pair.from->qp->send_cq, 1, &wc)))
		check(keep_waiting(&waiter));
	check_eq(polled, -EPROTO);
	message_expect_sent(msg);

	before = lab_census(rig).wild;
	lab_inject(rig, "wild", "1000");
	pair = pair_with_channel(rig);
	lab_inject(rig, "wild", "0");
	check(lab_census(rig).wild > before);
	transfer_asleep(pair);
}

/* Requests may end in any way, but only memory that a key opens may change. */
static void garbled_headers(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, IN_FLIGHT, pair_clamp(pair, 9000));
	struct region *closed = region_wrap(map_pages(DEFAULT_BUFFER), DEFAULT_BUFFER);
	uint64_t end = now_ms() + 1000ULL * seconds;
	unsigned int outcomes[2] = {};

	if (rig->target->far_port == ANY_PORT)
		skip("needs --far-port, on InfiniBand");
	/* At the target's address, so that a garbled key is enough to name it. */
	region_register(closed, rig->pd, 0, DEFAULT_BUFFER, pair.to->buffer->base,
			IBV_ACCESS_LOCAL_WRITE);
	lab_link_fault("garble", 20);
	for (unsigned int round = 0; round < 25 || now_ms() < end || !outcomes[true]; round++) {
		struct ibv_wc wc;

		/* On a busy host, none of the first rounds may be quick enough to see a message. */
		check(outcomes[true] || round < 25 || now_ms() < end + WAIT_TIMEOUT_MS);
		pair_restart(pair);
		messages_post(msgs, IN_FLIGHT);
		sleep_ms(5);
		for (int i = 0; i < IN_FLIGHT; i++) {
			struct ibv_cq *cq = opcode_consumes_receive(rig->opcode) ?
						    pair.to->qp->recv_cq :
						    pair.from->qp->send_cq;

			outcomes[ibv_poll_cq(cq, 1, &wc) > 0 && wc.status == IBV_WC_SUCCESS]++;
		}
		while (ibv_poll_cq(pair.from->qp->send_cq, 1, &wc) > 0 ||
		       ibv_poll_cq(pair.to->qp->recv_cq, 1, &wc) > 0)
			continue;
		while (rig_wait_event(rig, IBV_EVENT_QP_FATAL, NULL, 0))
			continue;
	}
	lab_link_fault("garble", 0);

	note("%u messages arrived, and %u did not", outcomes[true], outcomes[false]);
	check(outcomes[true] && outcomes[false]);
	region_verify(closed);
	pair_exercise(pair_open(rig, NULL));
}

static const struct test_case cases[] = {
	CASE(lost_interrupts),
	CASE(spurious_interrupts),
	CASE(wild_entries),
	CASE_FOR(garbled_headers, SENDS | RC_WRITE_IMM | UC_WRITE_IMM | RC_READ | RC_FETCH_ADD),
	CASE(unbinding),
	CASE(firmware_death),
	CASE(command_never_ends),
	CASE(command_ends_late),
	CASE(surprise_removal),
	CASE(function_reset),
	CASE(unbinding_during_a_reset),
	CASE(bus_error),
	CASE(non_fatal_bus_error),
	/* Last, as lockdep may turn itself off: see rig_close_and_fork(). */
	CASE(unbinding_after_fork_and_mremap),
	{},
};

static const struct test_option options[] = {
	{ "rounds", "NUMBER", "of unbinding (default: 2)", &rounds_text },
	{ "seconds", "NUMBER", "the least time that each kind of message is garbled for",
	  &seconds_text },
	{ "slack", "FACTOR", "for the limits of 5 s to unbind and 15 s to recover (default: 1)",
	  &slack_text },
	{},
};

const struct test_program program = {
	.purpose = "A device in the lab fails, vanishes or misbehaves while it carries traffic.",
	.cases = cases,
	.options = options,
	.prepare = prepare,
};

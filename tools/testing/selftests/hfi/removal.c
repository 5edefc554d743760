// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "raw.h"
#include "unbind.h"

#define MESSAGE_SIZE (32 * PAGE)

static const char *link_down, *link_up;

/* A thread that keeps the engine busy until writev() fails. */
struct flood {
	pthread_t thread;
	struct raw *raw;
	struct hfi_sdma_header message;
	int error;
};

static void *keep_sending(void *argument)
{
	struct flood *flood = argument;
	const struct iovec vector[] = { { &flood->message, sizeof(flood->message) },
					{ map_pages(MESSAGE_SIZE), MESSAGE_SIZE } };

	while (writev(flood->raw->fd, vector, ARRAY_SIZE(vector)) == 1)
		continue;
	flood->error = errno;
	return NULL;
}

static void start_flood(struct flood *flood, struct rig *rig, struct raw *from, struct raw *to)
{
	flood->raw = from;
	flood->message = raw_message(from, to, MESSAGE_SIZE, rig_mtu(rig));
	check_ok(pthread_create(&flood->thread, NULL, keep_sending, flood));
	check_eq(raw_receive(to).length, rig_mtu(rig));
}

static int await_flood(struct flood *flood)
{
	check_ok(pthread_join(flood->thread, NULL));
	return flood->error;
}

static void run(const char *command)
{
	check_eq(system(command), 0);
}

static void await_port(struct site *site)
{
	uint64_t deadline = now_ms() + REACTIVATION_MS;
	struct weft_hfi_info info;
	struct weft_hfi *hfi;

	while (!(hfi = weft_hfi_open(site->unit, site->port, 0))) {
		check_eq(errno, ENETDOWN);
		if (now_ms() > deadline)
			fail("the port is not active again; is there a subnet manager elsewhere?");
		sleep_ms(200);
	}
	weft_hfi_query(hfi, &info);
	site->lid = info.address.lid;
	weft_hfi_close(hfi);
}

static void link_loss(struct rig *rig)
{
	struct raw *from = raw_open(near(rig)), *sink = raw_open(far(rig)),
		   *to = raw_open(far(rig)), *late;
	struct weft_hfi *hfi = library_open(near(rig), 0);
	struct weft_hfi_envelope envelope = { .peer = { to->site->lid, to->layout.context, 0 } };
	struct iovec marker;
	struct flood flood;

	if (!link_down || !link_up)
		skip("needs --link-down and --link-up");
	check(from->notices->status[1] & HFI_STATUS_ACTIVE);
	start_flood(&flood, rig, from, sink);

	run(link_down);
	check_eq(await_flood(&flood), ECOMM);
	raw_await_sdma(from);
	raw_await_notice(from, HFI_NOTICE_LINK_DOWN);
	check_eq(to->notices->events, 0);
	check_eq(from->notices->status[1] & (HFI_STATUS_ACTIVE | HFI_STATUS_FAILED), 0);
	check_err(weft_hfi_send(hfi, &envelope, NULL, 0, 0), ENETDOWN);
	late = raw_file(near(rig));
	check_err(raw_command(late, raw_request(late, 0, 0)), ENETDOWN);

	run(link_up);
	await_port(near(rig));
	for (struct waiter waiter = {}; !(from->notices->status[1] & HFI_STATUS_ACTIVE);)
		check(keep_waiting(&waiter));
	check_ok(COMMAND(from, .type = HFI_CMD_ACKNOWLEDGE, .events = ~0ULL));
	check_eq(from->notices->events, 0);

	raw_exercise(from, to);
	flood.message = raw_message(from, to, 0, 0);
	marker = (struct iovec){ &flood.message, sizeof(flood.message) };
	check_eq(writev(from->fd, &marker, 1), 1);
	check_eq(raw_receive(to).header.psm_last, flood.message.header.psm_last);
	check_ok(weft_hfi_send(hfi, &envelope, "payload", 8, WAIT_TIMEOUT_MS));
	check(!strcmp(raw_receive(to).payload, "payload"));
}

static enum ibv_port_state port_state(struct rig *rig)
{
	struct ibv_port_attr attr;

	check_ok(ibv_query_port(rig->context, near(rig)->port, &attr));
	return attr.state;
}

/* The packet has no credits yet. If it held up the replies, the port would never become active. */
static void send_before_the_link_is_active(struct rig *rig)
{
	struct raw *from = raw_open(near(rig)), *sink = raw_open(far(rig));
	struct hfi_user_header header = raw_header(from, sink, 0);

	if (!link_down || !link_up)
		skip("needs --link-down and --link-up");
	/* The subnet manager may be quicker than we are. */
	for (bool in_time = false; !in_time; await_port(near(rig))) {
		run(link_down);
		for (struct waiter waiter = {}; port_state(rig) != IBV_PORT_DOWN;)
			check(keep_waiting(&waiter));
		run(link_up);
		for (struct waiter waiter = {}; port_state(rig) == IBV_PORT_DOWN;)
			check(keep_waiting(&waiter));
		raw_send(from, &header, NULL, 0);
		in_time = port_state(rig) == IBV_PORT_INIT;
	}
	raw_exercise(raw_open(near(rig)), raw_open(far(rig)));
}

static atomic_int sleeper_tid;

static void *wait_for_packet(void *hfi)
{
	struct weft_hfi_envelope envelope;

	sleeper_tid = syscall(SYS_gettid);
	check_err(weft_hfi_receive(hfi, &envelope, NULL, 0, WEFT_HFI_FOREVER), EIO);
	return NULL;
}

static void check_revoked(struct raw *raw)
{
	struct pollfd file = { .fd = raw->fd };

	check_eq(raw->notices->status[0], HFI_STATUS_FAILED);
	check_eq(poll(&file, 1, 0), 1);
	check_eq(file.revents, POLLERR | POLLHUP);
	check_err(COMMAND(raw, .type = HFI_CMD_REFRESH), EIO);

	memset(raw->buffers, 0xff, raw->layout.buffer_count * raw->layout.buffer_stride);
	raw->registers[HFI_USER_REG_HEADER_HEAD / 4] = raw->layout.header_dwords;
	for (unsigned int i = 0; i < PAGE / 8; i++)
		check(!raw->headers[i] && !raw->eager[i] && !raw->availability[i]);
}

static void unbind_under_load(struct rig *rig)
{
	struct raw *old[] = { raw_open(near(rig)), raw_share(near(rig), 2, 1),
			      raw_share(near(rig), 2, 1) };
	struct raw *sink = raw_open(far(rig)), *unassigned = raw_file(near(rig)), *fresh;
	struct window window = { .memory = map_pages(16 * PAGE) };
	struct weft_hfi *hfi = library_open(near(rig), 0);
	struct binding *binding = find_binding(rig);
	struct flood flood;
	pthread_t sleeper;

	for (size_t i = 0; i < ARRAY_SIZE(old); i++) {
		raw_exercise(old[i], sink);
		check_ok(raw_pin(old[i], &window, 16));
	}
	raw_exercise(sink, old[0]);
	start_flood(&flood, rig, old[0], sink);
	check_ok(pthread_create(&sleeper, NULL, wait_for_packet, hfi));
	for (struct waiter waiter = {}; !sleeper_tid;)
		check(keep_waiting(&waiter));
	await_asleep(sleeper_tid);

	unbind_promptly(binding);

	check(await_flood(&flood) == ECOMM || flood.error == EIO);
	check_ok(pthread_join(sleeper, NULL));
	check_eq(pinned_kib(), 0);
	check_err(raw_command(unassigned, raw_request(unassigned, 0, 0)), ENODEV);
	check_revoked(old[0]);

	/* The old mappings may be written, but must not reach the adapter's new life. */
	bind_again(binding);
	await_port(near(rig));
	await_port(far(rig));
	fresh = raw_open(near(rig));
	sink = raw_open(far(rig));
	check_eq(fresh->layout.context, old[0]->layout.context);
	for (uint32_t i = 0; i < fresh->layout.buffer_count; i++) {
		check_revoked(old[i % ARRAY_SIZE(old)]);
		raw_exercise(fresh, sink);
		raw_exercise(sink, fresh);
	}
	check_eq(fresh->notices->events, 0);
}

static const struct test_case cases[] = {
	CASE(link_loss),
	CASE(send_before_the_link_is_active),
	CASE(unbind_under_load),
	{},
};

static const struct test_option options[] = {
	{ "link-down", "COMMAND", "a shell command that takes the port's link down", &link_down },
	{ "link-up", "COMMAND", "one that brings it back", &link_up },
	{},
};

const struct test_program program = {
	.purpose = "Take the link, and then the adapter, from busy user contexts.",
	.cases = cases,
	.options = options,
	.prepare = unbind_prepare,
};

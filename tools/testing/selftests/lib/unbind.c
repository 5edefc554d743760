// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "gid.h"
#include "message.h"
#include "runner.h"
#include "unbind.h"

int tell_driver(const struct binding *binding, const char *file)
{
	return write_file(binding->address, "/sys/bus/pci/drivers/%s/%s", binding->driver, file);
}

/* A failed check must not leave the machine without its adapter. */
static void restore_binding(int status, void *data)
{
	struct binding *binding = data;

	if (!binding->bound)
		tell_driver(binding, "bind");
}

struct binding *find_binding(const struct rig *rig)
{
	struct binding *binding = zalloc(1, sizeof(*binding));
	char path[PATH_MAX];

	if (!disruption_allowed)
		skip("takes the device from its users; needs --disruptive");

	binding->driver = device_driver(rig->target->device);
	snprintf(path, sizeof(path), "%s/device", rig->target->device->ibdev_path);
	binding->address = basename(check_ptr(realpath(path, NULL)));
	binding->bound = true;
	on_exit(restore_binding, binding);
	return binding;
}

uint64_t unbind_timed(struct binding *binding)
{
	uint64_t start = now_ms();

	binding->bound = false;
	check_ok(tell_driver(binding, "unbind"));
	return now_ms() - start;
}

void unbind_promptly(struct binding *binding)
{
	uint64_t took = unbind_timed(binding);

	note("unbinding took %" PRIu64 " ms", took);
	check(took <= PROMPT_UNBIND_MS);
}

void bind_again(struct binding *binding)
{
	check_ok(tell_driver(binding, "bind"));
	binding->bound = true;
}

/* On RoCE the port is of use again only when its interface has got its address back. */
static bool is_back(const struct rig *old, struct ibv_device *device)
{
	struct rig fresh = { .port_num = old->port_num };
	bool back;

	if (ibv_get_device_guid(device) != old->device.node_guid)
		return false;
	fresh.context = ibv_open_device(device);
	if (!fresh.context)
		return false;
	back = !ibv_query_port(fresh.context, fresh.port_num, &fresh.port) &&
	       fresh.port.state == IBV_PORT_ACTIVE;
	if (back && old->target->far_port != ANY_PORT) {
		struct ibv_port_attr far;

		back = !ibv_query_port(fresh.context, old->target->far_port, &far) &&
		       far.state == IBV_PORT_ACTIVE;
	}
	if (back)
		back = gid_find_address(&fresh, &old->gid) != NO_GID;
	ibv_close_device(fresh.context);
	return back;
}

static struct ibv_device *find_again(const struct rig *old)
{
	struct ibv_device **list = check_ptr(ibv_get_device_list(NULL));

	for (struct ibv_device **device = list; *device; device++)
		if (is_back(old, *device))
			return *device;
	ibv_free_device_list(list);
	return NULL;
}

struct rig *rig_reopen(const struct rig *old)
{
	uint64_t deadline = now_ms() + REACTIVATION_MS;
	struct target *target = zalloc(1, sizeof(*target));

	*target = (struct target){ .port = old->port_num,
				   .far_port = old->target->far_port,
				   .gid_index = ANY_GID,
				   .address = rig_is_roce(old) ? &old->gid : NULL };
	while (!(target->device = find_again(old))) {
		if (now_ms() > deadline)
			fail("the port is not active again; %s",
			     rig_is_roce(old) ? "does anything configure its interface?" :
						"is there a subnet manager elsewhere?");
		sleep_ms(200);
	}
	return rig_open(target, old->type, old->opcode);
}

void unbind_and_use(struct rig *rig, const char *driver, void (*use)(struct message *msg))
{
	struct binding *binding;
	struct message *msgs;
	struct ibv_wc wc;
	struct pair pair;

	require_driver(rig, driver);
	binding = find_binding(rig);
	pair = pair_open(rig, NULL);
	pair_exercise(pair);
	msgs = messages_create(pair, DEFAULT_DEPTH / 2, 7000);
	messages_post(msgs, DEFAULT_DEPTH / 2);

	unbind_promptly(binding);
	rig_expect_event(rig, IBV_EVENT_DEVICE_FATAL, NULL);
	check(!ibv_alloc_pd(rig->context));
	check_eq(errno, EIO);
	check_eq(pinned_kib(), 0);

	bind_again(binding);

	while (ibv_poll_cq(pair.from->qp->send_cq, 1, &wc) > 0)
		continue;
	use(msgs);
	cq_expect_empty(pair.from->qp->send_cq);

	pair_exercise(pair_open(rig_reopen(rig), NULL));
}

/* The old doorbell page may be written, but must not reach the adapter's new life. */
static void ring_doorbells(struct message *msg)
{
	messages_send(msg, 1);
	check_ok(ibv_req_notify_cq(msg->pair.from->qp->send_cq, 0));
}

void unbind_while_open(struct rig *rig, const char *driver)
{
	unbind_and_use(rig, driver, ring_doorbells);
}

void unbind_prepare(void)
{
	/* Read as libibverbs starts: destroying what the kernel took away is then no error. */
	setenv("RDMAV_ALLOW_DISASSOC_DESTROY", "1", 1);
}

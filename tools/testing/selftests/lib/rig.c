// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "gid.h"
#include "provider_verbs.h"
#include "rig.h"

bool extended_verbs;

static int close_device(void *device)
{
	return ibv_close_device(device);
}

static int destroy_pd(void *pd)
{
	return ibv_dealloc_pd(pd);
}

static int destroy_mr(void *mr)
{
	return ibv_dereg_mr(mr);
}

static int destroy_channel(void *channel)
{
	return ibv_destroy_comp_channel(channel);
}

static int destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq);
}

static int destroy_srq(void *srq)
{
	return ibv_destroy_srq(srq);
}

static int destroy_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

static int destroy_ah(void *ah)
{
	return ibv_destroy_ah(ah);
}

static void *own(void *object, int (*destroy)(void *object), const char *kind)
{
	if (object)
		defer(destroy, object, kind);
	return object;
}

static void choose_port(struct rig *rig, int wanted)
{
	const char *name = ibv_get_device_name(rig->target->device);

	if (wanted > rig->device.phys_port_cnt)
		fail("%s has no port %d", name, wanted);

	for (int port = 1; port <= rig->device.phys_port_cnt; port++) {
		if (wanted != ANY_PORT && port != wanted)
			continue;
		check_ok(ibv_query_port(rig->context, port, &rig->port));
		if (rig->port.state == IBV_PORT_ACTIVE) {
			rig->port_num = port;
			return;
		}
	}
	if (wanted != ANY_PORT)
		skip("port %d of %s is not active", wanted, name);
	skip("%s has no active port", name);
}

struct rig *rig_open(const struct target *target, enum ibv_qp_type type, enum ibv_wr_opcode opcode)
{
	struct rig *rig = zalloc(1, sizeof(*rig));

	if (!target->device)
		skip("no RDMA device");

	rig->target = target;
	rig->type = type;
	rig->opcode = opcode;
	rig->context = own(check_ptr(ibv_open_device(target->device)), close_device, "context");
	check_ok(ibv_query_device(rig->context, &rig->device));

	if ((opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) &&
	    rig->device.atomic_cap == IBV_ATOMIC_NONE)
		skip("the device has no atomics");

	if (extended_verbs) {
		rig->context->ops.post_send = post_as_batch;
		rig->context->ops.poll_cq = poll_by_steps;
	}

	choose_port(rig, target->port);
	rig_use_gid(rig, gid_choose(rig));
	rig->pd = pd_create(rig);
	return rig;
}

/* A second context on the same device, as another program would have. */
struct rig *rig_open_another(const struct rig *rig)
{
	return rig_open(rig->target, rig->type, rig->opcode);
}

/* The rig for a responder: the same context and PD, on the far port if one was chosen. */
struct rig *rig_far(struct rig *rig)
{
	struct rig *far;

	if (rig->target->far_port == ANY_PORT)
		return rig;
	far = zalloc(1, sizeof(*far));
	*far = *rig;
	choose_port(far, rig->target->far_port);
	rig_use_gid(far, gid_choose(far));
	return far;
}

pid_t rig_close_and_fork(struct rig *rig)
{
	if (rig->context) {
		release(rig->pd);
		release(rig->context);
		rig->pd = NULL;
		rig->context = NULL;
	}
	return fork_child();
}

const char *device_driver(const struct ibv_device *device)
{
	char path[PATH_MAX];
	char *driver;

	snprintf(path, sizeof(path), "%s/device/driver", device->ibdev_path);
	driver = realpath(path, NULL);
	return driver ? basename(driver) : "";
}

void require_driver(const struct rig *rig, const char *name)
{
	if (strcmp(device_driver(rig->target->device), name))
		skip("the device is not bound to %s", name);
}

bool rig_has(const struct rig *rig, const char *capability)
{
	const char *words = getenv("WEFT_CAPABILITIES"), *described = getenv("WEFT_DEVICE");
	size_t length;

	if (!words || (described && strcmp(described, ibv_get_device_name(rig->target->device))))
		skip("WEFT_CAPABILITIES does not describe this device");

	for (; *words; words += length) {
		words += strspn(words, " ");
		length = strcspn(words, " ");
		if (length == strlen(capability) && !strncmp(words, capability, length))
			return true;
	}
	return false;
}

void require_firmware(const struct rig *rig)
{
	if (!rig_has(rig, "firmware"))
		skip("the device has no firmware");
}

bool rig_is_roce(const struct rig *rig)
{
	return rig->port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

uint32_t rig_mtu(const struct rig *rig)
{
	return 256U << (rig->port.active_mtu - IBV_MTU_256);
}

unsigned int rig_full_access(const struct rig *rig)
{
	return IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
	       (rig->device.atomic_cap == IBV_ATOMIC_NONE ? 0 : IBV_ACCESS_REMOTE_ATOMIC);
}

bool unsupported(int err)
{
	return err == EOPNOTSUPP || err == ENOSYS || err == EPROTONOSUPPORT;
}

struct ibv_pd *pd_create(struct rig *rig)
{
	return own(check_ptr(ibv_alloc_pd(rig->context)), destroy_pd, "PD");
}

struct ibv_mr *try_mr_create(struct ibv_pd *pd, void *mem, size_t length, uint64_t iova,
			     unsigned int access)
{
	return own(ibv_reg_mr_iova(pd, mem, length, iova, access), destroy_mr, "MR");
}

struct ibv_mr *mr_create(struct ibv_pd *pd, void *mem, size_t length, unsigned int access)
{
	return check_ptr(try_mr_create(pd, mem, length, (uintptr_t)mem, access));
}

struct ibv_comp_channel *channel_create(struct rig *rig)
{
	return own(check_ptr(ibv_create_comp_channel(rig->context)), destroy_channel, "channel");
}

struct ibv_cq *try_cq_create(struct rig *rig, int entries, struct ibv_comp_channel *channel,
			     int vector)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.channel = channel,
		.comp_vector = vector,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
	};
	struct ibv_cq *cq;

	if (!extended_verbs)
		cq = ibv_create_cq(rig->context, entries, NULL, channel, vector);
	else
		cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(rig->context, &attr));
	if (!cq && extended_verbs && unsupported(errno))
		skip("the provider has no extended CQs");
	return own(cq, destroy_cq, "CQ");
}

struct ibv_cq *cq_create(struct rig *rig, int entries)
{
	return check_ptr(try_cq_create(rig, entries, NULL, 0));
}

void require_srq(const struct rig *rig)
{
	if (!rig->device.max_srq)
		skip("the device has no shared receive queues");
}

/* On success @attr holds what was granted. */
struct ibv_srq *try_srq_create(struct rig *rig, struct ibv_srq_attr *attr)
{
	struct ibv_srq_init_attr init = { .attr = *attr };
	struct ibv_srq *srq;

	require_srq(rig);
	srq = ibv_create_srq(rig->pd, &init);
	*attr = init.attr;
	return own(srq, destroy_srq, "SRQ");
}

struct ibv_srq *srq_create(struct rig *rig, uint32_t depth)
{
	struct ibv_srq_attr attr = { .max_wr = depth, .max_sge = 1 };

	return check_ptr(try_srq_create(rig, &attr));
}

static struct ibv_qp *create_extended_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct ibv_qp_init_attr_ex attr = {
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	};
	struct ibv_qp *qp;

	if (init->qp_type != IBV_QPT_UD)
		attr.send_ops_flags |=
			IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
	if (init->qp_type == IBV_QPT_RC)
		attr.send_ops_flags |= IBV_QP_EX_WITH_RDMA_READ |
				       IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |
				       IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD;

	/* The extended attributes begin with the plain ones. */
	memcpy(&attr, init, offsetof(struct ibv_qp_init_attr_ex, comp_mask));
	qp = ibv_create_qp_ex(pd->context, &attr);
	init->cap = attr.cap;
	return qp;
}

struct ibv_qp *try_qp_create(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	/* Some providers refuse a size without setting errno. */
	errno = 0;
	return own(extended_verbs ? create_extended_qp(pd, init) : ibv_create_qp(pd, init),
		   destroy_qp, "QP");
}

struct ibv_ah *ah_create(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	return own(check_ptr(ibv_create_ah(pd, attr)), destroy_ah, "AH");
}

struct ibv_wc cq_wait(struct ibv_cq *cq)
{
	struct waiter waiter = {};
	struct ibv_wc wc;
	int polled;

	while (!(polled = ibv_poll_cq(cq, 1, &wc)))
		if (!keep_waiting(&waiter))
			fail("no completion in %d ms", WAIT_TIMEOUT_MS);
	check_eq(polled, 1);
	return wc;
}

struct ibv_wc cq_expect(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc = cq_wait(cq);

	if (wc.wr_id != wr_id || wc.status != status)
		fail("request %#" PRIx64 " ended with '%s', expected %#" PRIx64 " with '%s'",
		     wc.wr_id, ibv_wc_status_str(wc.status), wr_id, ibv_wc_status_str(status));
	return wc;
}

void cq_expect_event(struct ibv_cq *cq)
{
	struct ibv_cq *source;
	void *cookie;

	if (!wait_readable(cq->channel->fd, WAIT_TIMEOUT_MS))
		fail("no completion event");
	check_ok(ibv_get_cq_event(cq->channel, &source, &cookie));
	ibv_ack_cq_events(source, 1);
	check(source == cq);
}

void cq_expect_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int polled;

	sleep_ms(QUIET_MS);
	polled = ibv_poll_cq(cq, 1, &wc);
	if (polled > 0)
		fail("unexpected completion of %#" PRIx64 " with '%s'", wc.wr_id,
		     ibv_wc_status_str(wc.status));
	check_eq(polled, 0);
}

/* Other events are passed over: a real port may raise some at any time. */
bool rig_wait_event(struct rig *rig, enum ibv_event_type type, const void *object, int timeout_ms)
{
	while (wait_readable(rig->context->async_fd, timeout_ms)) {
		struct ibv_async_event event;

		check_ok(ibv_get_async_event(rig->context, &event));
		ibv_ack_async_event(&event);
		if (event.event_type == type && (!object || event.element.qp == object))
			return true;
	}
	return false;
}

void rig_expect_event(struct rig *rig, enum ibv_event_type type, const void *object)
{
	if (!rig_wait_event(rig, type, object, WAIT_TIMEOUT_MS))
		fail("no '%s' event", ibv_event_type_str(type));
}

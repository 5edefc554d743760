// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <linux/bitfield.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/hw/ionic_regs.h>

#include "message.h"
#include "raw.h"

#define WRITE_SIZE 16

/* @request and @reply have only the driver's parts. */
int raw_get_context(int fd, struct parts request, struct parts reply, const struct flaws *flaws)
{
	struct ib_uverbs_get_context core = {};
	struct ib_uverbs_get_context_resp core_reply;
	int err;

	request.core = &core;
	request.core_size = sizeof(core);
	reply.core = &core_reply;
	reply.core_size = sizeof(core_reply);
	err = flawed_command(fd, IB_USER_VERBS_CMD_GET_CONTEXT, request, reply, flaws);
	if (err)
		return err;
	return close(core_reply.async_fd);
}

static int raw_close(void *context)
{
	return close(((struct raw_context *)context)->fd);
}

/* The objects of a raw context are left for the kernel to destroy when it is closed. */
struct raw_context *raw_open(struct rig *rig)
{
	struct raw_context *context = zalloc(1, sizeof(*context));
	struct ionic_context_request request = {};
	struct ib_uverbs_alloc_pd_resp pd_reply;
	struct ib_uverbs_alloc_pd pd = {};

	require_driver(rig, DRIVER_NAME);
	context->rig = rig;
	context->fd = uverbs_open(rig);
	defer(raw_close, context, "raw context");
	check_ok(raw_get_context(context->fd, (struct parts){ DRIVER(request) },
				 (struct parts){ DRIVER(context->info) }, &(struct flaws){}));
	context->every_pipe = BIT(context->info.pipes) - 1;

	check_ok(plain_command(context->fd, IB_USER_VERBS_CMD_ALLOC_PD, (struct parts){ CORE(pd) },
			       (struct parts){ CORE(pd_reply) }));
	context->pd = pd_reply.pd_handle;

	context->cq = zalloc(1, sizeof(*context->cq));
	*context->cq = raw_cq_describe(context);
	check_ok(raw_cq_create(context->cq));
	return context;
}

struct mapping {
	void *start;
	size_t length;
};

static int unmap(void *object)
{
	struct mapping *mapping = object;

	return munmap(mapping->start, mapping->length);
}

/* A mapping holds its context open, so it is removed first at the end of the case. */
void *raw_map(const struct raw_context *context, uint64_t offset, size_t length)
{
	struct mapping *mapping = zalloc(1, sizeof(*mapping));

	mapping->length = length;
	mapping->start =
		mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, context->fd, offset);
	if (mapping->start == MAP_FAILED)
		fail("cannot map %zu bytes at %#" PRIx64 ": %s", length, offset, strerror(errno));
	defer(unmap, mapping, "mapping");
	return mapping->start;
}

uint8_t *raw_doorbells(const struct raw_context *context)
{
	uint64_t within = context->info.doorbell_offset % page_size();

	return (uint8_t *)raw_map(context, context->info.doorbell_offset - within, page_size()) +
	       within;
}

struct ionic_user_ring ring_create(uint8_t depth_shift, uint8_t stride_shift)
{
	uint32_t size = 1U << (depth_shift + stride_shift);

	return (struct ionic_user_ring){
		.address = (uintptr_t)map_pages(size),
		.size = size,
		.mask = (1U << depth_shift) - 1,
		.depth_shift = depth_shift,
		.stride_shift = stride_shift,
	};
}

struct ionic_user_ring ring_of_pages(unsigned int pages, uint8_t stride_shift)
{
	return ring_create(__builtin_ctzl(pages * page_size()) - stride_shift, stride_shift);
}

struct raw_cq raw_cq_describe(struct raw_context *context)
{
	struct raw_cq cq = { .context = context,
			     .entries = 1,
			     .request.pipe_mask = context->every_pipe };

	for (int pipe = 0; pipe < context->info.pipes; pipe++)
		cq.request.rings[pipe] = ring_of_pages(2, IONIC_CQE_SHIFT);
	return cq;
}

int raw_cq_create(struct raw_cq *cq)
{
	struct ib_uverbs_create_cq request = { .cqe = cq->entries, .comp_channel = -1 };
	struct ib_uverbs_create_cq_resp reply = {};
	int err = flawed_command(cq->context->fd, IB_USER_VERBS_CMD_CREATE_CQ,
				 (struct parts){ CORE(request), DRIVER(cq->request) },
				 (struct parts){ CORE(reply), DRIVER(cq->response) }, &cq->flaws);

	cq->handle = reply.cq_handle;
	return err;
}

void raw_cq_destroy(struct raw_cq *cq)
{
	check_ok(uverbs_destroy(cq->context->fd, IB_USER_VERBS_CMD_DESTROY_CQ, cq->handle));
}

struct raw_qp raw_qp_describe(struct raw_context *context)
{
	return (struct raw_qp){
		.context = context,
		.type = IBV_QPT_RC,
		.send_cq = context->cq,
		.recv_cq = context->cq,
		.sends = 1,
		.receives = 1,
		.request.sq = ring_of_pages(2, IONIC_WQE_MIN_STRIDE_SHIFT),
		.request.rq = ring_of_pages(2, IONIC_WQE_MIN_STRIDE_SHIFT),
	};
}

int raw_qp_create(struct raw_qp *qp)
{
	struct ib_uverbs_create_qp request = {
		.pd_handle = qp->context->pd,
		.send_cq_handle = qp->send_cq->handle,
		.recv_cq_handle = qp->recv_cq->handle,
		.max_send_wr = qp->sends,
		.max_recv_wr = qp->receives,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.qp_type = qp->type,
	};
	struct ib_uverbs_create_qp_resp reply = {};
	int err = flawed_command(qp->context->fd, IB_USER_VERBS_CMD_CREATE_QP,
				 (struct parts){ CORE(request), DRIVER(qp->request) },
				 (struct parts){ CORE(reply), DRIVER(qp->response) }, &qp->flaws);

	check(err || reply.qpn == qp->response.qpn);
	qp->handle = reply.qp_handle;
	return err;
}

void raw_qp_destroy(struct raw_qp *qp)
{
	check_ok(uverbs_destroy(qp->context->fd, IB_USER_VERBS_CMD_DESTROY_QP, qp->handle));
}

/* Connect @qp to an endpoint of the provider's, with that endpoint's own settings. */
void raw_qp_connect(struct raw_qp *qp)
{
	struct endpoint *peer = endpoint_create(qp->context->rig, NULL);
	struct address address = endpoint_address(peer);
	const struct ibv_qp_attr *attr = &peer->attr;
	struct ib_uverbs_modify_qp request = {
		.qp_handle = qp->handle,
		.dest.sgid_index = peer->rig->gid_index,
		.dest.is_global = 1,
		.dest.port_num = attr->port_num,
		.port_num = attr->port_num,
		.dest_qp_num = address.qpn,
		.rq_psn = address.psn,
		.sq_psn = address.psn,
		.path_mtu = attr->path_mtu,
		.timeout = attr->timeout,
		.retry_cnt = attr->retry_cnt,
	};

	memcpy(request.dest.dgid, &address.gid, sizeof(address.gid));
	for (request.qp_state = IBV_QPS_INIT; request.qp_state <= IBV_QPS_RTS; request.qp_state++) {
		request.attr_mask = endpoint_mask(peer, request.qp_state);
		check_ok(plain_command(qp->context->fd, IB_USER_VERBS_CMD_MODIFY_QP,
				       (struct parts){ CORE(request) }, (struct parts){}));
	}

	address.qpn = qp->response.qpn;
	endpoint_set_peer(peer, address);
	endpoint_start(peer);
	qp->peer = peer;
}

/* The request for the next slot: an inline write of random bytes to a place of their own. */
struct ionic_wqe raw_qp_next_write(struct raw_qp *qp)
{
	const struct region *target = qp->peer->buffer;
	struct ionic_wqe wqe = {
		.index = htole64(qp->posted),
		.opcode = qp->context->info.version == 1 ? IONIC_V1_WRITE : IONIC_V2_WRITE,
		.flags = htobe16(IONIC_WQE_INLINE | IONIC_WQE_SIGNALED | IONIC_WQE_COLOR),
		.transfer.remote.address = htobe64(target->base + qp->posted * WRITE_SIZE),
		.transfer.remote.key = htobe32(target->mr->rkey),
		.transfer.length = htobe32(WRITE_SIZE),
	};

	check(++qp->posted <= qp->request.sq.mask);
	random_fill(wqe.transfer.payload.bytes, WRITE_SIZE);
	return wqe;
}

uint64_t raw_qp_doorbell(const struct raw_qp *qp)
{
	return FIELD_PREP(IONIC_DB_QID, qp->response.qpn) | FIELD_PREP(IONIC_DB_INDEX, qp->posted);
}

/* In order and in whole words, as the device's memory needs; the fences empty combining buffers. */
void store_words(void *to, const void *from, size_t length)
{
	for (size_t done = 0; done < length; done += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, from + done, sizeof(word));
		atomic_thread_fence(memory_order_seq_cst);
		*(volatile uint64_t *)(to + done) = word;
	}
	atomic_thread_fence(memory_order_seq_cst);
}

void raw_qp_ring(const struct raw_qp *qp, uint8_t *doorbells)
{
	uint64_t value = htole64(raw_qp_doorbell(qp));

	store_words(doorbells + qp->context->info.sq_qtype * IONIC_DB_STRIDE, &value,
		    sizeof(value));
}

void raw_qp_expect_nothing(struct raw_qp *qp)
{
	/* A transfer through the same device gives a stray request time to be carried out. */
	pair_exercise(pair_open(qp->context->rig, NULL));
	sleep_ms(QUIET_MS);
	region_verify(qp->peer->buffer);
}

/* The data of @wqe arrives, and its completion appears in the CQ's ring for the QP's pipe. */
void raw_qp_expect_write(struct raw_qp *qp, const struct ionic_wqe *wqe)
{
	const struct ionic_user_ring *ring = &qp->send_cq->request.rings[qp->response.pipe];
	const volatile struct ionic_cqe *cqe = (void *)(uintptr_t)ring->address;
	uint32_t owner = FIELD_PREP(IONIC_CQE_QUEUE, qp->response.qpn) |
			 FIELD_PREP(IONIC_CQE_TYPE, IONIC_CQE_MESSAGES) | IONIC_CQE_COLOR;
	struct region *target = qp->peer->buffer;
	struct waiter waiter = {};

	memcpy(target->expected + (qp->posted - 1) * WRITE_SIZE, wqe->transfer.payload.bytes,
	       WRITE_SIZE);
	region_await(target);

	/* Nothing is ever consumed, so the entries stay where they are. */
	do {
		for (uint32_t i = 0; i <= ring->mask; i++)
			if (be32toh(cqe[i].owner) == owner &&
			    be32toh(cqe[i].send.msn) == qp->posted)
				return;
	} while (keep_waiting(&waiter));
	fail("no completion on pipe %u", qp->response.pipe);
}

/* Show that the device reads the send queue of @qp from @ring. */
void raw_qp_exercise(struct raw_qp *qp, void *ring)
{
	void *slot = ring + (qp->posted << qp->request.sq.stride_shift);
	struct ionic_wqe wqe;

	if (!qp->peer)
		raw_qp_connect(qp);
	wqe = raw_qp_next_write(qp);
	store_words(slot, &wqe, sizeof(wqe));
	raw_qp_ring(qp, raw_doorbells(qp->context));
	raw_qp_expect_write(qp, &wqe);
}

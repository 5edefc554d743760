// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Cases for the rdma_rw API, which storage targets use.  It maps the pages
 * itself, and registers them too if ib_core has force_mr set.
 */
#include <linux/scatterlist.h>
#include <rdma/rw.h>

#include "kverbs.h"

#define KV_RW_PAGES	(KV_BUFFER_PAGES - 1)
#define KV_RW_TAIL	45

/* Pages of their own, which stand for the start of the responder's buffer. */
struct kv_io {
	struct kv_pair *pair;
	enum dma_data_direction direction;
	struct scatterlist sg[KV_RW_PAGES];
	u32 pages;
	u32 offset;
	struct rdma_rw_ctx context;
	struct ib_cqe done;
};

static int kv_free_page(void *page)
{
	__free_page(page);
	return 0;
}

static struct kv_io *kv_io_create(struct kv_pair *pair, u32 pages, u32 offset)
{
	struct kv_test *t = pair->t;
	struct kv_io *io = kt_alloc(sizeof(*io));

	io->pair = pair;
	io->direction = t->opcode == IB_WR_RDMA_READ ? DMA_FROM_DEVICE : DMA_TO_DEVICE;
	io->pages = pages;
	io->offset = offset;
	io->done.done = kv_cq_collect;
	sg_init_table(io->sg, pages);
	for (u32 i = 0; i < pages; i++) {
		struct page *page = kt_check_ptr(alloc_page(GFP_KERNEL));

		kt_defer(kv_free_page, page);
		sg_set_page(&io->sg[i], page, PAGE_SIZE - (i + 1 == pages ? KV_RW_TAIL : 0), 0);
	}
	return io;
}

static int kv_io_end(void *object)
{
	struct kv_io *io = object;
	struct kv_test *t = io->pair->t;
	struct ib_qp *qp = io->pair->from.qp;

	/* A failed check may have left the device at work on the pages. */
	if (kt_failed())
		ib_drain_sq(qp);
	rdma_rw_ctx_destroy(&io->context, qp, t->port, io->sg, io->pages, io->direction);
	return 0;
}

/* The requester's expected buffer is the shadow of the pages. */
static void kv_io_start(struct kv_io *io, struct ib_send_wr *chained)
{
	struct kv_pair *pair = io->pair;
	struct kv_buffer *remote = &pair->to.buffer;
	struct kv_test *t = pair->t;
	int requests;

	sg_copy_from_buffer(io->sg, io->pages, pair->from.buffer.expected, KV_BUFFER_SIZE);
	requests = rdma_rw_ctx_init(&io->context, pair->from.qp, t->port, io->sg, io->pages,
				    io->offset, remote->dma + PAGE_SIZE, remote->rkey,
				    io->direction);
	kt_check_msg(requests > 0, "rdma_rw_ctx_init() returned %d", requests);
	kt_defer(kv_io_end, io);
	kt_check_ok(rdma_rw_ctx_post(&io->context, pair->from.qp, t->port, &io->done, chained));
}

static void kv_io_verify(struct kv_io *io)
{
	struct kv_pair *pair = io->pair;
	struct kv_test *t = pair->t;
	u32 size = io->pages * PAGE_SIZE - KV_RW_TAIL;
	u8 *local = pair->from.buffer.expected, *remote = pair->to.buffer.expected + PAGE_SIZE;
	u8 *found = kt_alloc(size);

	kt_release(io);
	kv_request_replay(t, NULL, local + io->offset, remote, size - io->offset);
	sg_copy_to_buffer(io->sg, io->pages, found, size);
	kt_check_msg(!memcmp(found, local, size), "wrong local data");
	kv_buffer_verify(t, &pair->to.buffer, KV_BUFFER_SIZE);
}

static struct kv_pair *kv_pair_for_io(struct kv_test *t)
{
	struct kv_config config = {
		.depth = 2 * KV_RW_PAGES,
		.send_sge = min_t(u32, t->device->attrs.max_send_sge, 4),
		.rw_contexts = 1,
	};

	return kv_pair_open(t, &config);
}

/* One request, one with several segments, and a list of requests. */
static void rw_lists(struct kv_test *t)
{
	static const u32 shapes[][2] = {
		{ 1, 0 }, { 1, 123 }, { 3, 1 }, { KV_RW_PAGES, 0 }, { KV_RW_PAGES, PAGE_SIZE + 7 },
	};
	struct kv_pair *pair = kv_pair_for_io(t);

	for (int i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct kv_io *io = kv_io_create(pair, shapes[i][0], shapes[i][1]);
		struct ib_wc wc;

		kt_step("%u pages from offset %u", io->pages, io->offset);
		kv_pair_fill(pair);
		kv_io_start(io, NULL);
		kv_cq_expect(pair->from.send_cq, &io->done, IB_WC_SUCCESS, &wc);
		kv_io_verify(io);
	}
	kv_cq_expect_empty(pair->from.send_cq);
}

/* A target's reply follows its data in the same list, and alone is signalled. */
static void rw_with_a_reply(struct kv_test *t)
{
	struct kv_pair *pair = kv_pair_for_io(t);
	struct kv_io *io = kv_io_create(pair, 6, 0);
	struct kv_batch *reply = kv_batch_create(pair, 1, 0);

	for (int round = 0; round < KV_DEPTH; round++) {
		kt_step("round %d", round);
		kv_pair_fill(pair);
		kv_batch_recv(reply, 0, 1);
		kv_io_start(io, &reply->req[0].wr);
		kv_batch_reap(reply, 0, 1);
		kv_io_verify(io);
	}
}

const struct kv_case kv_rw_cases[] = {
	KV_CASE(rw_lists, KV_RC_WRITE | KV_RC_READ),
	KV_CASE(rw_with_a_reply, KV_RC_WRITE_IMM),
	{}
};

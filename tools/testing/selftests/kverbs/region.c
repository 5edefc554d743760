// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Fast registration of the pages of a buffer in shuffled order, and checked requests to them. */
#include <linux/scatterlist.h>

#include "kverbs.h"

/* The whole pages of a buffer, wherever its DMA address starts. */
#define KV_WHOLE_PAGES	(KV_BUFFER_PAGES - 1)

bool kv_has_fast_registration(const struct kv_test *t)
{
	return t->device->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS;
}

static int kv_destroy_mr(void *mr)
{
	return ib_dereg_mr(mr);
}

/* A region for up to @pages pages of the buffer of @ep, whose QP is to register it. */
struct kv_region *kv_region_create(struct kv_test *t, struct kv_endpoint *ep, u32 pages)
{
	struct kv_region *region = kt_alloc(sizeof(*region));

	kt_require(kv_has_fast_registration(t), "the device has no fast registration");
	kt_require(pages <= t->device->attrs.max_fast_reg_page_list_len,
		   "the device's page lists are too short");
	region->t = t;
	region->ep = ep;
	region->mr = kt_check_ptr(ib_alloc_mr(t->pd, IB_MR_TYPE_MEM_REG, pages));
	kt_defer(kv_destroy_mr, region->mr);

	region->registered.done = kv_cq_collect;
	region->reg.wr.wr_cqe = &region->registered;
	region->reg.wr.opcode = IB_WR_REG_MR;
	region->reg.wr.send_flags = IB_SEND_SIGNALED;
	region->reg.mr = region->mr;
	region->reg.access = IB_ACCESS_LOCAL_WRITE | kv_remote_access(t);

	region->invalidated.done = kv_cq_collect;
	region->inv.wr_cqe = &region->invalidated;
	region->inv.opcode = IB_WR_LOCAL_INV;
	region->inv.send_flags = IB_SEND_SIGNALED;
	return region;
}

/* The buffer is mapped already, so its pieces get their DMA addresses by hand. */
static void kv_set_piece(struct scatterlist *sg, struct kv_buffer *buffer, u32 offset, u32 length)
{
	sg_set_buf(sg, buffer->mem + offset, length);
	sg_dma_address(sg) = buffer->dma + offset;
	sg_dma_len(sg) = length;
}

/* Prepare the next registration, under a new key, and return how many entries fitted. */
static int kv_region_load(struct kv_region *region, struct scatterlist *sg, u32 count, u32 skip)
{
	struct ib_mr *mr = region->mr;
	int mapped = ib_map_mr_sg(mr, sg, count, skip ? &skip : NULL, PAGE_SIZE);

	region->inv.ex.invalidate_rkey = mr->rkey;
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	region->reg.key = mr->rkey;
	return mapped;
}

/* Map @length bytes as they lie in the buffer, so that they keep their DMA addresses. */
void kv_region_map_range(struct kv_region *region, u32 offset, u32 length)
{
	struct scatterlist sg;

	sg_init_table(&sg, 1);
	kv_set_piece(&sg, &region->ep->buffer, offset, length);
	kt_check_eq(kv_region_load(region, &sg, 1, 0), 1);
}

/* Where page @index of a shuffled region lies in the buffer.  Long regions repeat the pages. */
static u32 kv_page_offset(const struct kv_region *region, u32 index)
{
	u64 dma = region->ep->buffer.dma;

	/* The stride shares no factor with the number of pages. */
	return PAGE_ALIGN(dma) - dma + (region->shuffle + 7 * index) % KV_WHOLE_PAGES * PAGE_SIZE;
}

/*
 * Map @pages pages in a new order, less @head bytes of the first and @tail of
 * the last.  Half of @head is left out by the list, and half by the offset
 * argument.  Returns how many of the pages fitted.
 */
int kv_region_try_map(struct kv_region *region, u32 pages, u32 head, u32 tail)
{
	struct kv_test *t = region->t;
	struct scatterlist *sg = kt_alloc(array_size(pages, sizeof(*sg)));

	region->shuffle = (u32)kv_random(t) % KV_WHOLE_PAGES;
	region->head = head;
	sg_init_table(sg, pages);
	for (u32 i = 0; i < pages; i++) {
		u32 start = i ? 0 : head / 2, end = PAGE_SIZE - (i + 1 == pages ? tail : 0);

		kv_set_piece(&sg[i], &region->ep->buffer, kv_page_offset(region, i) + start,
			     end - start);
	}
	return kv_region_load(region, sg, pages, head - head / 2);
}

void kv_region_map(struct kv_region *region, u32 pages, u32 head, u32 tail)
{
	kt_check_eq(kv_region_try_map(region, pages, head, tail), pages);
	kt_check_eq(region->mr->length, pages * PAGE_SIZE - head - tail);
}

/* Check the completion of @wr, which is one of the region's two requests. */
void kv_region_expect_done(struct kv_region *region, const struct ib_send_wr *wr)
{
	struct ib_wc wc;

	kv_cq_expect(region->ep->send_cq, wr->wr_cqe, IB_WC_SUCCESS, &wc);
	kt_check(wc.qp == region->ep->qp);
	kt_check_eq(wc.opcode, wr->opcode == IB_WR_REG_MR ? IB_WC_REG_MR : IB_WC_LOCAL_INV);
}

void kv_region_register(struct kv_region *region)
{
	kt_check_ok(ib_post_send(region->ep->qp, &region->reg.wr, NULL));
	kv_region_expect_done(region, &region->reg.wr);
}

void kv_region_invalidate(struct kv_region *region)
{
	region->inv.ex.invalidate_rkey = region->mr->rkey;
	kt_check_ok(ib_post_send(region->ep->qp, &region->inv, NULL));
	kv_region_expect_done(region, &region->inv);
}

/*
 * One request of the test's opcode for @length bytes at @position of a
 * shuffled region, which may be at either end.  The other end uses the start
 * of its buffer.  Both buffers get fresh data.
 */
struct kv_batch *kv_region_request(struct kv_pair *pair, struct kv_region *region, s64 position,
				   u32 length)
{
	struct kv_batch *batch = kv_batch_create(pair, 1, length);
	struct kv_request *req = batch->req;
	struct ib_sge *sge = region->ep == &pair->from ? &req->local : &req->remote;

	sge->addr = region->mr->iova + position;
	sge->lkey = region->mr->lkey;
	if (sge == &req->remote)
		kv_request_set_rkey(batch, 0, region->mr->rkey);
	if (kv_is_atomic(pair->t))
		req->atomic.compare_add = kv_random(pair->t);
	kv_pair_fill(pair);
	return batch;
}

static u8 *kv_region_shadow(const struct kv_region *region, u32 position)
{
	position += region->head;
	return region->ep->buffer.expected + kv_page_offset(region, position / PAGE_SIZE) +
	       position % PAGE_SIZE;
}

/* Carry out such a request, and compare the whole of both buffers. */
void kv_region_transfer(struct kv_pair *pair, struct kv_region *region, u32 position, u32 length)
{
	struct kv_batch *batch = kv_region_request(pair, region, position, length);
	bool at_requester = region->ep == &pair->from;
	u8 *plain = at_requester ? pair->to.buffer.expected : pair->from.buffer.expected;
	struct kv_test *t = pair->t;

	kv_batch_recv(batch, 0, 1);
	kv_batch_send(batch, 0, 1);
	kv_batch_reap(batch, 0, 1);

	for (u32 done = 0, step; done < batch->length; done += step) {
		u8 *shuffled = kv_region_shadow(region, position + done);

		step = min_t(u32, batch->length - done,
			     PAGE_SIZE - offset_in_page(region->head + position + done));
		kv_request_replay(t, batch->req, at_requester ? shuffled : plain + done,
				  at_requester ? plain + done : shuffled, step);
	}
	kv_pair_verify(pair);
}

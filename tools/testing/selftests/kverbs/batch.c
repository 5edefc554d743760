// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Lists of work requests, with their completions and their data checked. */
#include "kverbs.h"

#define KV_GRH_SIZE	40

bool kv_is_send(const struct kv_test *t)
{
	return t->opcode == IB_WR_SEND || t->opcode == IB_WR_SEND_WITH_IMM ||
	       t->opcode == IB_WR_SEND_WITH_INV;
}

bool kv_is_atomic(const struct kv_test *t)
{
	return t->opcode == IB_WR_ATOMIC_CMP_AND_SWP || t->opcode == IB_WR_ATOMIC_FETCH_AND_ADD;
}

static bool kv_has_immediate(const struct kv_test *t)
{
	return t->opcode == IB_WR_SEND_WITH_IMM || t->opcode == IB_WR_RDMA_WRITE_WITH_IMM;
}

bool kv_consumes_receive(const struct kv_test *t)
{
	return kv_is_send(t) || kv_has_immediate(t);
}

static u32 kv_headroom(const struct kv_test *t)
{
	return t->type == IB_QPT_UD ? KV_GRH_SIZE : 0;
}

/* The length closest to @length that the test's transport and opcode allow. */
u32 kv_clamp(const struct kv_test *t, u32 length)
{
	if (kv_is_atomic(t))
		return KV_ATOMIC_SIZE;
	if (t->type == IB_QPT_UD)
		return min_t(u32, length, ib_mtu_enum_to_int(t->port_attr.active_mtu));
	return length;
}

u64 kv_random(struct kv_test *t)
{
	t->random = t->random * 6364136223846793005ULL + 1442695040888963407ULL;
	return t->random ^ (t->random >> 32);
}

/* Let a one-sided request name its remote address under @rkey. */
void kv_request_set_rkey(struct kv_batch *batch, u32 index, u32 rkey)
{
	struct kv_request *req = &batch->req[index];

	if (kv_is_atomic(batch->pair->t)) {
		req->atomic.remote_addr = req->remote.addr;
		req->atomic.rkey = rkey;
	} else {
		req->rdma.remote_addr = req->remote.addr;
		req->rdma.rkey = rkey;
	}
}

static void kv_request_init(struct kv_batch *batch, u32 index)
{
	struct kv_request *req = &batch->req[index];
	struct kv_pair *pair = batch->pair;
	struct kv_test *t = pair->t;

	req->local.addr = pair->from.buffer.dma + index * batch->slot;
	req->local.length = batch->length;
	req->local.lkey = t->pd->local_dma_lkey;
	req->remote.addr = pair->to.buffer.dma + index * batch->slot;
	req->remote.length = kv_headroom(t) + batch->length;
	req->remote.lkey = t->pd->local_dma_lkey;

	req->received.done = kv_cq_collect;
	req->recv.wr_cqe = &req->received;
	req->recv.sg_list = &req->remote;
	req->recv.num_sge = kv_is_send(t) && req->remote.length;

	req->sent.done = kv_cq_collect;
	req->wr.wr_cqe = &req->sent;
	req->wr.sg_list = &req->local;
	req->wr.num_sge = !!batch->length;
	req->wr.opcode = t->opcode;
	req->wr.send_flags = IB_SEND_SIGNALED;
	req->wr.ex.imm_data = cpu_to_be32(kv_random(t));

	if (t->type == IB_QPT_UD) {
		req->ud.ah = pair->ah;
		req->ud.remote_qpn = pair->to.qp->qp_num;
		req->ud.remote_qkey = pair->to.attr.qkey;
	} else {
		kv_request_set_rkey(batch, index, pair->to.buffer.rkey);
	}
}

struct kv_batch *kv_batch_create(struct kv_pair *pair, u32 count, u32 length)
{
	struct kv_test *t = pair->t;
	struct kv_batch *batch = kt_alloc(struct_size(batch, req, count));

	batch->pair = pair;
	batch->count = count;
	batch->length = kv_clamp(t, length);
	/* With a gap, in which a byte too many shows. */
	batch->slot = ALIGN(kv_headroom(t) + batch->length + 1, KV_ATOMIC_SIZE);
	kt_check(count * batch->slot <= KV_BUFFER_SIZE);

	for (u32 i = 0; i < count; i++)
		kv_request_init(batch, i);
	return batch;
}

/* @whole as @count segments, of which those with a bit in @empty have a length of zero. */
struct ib_sge *kv_segments(struct ib_sge whole, u32 count, u64 empty)
{
	struct ib_sge *sge = kt_alloc(array_size(count, sizeof(*sge)));
	u32 left = count - hweight64(empty);

	kt_check(whole.length >= left);
	for (u32 i = 0; i < count; i++, empty >>= 1) {
		sge[i] = whole;
		sge[i].length = empty & 1 ? 0 : whole.length / left--;
		whole.addr += sge[i].length;
		whole.length -= sge[i].length;
	}
	return sge;
}

/* Let a request name its local bytes in @segments pieces. */
void kv_batch_split(struct kv_batch *batch, u32 index, u32 segments)
{
	struct kv_request *req = &batch->req[index];

	req->wr.sg_list = kv_segments(req->local, segments, 0);
	req->wr.num_sge = segments;
}

/* Inline data is named by its kernel address, and needs no key. */
void kv_batch_inline(struct kv_batch *batch, u32 index)
{
	struct kv_buffer *buffer = &batch->pair->from.buffer;
	struct ib_send_wr *wr = &batch->req[index].wr;

	wr->send_flags |= IB_SEND_INLINE;
	for (int i = 0; i < wr->num_sge; i++) {
		wr->sg_list[i].addr += (uintptr_t)buffer->mem - buffer->dma;
		wr->sg_list[i].lkey = 0;
	}
}

/* Put fresh data in both buffers.  Two of three compare-and-swaps are made to succeed. */
void kv_batch_fill(struct kv_batch *batch)
{
	struct kv_pair *pair = batch->pair;
	struct kv_test *t = pair->t;

	kv_buffer_fill(t, &pair->from.buffer, batch->count * batch->slot);
	kv_buffer_fill(t, &pair->to.buffer, batch->count * batch->slot);
	if (!kv_is_atomic(t))
		return;

	for (u32 i = 0; i < batch->count; i++) {
		u64 *target = (u64 *)(pair->to.buffer.expected + i * batch->slot);

		batch->req[i].atomic.compare_add = i % 3 == 2 ? kv_random(t) : *target;
		batch->req[i].atomic.swap = kv_random(t);
	}
}

/* Post @count receives as one list and return how many were accepted. */
u32 kv_batch_try_recv(struct kv_batch *batch, u32 first, u32 count)
{
	struct kv_request *req = &batch->req[first];
	struct ib_qp *qp = batch->pair->to.qp;
	const struct ib_recv_wr *bad = NULL;
	u32 i;

	for (i = 0; i < count; i++)
		req[i].recv.next = i + 1 < count ? &req[i + 1].recv : NULL;
	if (!(qp->srq ? ib_post_srq_recv(qp->srq, &req->recv, &bad) :
			ib_post_recv(qp, &req->recv, &bad)))
		return count;

	for (i = 0; i < count && bad != &req[i].recv; i++)
		continue;
	kt_check_msg(i < count, "a post failed without naming the receive");
	return i;
}

/* Post @count requests as one list and return how many were accepted. */
u32 kv_batch_try_send(struct kv_batch *batch, u32 first, u32 count)
{
	struct kv_request *req = &batch->req[first];
	const struct ib_send_wr *bad = NULL;
	u32 i;

	for (i = 0; i < count; i++)
		req[i].wr.next = i + 1 < count ? &req[i + 1].wr : NULL;
	if (!ib_post_send(batch->pair->from.qp, &req->wr, &bad))
		return count;

	for (i = 0; i < count && bad != &req[i].wr; i++)
		continue;
	kt_check_msg(i < count, "a post failed without naming the request");
	return i;
}

/* Does nothing if the test's opcode needs no receives. */
void kv_batch_recv(struct kv_batch *batch, u32 first, u32 count)
{
	if (kv_consumes_receive(batch->pair->t))
		kt_check_eq(kv_batch_try_recv(batch, first, count), count);
}

void kv_batch_send(struct kv_batch *batch, u32 first, u32 count)
{
	kt_check_eq(kv_batch_try_send(batch, first, count), count);
}

void kv_batch_post(struct kv_batch *batch)
{
	kv_batch_fill(batch);
	kv_batch_recv(batch, 0, batch->count);
	kv_batch_send(batch, 0, batch->count);
}

static void kv_expect_sent(struct kv_batch *batch, struct kv_request *req)
{
	static const enum ib_wc_opcode completions[] = {
		[IB_WR_SEND] = IB_WC_SEND,
		[IB_WR_SEND_WITH_IMM] = IB_WC_SEND,
		[IB_WR_SEND_WITH_INV] = IB_WC_SEND,
		[IB_WR_RDMA_WRITE] = IB_WC_RDMA_WRITE,
		[IB_WR_RDMA_WRITE_WITH_IMM] = IB_WC_RDMA_WRITE,
		[IB_WR_RDMA_READ] = IB_WC_RDMA_READ,
		[IB_WR_ATOMIC_CMP_AND_SWP] = IB_WC_COMP_SWAP,
		[IB_WR_ATOMIC_FETCH_AND_ADD] = IB_WC_FETCH_ADD,
	};
	struct kv_pair *pair = batch->pair;
	struct kv_test *t = pair->t;
	struct ib_wc wc;

	kv_cq_expect(pair->from.send_cq, &req->sent, IB_WC_SUCCESS, &wc);
	kt_check(wc.qp == pair->from.qp);
	kt_check_eq(wc.opcode, completions[t->opcode]);
	if (t->opcode == IB_WR_RDMA_READ || kv_is_atomic(t))
		kt_check_eq(wc.byte_len, batch->length);
}

static void kv_expect_received(struct kv_batch *batch, struct kv_request *req)
{
	struct kv_pair *pair = batch->pair;
	struct kv_test *t = pair->t;
	struct ib_wc wc;

	kv_cq_expect(pair->to.recv_cq, &req->received, IB_WC_SUCCESS, &wc);
	kt_check(wc.qp == pair->to.qp);
	kt_check_eq(wc.opcode, kv_is_send(t) ? IB_WC_RECV : IB_WC_RECV_RDMA_WITH_IMM);
	kt_check_eq(wc.byte_len, kv_headroom(t) + batch->length);
	kt_check_eq(!!(wc.wc_flags & IB_WC_WITH_IMM), kv_has_immediate(t));
	if (kv_has_immediate(t))
		kt_check(wc.ex.imm_data == req->wr.ex.imm_data);
	kt_check_eq(!!(wc.wc_flags & IB_WC_WITH_INVALIDATE), t->opcode == IB_WR_SEND_WITH_INV);
	if (t->opcode == IB_WR_SEND_WITH_INV)
		kt_check_eq(wc.ex.invalidate_rkey, req->wr.ex.invalidate_rkey);
	if (t->type == IB_QPT_UD)
		kt_check_eq(wc.src_qp, pair->from.qp->qp_num);
	req->recv_wc = wc;
}

void kv_batch_reap(struct kv_batch *batch, u32 first, u32 count)
{
	for (struct kv_request *req = &batch->req[first]; count--; req++) {
		if (req->wr.send_flags & IB_SEND_SIGNALED)
			kv_expect_sent(batch, req);
		if (kv_consumes_receive(batch->pair->t))
			kv_expect_received(batch, req);
	}
}

/* Do to @length expected bytes at each end what @req should have done to the real ones. */
void kv_request_replay(struct kv_test *t, const struct kv_request *req, void *local, void *remote,
		       u32 length)
{
	u64 *word = remote;

	if (t->opcode == IB_WR_RDMA_READ || kv_is_atomic(t))
		memcpy(local, remote, length);
	else
		memcpy(remote, local, length);

	if (t->opcode == IB_WR_ATOMIC_FETCH_AND_ADD)
		*word += req->atomic.compare_add;
	else if (t->opcode == IB_WR_ATOMIC_CMP_AND_SWP && *word == req->atomic.compare_add)
		*word = req->atomic.swap;
}

/* The first @done requests have taken effect, and the others have not. */
void kv_batch_verify(struct kv_batch *batch, u32 done)
{
	struct kv_buffer *local = &batch->pair->from.buffer;
	struct kv_buffer *remote = &batch->pair->to.buffer;
	u32 size = batch->count * batch->slot;
	struct kv_test *t = batch->pair->t;

	/* What the room for the route header holds is not defined. */
	ib_dma_sync_single_for_cpu(t->device, remote->dma, size, DMA_BIDIRECTIONAL);
	for (u32 i = 0, offset = 0; i < done; i++, offset += batch->slot) {
		memcpy(remote->expected + offset, remote->mem + offset, kv_headroom(t));
		kv_request_replay(t, &batch->req[i], local->expected + offset,
				  remote->expected + offset + kv_headroom(t), batch->length);
	}
	kv_buffer_verify(t, local, size);
	kv_buffer_verify(t, remote, size);
}

void kv_batch_finish(struct kv_batch *batch)
{
	kv_batch_reap(batch, 0, batch->count);
	kv_batch_verify(batch, batch->count);
}

void kv_batch_run(struct kv_batch *batch)
{
	kv_batch_post(batch);
	kv_batch_finish(batch);
}

/* Transfer at least @total short messages, @count to a post. */
void kv_stream(struct kv_pair *pair, u32 total, u32 count)
{
	struct kv_batch *batch = kv_batch_create(pair, count, 11);

	for (u32 done = 0; done < total; done += count) {
		kv_batch_run(batch);
		cond_resched();
	}
}

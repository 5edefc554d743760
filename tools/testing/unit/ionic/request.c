// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Slots are laid out here by offset and number, so that a slip in the shared headers shows too. */
#include "request.h"

static const struct {
	uint8_t opcode[2];
	enum ibv_wc_opcode completion;
	bool wakes;
} kinds[] = {
	[IBV_WR_RDMA_WRITE] = { { 4, 0x21 }, IBV_WC_RDMA_WRITE, false },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { { 5, 0x61 }, IBV_WC_RDMA_WRITE, true },
	[IBV_WR_SEND] = { { 0, 0x20 }, IBV_WC_SEND, true },
	[IBV_WR_SEND_WITH_IMM] = { { 2, 0x60 }, IBV_WC_SEND, true },
	[IBV_WR_RDMA_READ] = { { 3, 2 }, IBV_WC_RDMA_READ, false },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { { 6, 4 }, IBV_WC_COMP_SWAP, false },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { { 7, 5 }, IBV_WC_FETCH_ADD, false },
	[IBV_WR_LOCAL_INV] = { { 9, 7 }, IBV_WC_LOCAL_INV, false },
	[IBV_WR_BIND_MW] = { { 10, 8 }, IBV_WC_BIND_MW, false },
	[IBV_WR_SEND_WITH_INV] = { { 1, 0xa0 }, IBV_WC_SEND, true },
};

static struct ibv_mw window = { .type = IBV_MW_TYPE_2, .rkey = 0x11223344 };
static struct ibv_mr region = { .lkey = 0x55667788 };
static struct ionic_ah ah;

enum ibv_wc_opcode request_completion(const struct request *request)
{
	return kinds[request->wr.opcode].completion;
}

static void make_list(struct request *request, int count)
{
	request->wr.sg_list = request->list;
	request->wr.num_sge = count;
	request->length = 0;
	for (struct ibv_sge *sge = request->list; sge < request->list + count; sge++) {
		*sge = (struct ibv_sge){ random_u64(), random_between(0, UINT16_MAX),
					 random_u64() };
		request->length += sge->length;
	}
}

static void make_inline(struct request *request, uint32_t most)
{
	uint32_t length = random_between(0, 1) ? most : random_between(0, most);
	uint32_t cut = random_between(0, length);

	make_list(request, 2);
	random_fill(request->data, length);
	request->list[0] = (struct ibv_sge){ (uintptr_t)request->data, cut, 0 };
	request->list[1] = (struct ibv_sge){ (uintptr_t)request->data + cut, length - cut, 0 };
	request->length = length;
	request->wr.send_flags |= IBV_SEND_INLINE;
}

void request_make_recv(struct request *request, const struct ibv_qp_cap *cap)
{
	request->wr = (struct ibv_send_wr){ .wr_id = random_u64() };
	make_list(request, random_between(0, cap->max_recv_sge));
}

void request_make_send(struct request *request, struct ibv_qp *qp, const struct ibv_qp_cap *cap)
{
	struct ibv_send_wr *wr = &request->wr;

	random_fill(wr, sizeof(*wr));
	wr->next = NULL;
	wr->send_flags &= IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED;
	wr->opcode = random_between(0, ARRAY_SIZE(kinds) - 1);
	if (qp->qp_type == IBV_QPT_UD) {
		wr->opcode = random_between(IBV_WR_SEND, IBV_WR_SEND_WITH_IMM);
		ah.number = htobe32(FAKE_AH);
		wr->wr.ud.ah = &ah.verbs;
	}

	switch (wr->opcode) {
	case IBV_WR_ATOMIC_CMP_AND_SWP:
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		make_list(request, 1);
		request->length = request->list->length = 8;
		break;
	case IBV_WR_BIND_MW:
		wr->bind_mw.mw = &window;
		wr->bind_mw.bind_info.mr = &region;
		wr->bind_mw.bind_info.mw_access_flags &= 0x2e;
		fallthrough;
	case IBV_WR_LOCAL_INV:
		make_list(request, 0);
		break;
	default:
		if (wr->opcode != IBV_WR_RDMA_READ && !random_between(0, 2))
			make_inline(request, cap->max_inline_data);
		else
			make_list(request, random_between(0, cap->max_send_sge));
	}
}

static void put(uint8_t *slot, size_t offset, size_t size, uint64_t value)
{
	while (size--) {
		slot[offset + size] = value;
		value >>= 8;
	}
}

/* These three return how many bytes of the slot the device will read. */
static size_t put_list(uint8_t *slot, const struct request *request, bool spec)
{
	int count = request->wr.num_sge;
	size_t width = count > 8 ? 2 : 4, at = 32;

	slot[9] = count;
	if (spec && count > 2) {
		slot[10] |= count > 8 ? 0x20 : 0x10;
		for (int i = 0; i < count; i++)
			put(slot, 32 + i * width, width, request->list[i].length);
		at = 64;
	}
	for (int i = 0; i < count; i++, at += 16) {
		put(slot, at, 8, request->list[i].addr);
		put(slot, at + 8, 4, request->list[i].length);
		put(slot, at + 12, 4, request->list[i].lkey);
	}
	return at;
}

static size_t put_atomic(uint8_t *slot, const struct request *request)
{
	const struct ibv_send_wr *wr = &request->wr;
	bool adds = wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;

	slot[9] = 1;
	put(slot, 16, 8, wr->wr.atomic.remote_addr);
	put(slot, 24, 4, wr->wr.atomic.rkey);
	put(slot, 28, 8, adds ? wr->wr.atomic.compare_add : wr->wr.atomic.swap);
	put(slot, 36, 8, adds ? 0 : wr->wr.atomic.compare_add);
	put(slot, 48, 8, request->list->addr);
	if (fake.device.version == 2) {
		put(slot, 44, 4, request->list->lkey);
		return 56;
	}
	put(slot, 56, 4, 8);
	put(slot, 60, 4, request->list->lkey);
	return 64;
}

static size_t put_send(uint8_t *slot, const struct request *request, enum ibv_qp_type type,
		       bool spec)
{
	const struct ibv_send_wr *wr = &request->wr;
	enum ibv_wr_opcode opcode = wr->opcode;

	slot[8] = kinds[opcode].opcode[fake.device.version - 1];
	slot[11] |= wr->send_flags & IBV_SEND_FENCE ? 1 : 0;
	slot[11] |= wr->send_flags & IBV_SEND_SOLICITED && kinds[opcode].wakes ? 2 : 0;
	slot[11] |= wr->send_flags & IBV_SEND_SIGNALED ? 8 : 0;

	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		return put_atomic(slot, request);
	if (opcode == IBV_WR_BIND_MW) {
		slot[9] = wr->bind_mw.rkey;
		put(slot, 12, 4, window.rkey);
		put(slot, 16, 8, wr->bind_mw.bind_info.addr);
		put(slot, 24, 8, wr->bind_mw.bind_info.length);
		put(slot, 32, 4, region.lkey);
		put(slot, 36, 2, 0xc000 | wr->bind_mw.bind_info.mw_access_flags);
		return 38;
	}

	if (opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		put(slot, 12, 4, be32toh(wr->imm_data));
	if (opcode == IBV_WR_SEND_WITH_INV || opcode == IBV_WR_LOCAL_INV)
		put(slot, 12, 4, wr->invalidate_rkey);
	if (type == IBV_QPT_UD) {
		put(slot, 16, 4, FAKE_AH);
		put(slot, 20, 4, wr->wr.ud.remote_qpn);
		put(slot, 24, 4, wr->wr.ud.remote_qkey);
	} else if (opcode <= IBV_WR_RDMA_WRITE_WITH_IMM || opcode == IBV_WR_RDMA_READ) {
		put(slot, 16, 8, wr->wr.rdma.remote_addr);
		put(slot, 24, 4, wr->wr.rdma.rkey);
	}

	put(slot, 28, 4, request->length);
	if (!(wr->send_flags & IBV_SEND_INLINE))
		return put_list(slot, request, spec);
	slot[11] |= 4;
	memcpy(slot + 32, request->data, request->length);
	return 32 + request->length;
}

void request_check_slot(const struct request *request, const struct fake_wq *wq,
			enum ibv_qp_type type, enum ionic_side side, const void *slot)
{
	uint32_t counter = wq->fetched - 1, index = counter & wq->ring.mask;
	uint8_t wanted[2 * LARGEST_SLOT] = { index, index >> 8 };
	size_t size;

	if (side == IONIC_SEND) {
		wanted[11] = counter >> wq->ring.depth_shift & 1 ? 0 : 0x10;
		size = put_send(wanted, request, type, wq->spec_sges);
	} else {
		put(wanted, 12, 4, request->length);
		size = put_list(wanted, request, wq->spec_sges);
	}

	check(size <= BIT(wq->ring.stride_shift) - (wq->express ? 8 : 0));
	for (size_t i = 0; i < MAX(size, 56); i++)
		if (((const uint8_t *)slot)[i] != wanted[i])
			fail("byte %zu of a slot for opcode %d is %#x instead of %#x", i,
			     request->wr.opcode, ((const uint8_t *)slot)[i], wanted[i]);
}

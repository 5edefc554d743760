// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdlib.h>

#include "message.h"

#define RECV_ID_BIT (1ULL << 63)

/* Above 32 bits, so that a truncated identifier shows. */
static uint64_t next_id = 0x100000000;

bool opcode_is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM ||
	       opcode == IBV_WR_SEND_WITH_INV;
}

bool opcode_is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

bool opcode_has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool opcode_consumes_receive(enum ibv_wr_opcode opcode)
{
	return opcode_is_send(opcode) || opcode_has_immediate(opcode);
}

/* The remote access right that a one-sided request needs. */
unsigned int opcode_right(enum ibv_wr_opcode opcode)
{
	if (opcode_is_atomic(opcode))
		return IBV_ACCESS_REMOTE_ATOMIC;
	return opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

enum ibv_wc_opcode opcode_completion(enum ibv_wr_opcode opcode)
{
	switch (opcode) {
	case IBV_WR_RDMA_WRITE:
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		return IBV_WC_RDMA_WRITE;
	case IBV_WR_RDMA_READ:
		return IBV_WC_RDMA_READ;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		return IBV_WC_COMP_SWAP;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		return IBV_WC_FETCH_ADD;
	default:
		return IBV_WC_SEND;
	}
}

static enum ibv_qp_type pair_type(struct pair pair)
{
	return pair.from->qp->qp_type;
}

uint32_t pair_headroom(struct pair pair)
{
	return pair_type(pair) == IBV_QPT_UD ? GRH_SIZE : 0;
}

uint32_t pair_clamp(struct pair pair, uint32_t wanted)
{
	const struct rig *rig = pair.from->rig;

	return MIN(wanted, pair_type(pair) == IBV_QPT_UD ? rig_mtu(rig) : rig->port.max_msg_sz);
}

static void segments_append(struct segments *list, struct region *region, size_t offset,
			    uint32_t length)
{
	check(list->count < MAX_SEGMENTS && offset + length <= region->size);
	list->region[list->count] = region;
	list->sge[list->count++] = (struct ibv_sge){
		.addr = region->base + offset,
		.length = length,
		.lkey = region->mr->lkey,
	};
}

/* Several devices take a length of zero for 2 GiB, so that adds nothing here. */
void segments_add(struct segments *list, struct region *region, size_t offset, uint32_t length)
{
	if (length)
		segments_append(list, region, offset, length);
}

void segments_add_empty(struct segments *list, struct region *region, size_t offset)
{
	segments_append(list, region, offset, 0);
}

static size_t segment_offset(const struct segments *list, int i)
{
	return list->sge[i].addr - list->region[i]->base;
}

static uint32_t segments_length(const struct segments *list)
{
	uint32_t length = 0;

	for (int i = 0; i < list->count; i++)
		length += list->sge[i].length;
	return length;
}

/* The shadow of byte @position of @list; @room is how many bytes follow in its segment. */
static uint8_t *segments_shadow(const struct segments *list, uint32_t position, uint32_t *room)
{
	for (int i = 0; i < list->count; i++) {
		if (position < list->sge[i].length) {
			*room = list->sge[i].length - position;
			list->region[i]->dirty = true;
			return list->region[i]->expected + segment_offset(list, i) + position;
		}
		position -= list->sge[i].length;
	}
	fail("the message does not fit its scatter list");
}

static void segments_copy(const struct segments *to, uint32_t headroom, const struct segments *from,
			  uint32_t length)
{
	for (uint32_t done = 0, step; done < length; done += step) {
		uint32_t to_room, from_room;
		uint8_t *target = segments_shadow(to, headroom + done, &to_room);
		uint8_t *source = segments_shadow(from, done, &from_room);

		step = MIN(MIN(to_room, from_room), length - done);
		memcpy(target, source, step);
	}
}

static void segments_accept(const struct segments *list, uint32_t length)
{
	for (int i = 0; length; i++) {
		uint32_t step = MIN(length, list->sge[i].length);

		region_accept(list->region[i], segment_offset(list, i), step);
		length -= step;
	}
}

/* A signalled message without data. */
void message_init(struct message *msg, struct pair pair, enum ibv_wr_opcode opcode)
{
	msg->pair = pair;
	msg->keep_source = false;
	msg->local.count = 0;
	msg->remote.count = 0;
	msg->wr = (struct ibv_send_wr){
		.wr_id = next_id++,
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
	};

	if (opcode_has_immediate(opcode))
		msg->wr.imm_data = random_u64();
	if (opcode_is_atomic(opcode)) {
		msg->wr.wr.atomic.compare_add = random_u64();
		msg->wr.wr.atomic.swap = random_u64();
	}
	if (pair_type(pair) == IBV_QPT_UD) {
		msg->wr.wr.ud.ah = pair.from->ah;
		msg->wr.wr.ud.remote_qpn = pair.to->qp->qp_num;
		msg->wr.wr.ud.remote_qkey = pair.to->attr.qkey;
	}
}

/* A message between the buffers of the two ends.  A compare-and-swap is set up to succeed. */
void message_init_at(struct message *msg, struct pair pair, enum ibv_wr_opcode opcode,
		     size_t local_offset, size_t remote_offset, uint32_t length)
{
	message_init(msg, pair, opcode);
	segments_add(&msg->local, pair.from->buffer, local_offset, length);
	segments_add(&msg->remote, pair.to->buffer, remote_offset, pair_headroom(pair) + length);

	if (opcode == IBV_WR_ATOMIC_CMP_AND_SWP)
		memcpy(&msg->wr.wr.atomic.compare_add, pair.to->buffer->expected + remote_offset,
		       ATOMIC_SIZE);
}

/* @count messages of the rig's opcode, in slots of the buffers with gaps between them. */
struct message *messages_create(struct pair pair, unsigned int count, uint32_t length)
{
	enum ibv_wr_opcode opcode = pair.from->rig->opcode;
	struct message *msgs = zalloc(count, sizeof(*msgs));
	size_t slot;

	if (opcode_is_atomic(opcode))
		length = ATOMIC_SIZE;
	slot = roundup(pair_headroom(pair) + length + 1, ATOMIC_SIZE);

	for (unsigned int i = 0; i < count; i++)
		message_init_at(&msgs[i], pair, opcode, i * slot, i * slot, length);
	return msgs;
}

uint64_t message_recv_id(const struct message *msg)
{
	return msg->wr.wr_id | RECV_ID_BIT;
}

struct ibv_recv_wr message_recv_wr(struct message *msg)
{
	return (struct ibv_recv_wr){
		.wr_id = message_recv_id(msg),
		.sg_list = msg->remote.sge,
		.num_sge = opcode_is_send(msg->wr.opcode) ? msg->remote.count : 0,
	};
}

/* Post the receives that @msgs will consume, as one list. */
void messages_post_recv(struct message *msgs, unsigned int count)
{
	struct ibv_recv_wr *wrs = zalloc(count, sizeof(*wrs));
	unsigned int used = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (!opcode_consumes_receive(msgs[i].wr.opcode))
			continue;
		wrs[used] = message_recv_wr(&msgs[i]);
		if (used)
			wrs[used - 1].next = &wrs[used];
		used++;
	}
	if (used)
		endpoint_post_recv(msgs->pair.to, wrs);
	free(wrs);
}

static void message_seal(struct message *msg)
{
	struct ibv_send_wr *wr = &msg->wr;
	struct segments *source = wr->opcode == IBV_WR_RDMA_READ ? &msg->remote : &msg->local;

	/* Fresh data, or a message sent twice would pass with its second copy lost. */
	for (int i = 0; i < source->count && !msg->keep_source; i++)
		region_scramble(source->region[i], segment_offset(source, i),
				source->sge[i].length);

	wr->sg_list = msg->local.sge;
	wr->num_sge = msg->local.count;
	if (opcode_is_send(wr->opcode) || !msg->remote.count)
		return;

	if (opcode_is_atomic(wr->opcode)) {
		wr->wr.atomic.remote_addr = msg->remote.sge[0].addr;
		wr->wr.atomic.rkey = msg->remote.region[0]->mr->rkey;
	} else {
		wr->wr.rdma.remote_addr = msg->remote.sge[0].addr;
		wr->wr.rdma.rkey = msg->remote.region[0]->mr->rkey;
	}
}

/* Fills the sources, and returns the requests as one list. */
struct ibv_send_wr *messages_link(struct message *msgs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		message_seal(&msgs[i]);
		msgs[i].wr.next = i + 1 < count ? &msgs[i + 1].wr : NULL;
	}
	return &msgs->wr;
}

/* Post @msgs as one list and return how many were accepted. */
unsigned int messages_try_send(struct message *msgs, unsigned int count)
{
	struct ibv_send_wr *bad = NULL;

	if (!ibv_post_send(msgs->pair.from->qp, messages_link(msgs, count), &bad))
		return count;

	for (unsigned int i = 0; i < count; i++)
		if (bad == &msgs[i].wr)
			return i;
	fail("a post failed without naming the request");
}

void messages_send(struct message *msgs, unsigned int count)
{
	check_eq(messages_try_send(msgs, count), count);
}

void messages_post(struct message *msgs, unsigned int count)
{
	messages_post_recv(msgs, count);
	messages_send(msgs, count);
}

void message_check_sent(struct message *msg, const struct ibv_wc *wc)
{
	check_eq(wc->wr_id, msg->wr.wr_id);
	check_eq(wc->status, IBV_WC_SUCCESS);
	check_eq(wc->opcode, opcode_completion(msg->wr.opcode));
	check_eq(wc->qp_num, msg->pair.from->qp->qp_num);
	if (msg->wr.opcode == IBV_WR_RDMA_READ || opcode_is_atomic(msg->wr.opcode))
		check_eq(wc->byte_len, segments_length(&msg->local));
}

void message_expect_sent(struct message *msg)
{
	struct ibv_wc wc = cq_expect(msg->pair.from->qp->send_cq, msg->wr.wr_id, IBV_WC_SUCCESS);

	message_check_sent(msg, &wc);
}

void message_expect_received(struct message *msg)
{
	enum ibv_wr_opcode opcode = msg->wr.opcode;
	struct ibv_qp *qp = msg->pair.to->qp;
	struct ibv_wc *wc = &msg->received;

	*wc = cq_expect(qp->recv_cq, message_recv_id(msg), IBV_WC_SUCCESS);
	check_eq(wc->opcode, opcode_is_send(opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM);
	check_eq(wc->qp_num, qp->qp_num);
	check_eq(wc->byte_len, pair_headroom(msg->pair) + segments_length(&msg->local));
	check_eq(!!(wc->wc_flags & IBV_WC_WITH_IMM), opcode_has_immediate(opcode));
	if (opcode_has_immediate(opcode))
		check_eq(wc->imm_data, msg->wr.imm_data);
	check_eq(!!(wc->wc_flags & IBV_WC_WITH_INV), opcode == IBV_WR_SEND_WITH_INV);
	if (opcode == IBV_WR_SEND_WITH_INV)
		check_eq(wc->invalidated_rkey, msg->wr.invalidate_rkey);
	if (qp->qp_type == IBV_QPT_UD)
		check_eq(wc->src_qp, msg->pair.from->qp->qp_num);
}

/* Even an unsignalled request completes when it is flushed. */
void messages_expect_send_flush(struct message *msgs, unsigned int count)
{
	for (struct message *msg = msgs; msg < msgs + count; msg++)
		cq_expect(msg->pair.from->qp->send_cq, msg->wr.wr_id, IBV_WC_WR_FLUSH_ERR);
}

void messages_expect_recv_flush(struct message *msgs, unsigned int count)
{
	for (struct message *msg = msgs; msg < msgs + count; msg++)
		if (opcode_consumes_receive(msg->wr.opcode))
			cq_expect(msg->pair.to->qp->recv_cq, message_recv_id(msg),
				  IBV_WC_WR_FLUSH_ERR);
}

static void replay_atomic(struct message *msg)
{
	uint32_t room;
	uint8_t *target = segments_shadow(&msg->remote, 0, &room);
	uint64_t value;

	segments_copy(&msg->local, 0, &msg->remote, ATOMIC_SIZE);

	memcpy(&value, target, sizeof(value));
	if (msg->wr.opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
		value += msg->wr.wr.atomic.compare_add;
	else if (value == msg->wr.wr.atomic.compare_add)
		value = msg->wr.wr.atomic.swap;
	memcpy(target, &value, sizeof(value));
}

/* Do to the shadows what @msg should have done to the memory. */
void message_replay(struct message *msg)
{
	uint32_t length = segments_length(&msg->local);
	uint32_t headroom = pair_headroom(msg->pair);

	if (opcode_is_atomic(msg->wr.opcode)) {
		replay_atomic(msg);
	} else if (msg->wr.opcode == IBV_WR_RDMA_READ) {
		segments_copy(&msg->local, 0, &msg->remote, length);
	} else {
		segments_accept(&msg->remote, headroom);
		segments_copy(&msg->remote, headroom, &msg->local, length);
	}
}

static void segments_verify(const struct segments *list, bool wait)
{
	for (int i = 0; i < list->count; i++) {
		if (!list->region[i]->dirty)
			continue;
		if (wait)
			region_await(list->region[i]);
		else
			region_verify(list->region[i]);
	}
}

/* Compare the whole of every region that @msgs touched. */
void messages_verify(struct message *msgs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		/* An unreliable write completes when it has left, not when it has arrived. */
		segments_verify(&msgs[i].remote, pair_type(msgs[i].pair) == IBV_QPT_UC);
		segments_verify(&msgs[i].local, false);
	}
}

/* Check the completions of @msgs, in order, and then the data. */
void messages_finish(struct message *msgs, unsigned int count)
{
	for (struct message *msg = msgs; msg < msgs + count; msg++) {
		if (msg->wr.send_flags & IBV_SEND_SIGNALED || msg->pair.from->signal_all)
			message_expect_sent(msg);
		if (opcode_consumes_receive(msg->wr.opcode))
			message_expect_received(msg);
		message_replay(msg);
	}
	messages_verify(msgs, count);
}

void transfer(struct message *msgs, unsigned int count)
{
	messages_post(msgs, count);
	messages_finish(msgs, count);
}

/* Carry out a write, but leave its completion in the CQ. */
void message_deliver(struct message *msg)
{
	messages_send(msg, 1);
	message_replay(msg);
	region_await(msg->remote.region[0]);
}

/* Show that @pair carries data. */
void pair_exercise(struct pair pair)
{
	struct message *msg = messages_create(pair, 1, 61);

	transfer(msg, 1);
	free(msg);
}

/* Transfer at least @total short messages, @batch to a post. */
void pair_stream(struct pair pair, unsigned int total, unsigned int batch)
{
	struct message *msgs = messages_create(pair, batch, 11);

	for (unsigned int done = 0; done < total; done += batch) {
		doing("after %u messages", done);
		for (unsigned int i = 0; i < batch; i++)
			msgs[i].wr.wr_id = next_id++;
		transfer(msgs, batch);
	}
	free(msgs);
}

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Work requests between the two ends of a pair, with their completions and data checked. */
#ifndef SELFTESTS_MESSAGE_H
#define SELFTESTS_MESSAGE_H

#include "endpoint.h"

#define MAX_SEGMENTS 64
#define ATOMIC_SIZE 8

struct segments {
	int count;
	struct ibv_sge sge[MAX_SEGMENTS];
	struct region *region[MAX_SEGMENTS];
};

struct message {
	struct pair pair;
	/* A case may change the flags and the operands of an atomic before posting. */
	struct ibv_send_wr wr;
	/* The requester's gather or scatter list. */
	struct segments local;
	/* The scatter list of the receive for a send, or else the one RDMA target. */
	struct segments remote;
	/* Send the source as it is, instead of filling it afresh. */
	bool keep_source;
	/* What the responder saw, once the message is complete. */
	struct ibv_wc received;
};

bool opcode_is_send(enum ibv_wr_opcode opcode);
bool opcode_is_atomic(enum ibv_wr_opcode opcode);
bool opcode_has_immediate(enum ibv_wr_opcode opcode);
bool opcode_consumes_receive(enum ibv_wr_opcode opcode);
unsigned int opcode_right(enum ibv_wr_opcode opcode);
enum ibv_wc_opcode opcode_completion(enum ibv_wr_opcode opcode);

/* The bytes that precede the payload in a receive, and the longest payload up to @wanted. */
uint32_t pair_headroom(struct pair pair);
uint32_t pair_clamp(struct pair pair, uint32_t wanted);

void segments_add(struct segments *list, struct region *region, size_t offset, uint32_t length);
void segments_add_empty(struct segments *list, struct region *region, size_t offset);

void message_init(struct message *msg, struct pair pair, enum ibv_wr_opcode opcode);
void message_init_at(struct message *msg, struct pair pair, enum ibv_wr_opcode opcode,
		     size_t local_offset, size_t remote_offset, uint32_t length);
struct message *messages_create(struct pair pair, unsigned int count, uint32_t length);
uint64_t message_recv_id(const struct message *msg);
struct ibv_recv_wr message_recv_wr(struct message *msg);

/* The steps of a transfer, for cases that do something in between. */
void messages_post_recv(struct message *msgs, unsigned int count);
struct ibv_send_wr *messages_link(struct message *msgs, unsigned int count);
unsigned int messages_try_send(struct message *msgs, unsigned int count);
void messages_send(struct message *msgs, unsigned int count);
void messages_post(struct message *msgs, unsigned int count);
void message_check_sent(struct message *msg, const struct ibv_wc *wc);
void message_expect_sent(struct message *msg);
void message_expect_received(struct message *msg);
void messages_expect_send_flush(struct message *msgs, unsigned int count);
void messages_expect_recv_flush(struct message *msgs, unsigned int count);
void message_replay(struct message *msg);
void messages_verify(struct message *msgs, unsigned int count);
void messages_finish(struct message *msgs, unsigned int count);

void transfer(struct message *msgs, unsigned int count);
void message_deliver(struct message *msg);
void pair_exercise(struct pair pair);
void pair_stream(struct pair pair, unsigned int total, unsigned int batch);

#endif

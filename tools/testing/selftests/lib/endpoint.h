/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A queue pair with its completion queues and a buffer, and two of them joined in loopback. */
#ifndef SELFTESTS_ENDPOINT_H
#define SELFTESTS_ENDPOINT_H

#include "region.h"

#define DEFAULT_DEPTH 16
#define DEFAULT_BUFFER (64 * 1024)

/* The room that a UD receive keeps for a global route header. */
#define GRH_SIZE 40

#define PSN_MASK 0xffffff
#define RNR_RETRY_FOREVER 7

/* 67 ms, for cases that wait for the retries to run out. */
#define SHORT_ACK_TIMEOUT 14

/* Whatever is left zero gets a default. */
struct endpoint_config {
	uint32_t depth;
	uint32_t send_sge;
	uint32_t recv_sge;
	uint32_t inline_data;
	size_t buffer;
	bool signal_all;
	struct ibv_cq *send_cq;
	struct ibv_cq *recv_cq;
	struct ibv_srq *srq;
};

/* What one end must know about the other. */
struct address {
	union ibv_gid gid;
	uint32_t qpn;
	uint32_t psn;
	uint16_t lid;
	uint8_t mtu;
	uint8_t responder_resources;
};

struct endpoint {
	struct rig *rig;
	struct ibv_qp *qp;
	struct region *buffer;
	/* What the device granted. */
	struct ibv_qp_cap cap;
	bool signal_all;
	/* What the next transitions will set; a case may change it beforehand. */
	struct ibv_qp_attr attr;
	/* The peer of a UD endpoint. */
	struct ibv_ah *ah;
};

struct pair {
	struct endpoint *from;
	struct endpoint *to;
};

struct endpoint *endpoint_create(struct rig *rig, const struct endpoint_config *config);
bool endpoint_receives(const struct endpoint *ep);
struct address endpoint_address(const struct endpoint *ep);
void endpoint_set_peer(struct endpoint *ep, struct address peer);
int endpoint_mask(const struct endpoint *ep, enum ibv_qp_state state);
void endpoint_move(struct endpoint *ep, enum ibv_qp_state state);
void endpoint_start(struct endpoint *ep);
enum ibv_qp_state endpoint_state(const struct endpoint *ep);
void endpoint_await_state(const struct endpoint *ep, enum ibv_qp_state state);
void endpoint_post_recv(struct endpoint *ep, struct ibv_recv_wr *wr);
uint32_t inline_capacity(struct rig *rig, uint32_t wanted);

struct pair pair_create(struct rig *rig, const struct endpoint_config *config);
void pair_set_peers(struct pair pair);
void pair_connect(struct pair pair);
struct pair pair_open(struct rig *rig, const struct endpoint_config *config);
struct pair pair_join(struct endpoint *from, struct endpoint *to);
struct pair pair_reversed(struct pair pair);
void pair_restart(struct pair pair);
void pair_verify(struct pair pair);

#endif

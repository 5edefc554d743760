/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A consumer of the kernel's verbs that checks what a driver does with them. */
#ifndef KVERBS_H
#define KVERBS_H

#include <linux/kfifo.h>
#include <linux/sizes.h>
#include <linux/wait.h>
#include <rdma/ib_verbs.h>

#include "runner.h"

/* How long something that must happen may take, and how long to watch for what must not. */
#define KV_TIMEOUT	(15 * HZ)
#define KV_QUIET_MS	50

#define KV_DEPTH	16
#define KV_BUFFER_PAGES	16
#define KV_BUFFER_SIZE	(KV_BUFFER_PAGES * PAGE_SIZE)
#define KV_ATOMIC_SIZE	8

enum kv_variant {
	KV_RC_SEND	= BIT(0),
	KV_RC_SEND_IMM	= BIT(1),
	KV_RC_WRITE	= BIT(2),
	KV_RC_WRITE_IMM	= BIT(3),
	KV_RC_READ	= BIT(4),
	KV_RC_CMP_SWAP	= BIT(5),
	KV_RC_FETCH_ADD	= BIT(6),
	KV_UC_SEND	= BIT(7),
	KV_UC_WRITE_IMM	= BIT(8),
	KV_UD_SEND	= BIT(9),
	KV_UD_SEND_IMM	= BIT(10),

	KV_SENDS	= KV_RC_SEND | KV_UC_SEND | KV_UD_SEND,
	KV_IMMEDIATES	= KV_RC_SEND_IMM | KV_RC_WRITE_IMM | KV_UC_WRITE_IMM | KV_UD_SEND_IMM,
	KV_ATOMICS	= KV_RC_CMP_SWAP | KV_RC_FETCH_ADD,
};

struct kv_test;

struct kv_case {
	const char *name;
	void (*run)(struct kv_test *t);
	unsigned int variants;
	/* It runs only when it is named in full. */
	bool by_name;
};

#define KV_CASE(function, mask) { .name = #function, .run = function, .variants = (mask) }

/* One variant of one case, while it runs. */
struct kv_test {
	struct ib_device *device;
	struct ib_pd *pd;
	u32 port;
	struct ib_port_attr port_attr;
	/* The port's own address. */
	struct rdma_ah_attr loopback;
	enum ib_qp_type type;
	enum ib_wr_opcode opcode;
	u64 random;
	const struct kv_case *test_case;
};

extern const struct kv_case kv_post_cases[];
extern const struct kv_case kv_cq_cases[];
extern const struct kv_case kv_mr_cases[];
extern const struct kv_case kv_rw_cases[];
extern const struct kv_case kv_ah_cases[];
extern const struct kv_case kv_cost_cases[];

/* port.c */

/* From the least to the most likely to have been meant. */
enum kv_gid_kind {
	KV_GID_UNUSED,
	KV_GID_NOT_IP,
	KV_GID_LINK_LOCAL,
	KV_GID_ON_VLAN,
	KV_GID_IPV6,
	KV_GID_IPV4,
};

enum kv_gid_kind kv_gid_kind(struct kv_test *t, int index);
void kv_use_gid(struct kv_test *t, int index);
void kv_use_new_pd(struct kv_test *t, unsigned int flags);
void kv_choose_port(struct kv_test *t);

/* queue.c */

/* Either the core polls the CQ and @done collects the results, or it is raw and the case polls. */
struct kv_cq {
	struct ib_cq *cq;
	bool raw;
	DECLARE_KFIFO_PTR(done, struct ib_wc);
	atomic_t events;
	wait_queue_head_t wait;
};

struct kv_events {
	unsigned long seen;
	wait_queue_head_t wait;
};

struct kv_srq {
	struct ib_srq *srq;
	u32 depth;
	struct kv_events events;
};

struct kv_buffer {
	struct ib_device *device;
	const char *side;
	u8 *mem;
	u8 *expected;
	u64 dma;
	u32 rkey;
};

/* Whatever is left zero gets a default.  The CQs and the SRQ are for the end that uses them. */
struct kv_config {
	u32 depth;
	u32 send_sge;
	u32 recv_sge;
	u32 inline_data;
	u32 rw_contexts;
	struct kv_cq *send_cq;
	struct kv_cq *recv_cq;
	struct kv_srq *srq;
};

struct kv_endpoint {
	struct ib_qp *qp;
	struct ib_qp_cap cap;
	struct ib_qp_attr attr;
	struct kv_cq *send_cq;
	struct kv_cq *recv_cq;
	struct kv_buffer buffer;
	struct kv_events events;
};

struct kv_pair {
	struct kv_test *t;
	struct kv_endpoint from;
	struct kv_endpoint to;
	struct ib_ah *ah;
};

struct kv_cq *kv_cq_create(struct kv_test *t, int entries, int vector,
			   enum ib_poll_context context);
struct kv_cq *kv_raw_cq_create(struct kv_test *t, int entries);
void kv_cq_collect(struct ib_cq *ibcq, struct ib_wc *wc);
bool kv_cq_take(struct kv_cq *cq, struct ib_wc *wc);
void kv_cq_wait(struct kv_cq *cq, struct ib_wc *wc);
void kv_cq_expect(struct kv_cq *cq, struct ib_cqe *cqe, enum ib_wc_status status,
		  struct ib_wc *wc);
void kv_cq_expect_empty(struct kv_cq *cq);
void kv_expect_event(struct kv_events *events, enum ib_event_type type);
struct kv_srq *kv_srq_create(struct kv_test *t, u32 depth);
void kv_buffer_publish(struct kv_test *t, struct kv_buffer *buffer, u32 size);
void kv_buffer_fill(struct kv_test *t, struct kv_buffer *buffer, u32 size);
void kv_buffer_verify(struct kv_test *t, struct kv_buffer *buffer, u32 size);
int kv_remote_access(const struct kv_test *t);
void kv_move(struct kv_endpoint *ep, enum ib_qp_state state);
void kv_start(struct kv_endpoint *ep);
void kv_move_responder(struct kv_pair *pair);
struct kv_pair *kv_pair_create(struct kv_test *t, const struct kv_config *config);
struct kv_pair *kv_pair_open(struct kv_test *t, const struct kv_config *config);
void kv_pair_restart(struct kv_pair *pair);
void kv_pair_fill(struct kv_pair *pair);
void kv_pair_verify(struct kv_pair *pair);

/* batch.c */

struct kv_request {
	union {
		struct ib_send_wr wr;
		struct ib_rdma_wr rdma;
		struct ib_atomic_wr atomic;
		struct ib_ud_wr ud;
	};
	struct ib_recv_wr recv;
	struct ib_cqe sent;
	struct ib_cqe received;
	struct ib_sge local;
	struct ib_sge remote;
	/* The completion of the receive, once it has been checked. */
	struct ib_wc recv_wc;
};

/* Requests of one length and of the test's opcode, each with a slot in both buffers. */
struct kv_batch {
	struct kv_pair *pair;
	u32 count;
	u32 length;
	u32 slot;
	struct kv_request req[];
};

bool kv_is_send(const struct kv_test *t);
bool kv_is_atomic(const struct kv_test *t);
bool kv_consumes_receive(const struct kv_test *t);
u64 kv_random(struct kv_test *t);
u32 kv_clamp(const struct kv_test *t, u32 length);
struct kv_batch *kv_batch_create(struct kv_pair *pair, u32 count, u32 length);
void kv_request_set_rkey(struct kv_batch *batch, u32 index, u32 rkey);
void kv_request_replay(struct kv_test *t, const struct kv_request *req, void *local, void *remote,
		       u32 length);
struct ib_sge *kv_segments(struct ib_sge whole, u32 count, u64 empty);
void kv_batch_split(struct kv_batch *batch, u32 index, u32 segments);
void kv_batch_inline(struct kv_batch *batch, u32 index);
void kv_batch_fill(struct kv_batch *batch);
u32 kv_batch_try_recv(struct kv_batch *batch, u32 first, u32 count);
u32 kv_batch_try_send(struct kv_batch *batch, u32 first, u32 count);
void kv_batch_recv(struct kv_batch *batch, u32 first, u32 count);
void kv_batch_send(struct kv_batch *batch, u32 first, u32 count);
void kv_batch_post(struct kv_batch *batch);
void kv_batch_reap(struct kv_batch *batch, u32 first, u32 count);
void kv_batch_verify(struct kv_batch *batch, u32 done);
void kv_batch_finish(struct kv_batch *batch);
void kv_batch_run(struct kv_batch *batch);
void kv_stream(struct kv_pair *pair, u32 total, u32 count);

/* region.c */

/* A region for fast registration, with the requests that begin and end its use. */
struct kv_region {
	struct kv_test *t;
	struct kv_endpoint *ep;
	struct ib_mr *mr;
	u32 shuffle;
	u32 head;
	struct ib_reg_wr reg;
	struct ib_cqe registered;
	/* After a mapping, this names the key from before it. */
	struct ib_send_wr inv;
	struct ib_cqe invalidated;
};

bool kv_has_fast_registration(const struct kv_test *t);
struct kv_region *kv_region_create(struct kv_test *t, struct kv_endpoint *ep, u32 pages);
void kv_region_map_range(struct kv_region *region, u32 offset, u32 length);
int kv_region_try_map(struct kv_region *region, u32 pages, u32 head, u32 tail);
void kv_region_map(struct kv_region *region, u32 pages, u32 head, u32 tail);
void kv_region_expect_done(struct kv_region *region, const struct ib_send_wr *wr);
void kv_region_register(struct kv_region *region);
void kv_region_invalidate(struct kv_region *region);
struct kv_batch *kv_region_request(struct kv_pair *pair, struct kv_region *region, s64 position,
				   u32 length);
void kv_region_transfer(struct kv_pair *pair, struct kv_region *region, u32 position, u32 length);

#endif

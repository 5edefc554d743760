/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of a Pensando adapter's RDMA half, and what its files share. */
#ifndef WEFT_SIM_MODELS_IONIC_RDMA_H
#define WEFT_SIM_MODELS_IONIC_RDMA_H

#include <inttypes.h>

#include "fabric/pause.h"
#include "fabric/roce.h"
#include "models/ionic/adapter.h"
#include "record.h"
#include "sparse.h"
#include "transport/transport.h"

#include <weft/hw/ionic_admin.h>
#include <weft/hw/ionic_queue.h>

#define RDMA_MAX_STRIDE_SHIFT 9
#define RDMA_PAGE_TABLE_ENTRIES BIT(22)
#define RDMA_CMB_SIZE BIT(23)

enum rdma_qtype {
	RDMA_QTYPE_AQ = IONIC_SIM_FIRST_RDMA_QTYPE,
	RDMA_QTYPE_SQ,
	RDMA_QTYPE_RQ,
	RDMA_QTYPE_CQ,
	RDMA_QTYPE_EQ,
};

/* Each kind uses only those after it. */
enum rdma_kind {
	RDMA_QP,
	RDMA_AH,
	RDMA_MR, /* and windows */
	RDMA_AQ,
	RDMA_CQ,
	RDMA_EQ,
	RDMA_NUM_KINDS
};

struct rdma_range {
	const char *name;
	u32 base;
	u32 count;
};

extern const struct rdma_range rdma_ranges[RDMA_NUM_KINDS];

/* The first member of everything that has a number. */
struct rdma_object {
	struct ionic_rdma *rdma;
	enum rdma_kind kind;
	u32 number;
	unsigned int users;
	bool permanent; /* no command destroys it: it goes with a reset, or with its owner */
};

/* The engine's come first. Those from RDMA_QP_COUNTERS on belong to no QP. */
enum rdma_counter {
	RDMA_TX_PACKETS = TP_NUM_COUNTERS,
	RDMA_TX_BYTES,
	RDMA_RX_PACKETS,
	RDMA_RX_BYTES,
	RDMA_SEND_ERRORS,
	RDMA_RECEIVE_ERRORS,
	RDMA_INVALID_REQUESTS,
	RDMA_ACCESS_ERRORS,
	RDMA_BAD_QKEYS,
	RDMA_QP_COUNTERS,
	RDMA_BAD_ICRCS = RDMA_QP_COUNTERS,
	RDMA_MALFORMED,
	RDMA_STRAYS,
	RDMA_DOORBELLS,
	RDMA_EXPRESS_DOORBELLS,
	RDMA_IGNORED_DOORBELLS,
	RDMA_CQ_ERRORS,
	RDMA_NUM_COUNTERS
};

struct ionic_rdma {
	struct ionic *ionic;
	struct sparse objects[RDMA_NUM_KINDS];
	u64 page_table_entries; /* in use */
	u64 qps_created;
	bool has_adminq; /* it has an admin queue, and so takes RoCE frames from Ethernet */
	bool wedged; /* its admin queues stand still */
	bool misbehaved; /* it has given the driver cause to reset it, objects and all */
	u64 counters[RDMA_NUM_COUNTERS];
	struct roce_path template; /* the one that the running command gave, for the record */

	u8 *cmb;
	struct rdma_wq *cmb_owners[RDMA_CMB_SIZE / IONIC_SIM_PAGE_SIZE];
};

/* Host memory: one stretch that starts at @start, or pages of which the first skips @start. */
struct rdma_pages {
	__le64 *list;
	u32 count;
	u8 shift;
	u64 start;
};

/* Positions count up without wrapping. */
struct rdma_ring {
	struct rdma_pages pages;
	u32 mask;
	u8 stride_shift;
	u32 doorbell_page;
	u64 producer;
	u64 consumer;
};

struct rdma_eq {
	struct rdma_object object;
	struct rdma_ring ring;
	u32 vector;
};

struct rdma_cq {
	struct rdma_object object;
	struct rdma_ring ring;
	struct rdma_eq *eq;
	bool failed;
	bool armed[IONIC_DB_RING_ARM_SOLICITED + 1]; /* this and the next by doorbell ring */
	u16 arm_counts[IONIC_DB_RING_ARM_SOLICITED + 1];
	u64 solicited_end; /* just past the latest solicited entry */
	u64 wild_end; /* and the latest wild one */
};

struct rdma_ah {
	struct rdma_object object;
	u32 pd;
	struct roce_path path;
};

/* A region or a window. */
struct rdma_mr {
	struct rdma_object object;
	u32 first_key;
	u32 key;
	u32 pd;
	u16 flags;
	bool valid;
	u64 iova;
	u64 length;
	struct rdma_pages pages;

	/* Of a bound window */
	struct rdma_mr *region;
	u64 region_offset;
	u64 qp_serial; /* type 2 only */
};

struct rdma_wq {
	struct rdma_ring ring;
	struct rdma_qp *qp;
	struct rdma_cq *cq;
	enum rdma_qtype qtype;
	bool in_cmb; /* @ring.pages.start is then an offset there */
	bool spec;
};

struct rdma_qp {
	struct rdma_object object;
	struct tp_qp tp;
	struct pause_sender pause;
	enum tp_service service;
	u64 serial; /* unlike its number, never given to another */
	u32 pd;
	u16 flags;
	struct rdma_wq sq;
	struct rdma_wq rq;
	struct rdma_ah *ah; /* an RC QP's own */
	struct ionic_admin_modify_qp settings; /* the latest value given for each */
	u32 msn; /* RC requests completed */
	u32 msn_reported;
	u64 counters[RDMA_QP_COUNTERS];
};

/* What the engine keeps for us with each send request. */
struct rdma_cookie {
	u16 index;
	bool signaled;
	u32 ah;
};

union rdma_command {
	struct ionic_admin_destroy destroy;
	struct ionic_admin_create_cq create_cq;
	struct ionic_admin_create_mr create_mr;
	struct ionic_admin_create_ah create_ah;
	struct ionic_admin_create_qp create_qp;
	struct ionic_admin_modify_qp modify_qp;
	struct ionic_admin_query_qp query_qp;
	struct ionic_admin_stats stats;
};

typedef enum ionic_admin_status rdma_command_fn(struct ionic_rdma *rdma,
						const union rdma_command *command);

static inline struct rdma_qp *to_rdma_qp(struct tp_qp *tp)
{
	return container_of(tp, struct rdma_qp, tp);
}

static inline u32 rdma_pipes(const struct ionic_rdma *rdma)
{
	return rdma->ionic->profile->udma_shift ? 2 : 1;
}

/* The pipe of a QP or CQ. */
static inline u32 rdma_pipe(const struct ionic_rdma *rdma, u32 number)
{
	return (number >> rdma->ionic->profile->udma_shift) & (rdma_pipes(rdma) - 1);
}

static inline void rdma_count(struct rdma_qp *qp, unsigned int counter, u64 amount)
{
	qp->counters[counter] += amount;
	qp->object.rdma->counters[counter] += amount;
}

/* The object with this number, or NULL. */
static inline void *rdma_find(const struct ionic_rdma *rdma, enum rdma_kind kind, u32 number)
{
	struct rdma_object **slot = sparse_peek(&rdma->objects[kind], number);

	return slot ? *slot : NULL;
}

/* object.c */
void *rdma_lookup(struct ionic_rdma *rdma, enum rdma_kind kind, u32 number);
void *rdma_create(struct ionic_rdma *rdma, enum rdma_kind kind, u32 number, size_t size);
void rdma_free(struct rdma_object *object);

/* pages.c */
u64 rdma_page_sizes(const struct ionic *ionic);
const char *rdma_pages_load(struct ionic_rdma *rdma, struct rdma_pages *pages, u64 address,
			    u32 count, u8 shift, u64 skip, u64 len);
bool rdma_pages_fit(const struct ionic_rdma *rdma, u32 count);
void rdma_pages_free(struct ionic_rdma *rdma, struct rdma_pages *pages);
bool rdma_pages_copy(struct ionic_rdma *rdma, const struct rdma_pages *pages, u64 offset, void *buf,
		     u32 len, bool write, const char *what);

/* rdma_queue.c */
bool rdma_ring_shape(struct rdma_ring *ring, u8 depth_shift, u8 stride_shift, u8 least, u8 most);
bool rdma_ring_place(struct rdma_object *owner, struct rdma_ring *ring,
		     const struct ionic_admin_pages *pages, u8 page_shift, u32 doorbell_page);
bool rdma_ring_from_command(struct rdma_object *owner, struct rdma_ring *ring,
			    const struct ionic_cmd_rdma_queue *command, u8 least, u8 most);
bool rdma_ring_read(struct ionic_rdma *rdma, const struct rdma_ring *ring, u64 position, void *slot,
		    const char *what);
bool rdma_ring_write(struct ionic_rdma *rdma, struct rdma_ring *ring, void *entry, u32 len,
		     const char *what);
bool rdma_ring_produce(struct rdma_ring *ring, u16 index);

static inline u64 rdma_ring_bytes(const struct rdma_ring *ring)
{
	return (ring->mask + 1ULL) << ring->stride_shift;
}

/* eq.c */
enum ionic_status rdma_eq_create(struct ionic_rdma *rdma, const struct ionic_cmd_rdma_queue *cmd);
void rdma_eq_push(struct rdma_eq *eq, enum ionic_eqe_type type, u8 code, u32 queue);
void rdma_event(const struct rdma_object *queue, u8 code);

/* cq.c */
enum ionic_status rdma_cq_create_admin(struct ionic_rdma *rdma,
				       const struct ionic_cmd_rdma_queue *cmd);
rdma_command_fn rdma_cmd_create_cq, rdma_cmd_destroy_cq;
void rdma_cq_destroy(struct rdma_object *object);
bool rdma_cq_push(struct rdma_cq *cq, struct ionic_cqe *cqe, bool solicited);
void rdma_cq_doorbell(struct rdma_cq *cq, u32 ring, u16 index);

/* rdma_adminq.c */
struct rdma_aq {
	struct rdma_object object;
	struct rdma_ring ring;
	struct rdma_cq *cq;
	struct work work;
	struct timer delay;
};

enum ionic_status rdma_aq_create(struct ionic_rdma *rdma, const struct ionic_cmd_rdma_queue *cmd);
void rdma_aq_destroy(struct rdma_object *object);
void rdma_aq_resume(struct rdma_object *object);
void rdma_aq_doorbell(struct rdma_aq *aq, u16 index);

/* rdma_adminq_fields.c */
void rdma_record(struct ionic_rdma *rdma, const struct record_command *record);
extern const struct record_field rdma_destroy_fields[], rdma_create_cq_fields[],
	rdma_create_mr_fields[], rdma_create_ah_fields[], rdma_create_qp_fields[],
	rdma_modify_qp_fields[], rdma_query_qp_fields[], rdma_stats_fields[];

/* ah.c */
bool rdma_path_load(struct ionic_rdma *rdma, struct roce_path *path, u64 address, u32 len, u8 kind);
rdma_command_fn rdma_cmd_create_ah, rdma_cmd_destroy_ah;

/* mr.c */
rdma_command_fn rdma_cmd_create_mr, rdma_cmd_destroy_mr;
void rdma_mr_destroy(struct rdma_object *object);
void rdma_mr_clear(struct rdma_mr *mr);
bool rdma_mr_check(struct tp_qp *tp, u32 key, u64 address, u64 len, enum tp_access access);
bool rdma_mr_copy(struct tp_qp *tp, u32 key, u64 address, void *buf, u32 len,
		  enum tp_access access);
struct rdma_mr *rdma_mr_indexed(const struct rdma_qp *qp, u32 key);
bool rdma_mr_covers(const struct rdma_mr *mr, u64 address, u64 len, u64 *offset);

/* key.c */
bool rdma_key_register(struct rdma_qp *qp, const struct ionic_wqe *wqe);
bool rdma_key_bind(struct rdma_qp *qp, const struct ionic_wqe *wqe);
bool rdma_key_invalidate(struct rdma_qp *qp, u32 key, bool remote);

/* cmb.c */
bool rdma_cmb_claim(struct rdma_wq *wq);
void rdma_cmb_release(struct rdma_wq *wq);

/* qp.c */
rdma_command_fn rdma_cmd_create_qp, rdma_cmd_destroy_qp;
void rdma_qp_destroy(struct rdma_object *object);
void rdma_qp_reset(struct rdma_qp *qp);
void rdma_qp_abort(struct rdma_qp *qp, const char *why);
void rdma_wq_doorbell(struct rdma_wq *wq, u16 index);
extern const struct tp_ops rdma_transport_ops;

/* qp_state.c */
rdma_command_fn rdma_cmd_modify_qp, rdma_cmd_query_qp;

/* wqe.c */
bool rdma_fetch_send(struct tp_qp *tp, struct tp_send *wr);
bool rdma_fetch_recv(struct tp_qp *tp, struct tp_recv *wr);
enum tp_status rdma_execute_local(struct tp_qp *tp, const struct tp_send *wr);

/* cqe.c */
void rdma_complete_send(struct tp_qp *tp, const struct tp_send *wr);
void rdma_complete_recv(struct tp_qp *tp, const struct tp_recv *wr, enum tp_status status, u32 len,
			const struct tp_arrival *last);
void rdma_complete_flush(struct rdma_qp *qp);

/* link.c */
const struct rdma_ah *rdma_datagram_ah(const struct rdma_qp *qp, u32 number);
void rdma_transmit(struct tp_qp *tp, struct packet *packet, const struct tp_send *wr);

/* stats.c */
rdma_command_fn rdma_cmd_stat_names, rdma_cmd_stat_values, rdma_cmd_qp_stat_names,
	rdma_cmd_qp_stat_values;

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The verbs objects, and the verbs.
 */
#ifndef IONIC_VERBS_H
#define IONIC_VERBS_H

#include <linux/if_vlan.h>
#include <rdma/uverbs_ioctl.h>
#include <weft/cq.h>
#include <weft/verbs.h>

#include "rdma.h"

/* Offsets for mmap(), in pages */
enum {
	IONIC_MMAP_DOORBELLS,
	IONIC_MMAP_CLOCK,
	IONIC_MMAP_FIRST_CMB,
};

struct ionic_context {
	struct ib_ucontext ibcontext;
	u32 doorbell_page;
};

struct ionic_pd {
	struct ib_pd ibpd;
	u32 number;
};

struct ionic_mr {
	struct ib_mr ibmr;
	u32 key;			/* as created; consumers change the tag in @ibmr's */
	struct ib_umem *umem;
	struct ionic_pages pages;	/* for fast registration */
};

struct ionic_mw {
	struct ib_mw ibmw;
	u32 key;
};

struct ionic_ah {
	struct ib_ah ibah;
	u32 number;
	struct rdma_ah_attr attr;
};

/**
 * struct ionic_cq - a completion queue, made of one of the device's on each pipe
 * @ibcq: the RDMA core's part
 * @core: weft_core's part, whose lock also protects the members down to @pipes
 * @first: the one of the device's CQs to poll first, so that none starves the others
 * @unfinished: the work queue that had more to report when the last poll ran out of room
 * @pipes: the device's CQs, but for any that ionic_cq_reserve() has added
 * @pipe_mask: which of @pipes exist; all do in a kernel CQ
 * @comp_vector: on which its events arrive
 * @room_lock: protects the room of the device's CQs; adding one takes the other lock too
 */
struct ionic_cq {
	struct ib_cq ibcq;
	struct weft_cq core;
	struct ionic_pipe_cq *first;
	struct ionic_wq *unfinished;
	struct ionic_pipe_cq pipes[IONIC_MAX_PIPES];
	unsigned long pipe_mask;
	u32 comp_vector;
	struct mutex room_lock; /* held across CREATE_CQ */
};

enum ionic_send_stage {
	IONIC_AWAITS_COUNT,	/* on the wire, until the count of messages passes it */
	IONIC_AWAITS_ENTRY,	/* until a completion of its own */
	IONIC_SETTLED,
};

/**
 * struct ionic_send - what a send's completion needs, and the device does not say
 * @length: the bytes that it moves
 * @wc_opcode: its &enum ib_wc_opcode
 * @signaled: whether the consumer hears of its success
 * @stage: its &enum ionic_send_stage
 * @status: its &enum ionic_cqe_status, once settled
 */
struct ionic_send {
	u32 length;
	u8 wc_opcode;
	bool signaled;
	u8 stage;
	u8 status;
};

/**
 * struct ionic_messages - an RC send queue's counts of requests that go on the wire
 * @posted: all of them; the poster writes this, and the poller the rest
 * @ended: those that the device has reported
 * @retired: those that the consumer has been told of, if it asked
 * @last_status: the &enum ionic_cqe_status of the last that has ended
 */
struct ionic_messages {
	u32 posted;
	u32 ended;
	u32 retired;
	u8 last_status;
};

/**
 * struct ionic_wq - a send or receive queue
 * @ring: its slots; in controller memory it has only their shape
 * @max_sge: the most segments in a request
 * @spec: long lists of them come with a table of lengths
 * @cmb: its place in controller memory, or NULL
 * @core: weft_core's part
 * @sends: more about each request, in a send queue; NULL in a receive queue
 * @messages: see &struct ionic_messages
 * @early: in a receive queue, the slots that completed before an older one
 * @early_count: how many those are
 * @flushing: software has begun to complete its requests, so late entries are ignored
 * @pipe_cq: the part of its CQ that the device writes to
 * @reserved: the entries that are kept for it there
 *
 * The members from @core on serve only kernel queues.
 */
struct ionic_wq {
	struct ionic_ring ring;
	u32 max_sge;
	bool spec;
	struct ionic_cmb_piece *cmb;
	struct weft_wq core;
	struct ionic_send *sends;
	struct ionic_messages messages;
	unsigned long *early;
	u32 early_count;
	bool flushing;
	struct ionic_pipe_cq *pipe_cq;
	u32 reserved;
};

/**
 * struct ionic_qp - a queue pair
 * @ibqp: the core's part
 * @sq: the send queue
 * @rq: the receive queue
 * @operations: what each &enum ib_wr_opcode becomes on this QP; kernel QPs only
 * @version: of its descriptors, likewise
 * @forced_flags: the send flags that every request has
 * @max_inline: the most bytes in an inline send
 * @flags: the IONIC_QP_* flags that never change
 * @pipe: the pipe that it runs on
 * @ah: the number under which the device keeps an RC QP's path
 * @object: its entry in the table of numbers
 * @binding: its share in a counter, or NULL
 * @state_lock: protects the members below; the data path reads @state without it
 * @state: as last set or queried, for the device also changes it
 * @peer: an RC QP's destination
 * @path: and the way there
 * @initiator_reads: as set, for the device knows only a logarithm
 * @responder_reads: likewise
 */
struct ionic_qp {
	struct ib_qp ibqp;
	struct ionic_wq sq;
	struct ionic_wq rq;
	const struct ionic_operation *operations;
	u32 version;
	u32 forced_flags;
	u32 max_inline;
	u16 flags;
	u32 pipe;
	u32 ah;
	struct weft_object object;
	struct ionic_binding *binding;
	struct mutex state_lock; /* held across MODIFY_QP and QUERY_QP */
	enum ib_qp_state state;
	u32 peer;
	struct rdma_ah_attr path;
	u8 initiator_reads;
	u8 responder_reads;
};

/**
 * struct ionic_cmb_piece - a ring's pages of controller memory
 * @entry: lets its process map them, and keeps them from others until it has unmapped them
 * @address: where they are in the plain view
 * @view: the view that the process maps
 * @size: in bytes
 * @granted: the IONIC_USE_* flags that describe them
 */
struct ionic_cmb_piece {
	struct rdma_user_mmap_entry entry;
	phys_addr_t address;
	enum ionic_cmb_view view;
	size_t size;
	u8 granted;
};

#define to_ionic_context(ptr)	container_of(ptr, struct ionic_context, ibcontext)
#define to_ionic_pd(ptr)	container_of(ptr, struct ionic_pd, ibpd)
#define to_ionic_mr(ptr)	container_of(ptr, struct ionic_mr, ibmr)
#define to_ionic_mw(ptr)	container_of(ptr, struct ionic_mw, ibmw)
#define to_ionic_ah(ptr)	container_of(ptr, struct ionic_ah, ibah)
#define to_ionic_cq(ptr)	container_of(ptr, struct ionic_cq, ibcq)
#define to_ionic_qp(ptr)	container_of(ptr, struct ionic_qp, ibqp)
#define to_ionic_wq(ptr)	container_of(ptr, struct ionic_wq, core)

static inline struct ionic_context *ionic_udata_context(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct ionic_context, ibcontext);
}

/* The only page from which the device takes the doorbells of the caller's queues. */
static inline __le16 ionic_doorbell_page(struct ib_udata *udata)
{
	struct ionic_context *context = ionic_udata_context(udata);

	return cpu_to_le16(context ? context->doorbell_page : IONIC_DB_KERNEL_PAGE);
}

/* Ethernet has fewer priorities than there are SLs. */
static inline u8 ionic_priority(const struct rdma_ah_attr *path)
{
	return path->sl & FIELD_MAX(VLAN_PRIO_MASK);
}

static inline u16 ionic_mr_rights(int access)
{
	static_assert(IONIC_MR_LOCAL_WRITE == IB_ACCESS_LOCAL_WRITE);
	static_assert(IONIC_MR_REMOTE_WRITE == IB_ACCESS_REMOTE_WRITE);
	static_assert(IONIC_MR_REMOTE_READ == IB_ACCESS_REMOTE_READ);
	static_assert(IONIC_MR_REMOTE_ATOMIC == IB_ACCESS_REMOTE_ATOMIC);
	static_assert(IONIC_MR_BIND == IB_ACCESS_MW_BIND);
	static_assert(IONIC_MR_ZERO_BASED == IB_ZERO_BASED);
	return access & IONIC_MR_RIGHTS;
}

/* context.c */
int ionic_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata);
void ionic_dealloc_ucontext(struct ib_ucontext *ibcontext);
int ionic_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma);
int ionic_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int ionic_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

/* cmb.c */
int ionic_cmb_init(struct ionic_rdma *rdma);
void ionic_cmb_destroy(struct ionic_rdma *rdma);
struct ionic_cmb_piece *ionic_cmb_claim(struct ionic_context *context,
					const struct ionic_ring *ring, u8 flags, bool send);
u64 ionic_cmb_offset(struct ionic_rdma *rdma, const struct ionic_cmb_piece *piece);
int ionic_cmb_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma);
void ionic_cmb_free(struct rdma_user_mmap_entry *entry);

/* mr.c */
struct ib_mr *ionic_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *ionic_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata);
struct ib_mr *ionic_reg_user_mr_dmabuf(struct ib_pd *ibpd, u64 offset, u64 length, u64 iova, int fd,
				       int access, struct ib_dmah *dmah,
				       struct uverbs_attr_bundle *attrs);
struct ib_mr *ionic_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_pages);
int ionic_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int count, unsigned int *offset);
int ionic_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int ionic_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int ionic_dealloc_mw(struct ib_mw *ibmw);
u64 ionic_max_mr_size(const struct ionic_rdma *rdma);
u32 ionic_max_fast_reg_pages(const struct ionic_rdma *rdma);

/* ah.c */
int ionic_path_resolve(struct rdma_ah_attr *attr);
int ionic_template_build(struct ionic_template *template, const struct rdma_ah_attr *attr,
			 u16 source_port, u8 ecn);
void ionic_path_remember(struct rdma_ah_attr *copy, const struct rdma_ah_attr *attr);
int ionic_ah_reserve(struct ionic_rdma *rdma, u32 *number, gfp_t gfp);
int ionic_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int ionic_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int ionic_destroy_ah(struct ib_ah *ibah, u32 flags);

/* cq.c */
int ionic_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs);
int ionic_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);
int ionic_cq_reserve(struct ionic_cq *cq, const struct ionic_qp *qp, struct ionic_wq *wq);
void ionic_cq_unreserve(struct ionic_cq *cq, struct ionic_wq *wq);

/* qp.c */
int ionic_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int ionic_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void ionic_qp_caps(const struct ionic_qp *qp, struct ib_qp_cap *cap);

/* qp_state.c */
int ionic_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int ionic_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init);

/* wq.c */
int ionic_wq_create(struct ionic_wq *wq, struct ionic_qp *qp, struct ib_cq *ibcq);
void ionic_wq_destroy(struct ionic_wq *wq);
void ionic_wq_resume(struct ionic_wq *wq);
void ionic_wq_reset(struct ionic_wq *wq);

/* post.c */
const struct ionic_operation *ionic_operations(enum ib_qp_type type);
int ionic_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr);
int ionic_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr);

/* poll.c */
int ionic_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int ionic_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void ionic_cq_purge(struct ionic_wq *wq);

/* port.c */
int ionic_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr);
int ionic_port_immutable(struct ib_device *ibdev, u32 port_num,
			 struct ib_port_immutable *immutable);
enum rdma_link_layer ionic_link_layer(struct ib_device *ibdev, u32 port_num);

/* report.c */
extern const struct ib_device_ops ionic_report_ops;

/* stats.c */
int ionic_stats_init(struct ionic_rdma *rdma);
void ionic_stats_destroy(struct ionic_rdma *rdma);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The verbs objects, and the verbs.
 */
#ifndef ARBEL_VERBS_H
#define ARBEL_VERBS_H

#include <rdma/uverbs_ioctl.h>
#include <weft/cq.h>
#include <weft/verbs.h>

#include "arbel.h"

/* QP0 and QP1 are two pairs of ordinary QP numbers, right after firmware's own. */
#define ARBEL_SPECIAL_QPS	(2 * ARBEL_MAX_PORTS)

/* Room for LRH, GRH, BTH, DETH and immediate data, as a power of two. */
#define ARBEL_MLX_HEADER_SIZE	128

struct arbel_context {
	struct ib_ucontext ibcontext;
	struct arbel_uar uar;
	/* The MRs that could hold a queue, by key. Its lock protects their counts. */
	struct xarray queue_mrs;
};

struct arbel_pd {
	struct ib_pd ibpd;
	u32 number;
};

struct arbel_mr {
	struct ib_mr ibmr;
	struct arbel_region region;
	struct ib_umem *umem;
	struct arbel_context *context;	/* set if it is among the context's queue_mrs */
	u64 iova;
	u32 pdn;
	int access;			/* IB_ACCESS_* */
	u32 queues;			/* how many live in it */
};

struct arbel_ah {
	struct ib_ah ibah;
	struct arbel_av av;
};

/* A queue's memory: an MR of the process's, or the kernel's own buffer. */
struct arbel_queue_memory {
	struct arbel_mr *user;
	struct arbel_queue_buf kernel;
};

/**
 * struct arbel_cq - a completion queue
 * @ibcq: the RDMA core's part; its cqe member is the ring's mask
 * @core: weft_core's part, whose lock also protects @consumer and the entries
 * @consumer: entries ever consumed
 * @memory: the ring
 * @ci: the record from which the device reads @consumer
 * @arm: the record from which it recovers a lost arm doorbell
 * @object: its entry in the device's table
 * @eq: where its completion events go
 * @uar: whose doorbells arm it
 * @pdn: the protection domain of @memory
 * @resize_lock: serialises resizing, which replaces @memory
 */
struct arbel_cq {
	struct ib_cq ibcq;
	struct weft_cq core;
	u32 consumer;
	struct arbel_queue_memory memory;
	struct arbel_db ci;
	struct arbel_db arm;
	struct weft_object object;
	struct arbel_eq *eq;
	struct arbel_uar *uar;
	u32 pdn;
	struct mutex resize_lock; /* held across RESIZE_CQ */
};

/**
 * struct arbel_wq - a send or receive queue
 * @size: the number of WQEs, a power of two or zero
 * @offset: where they start in the QP's memory
 * @stride_shift: log2 of the distance between them
 * @max_sge: the most scatter or gather entries in one
 * @room: the bytes in one for those entries, or for inline data
 * @db: the record that counts them for the device
 * @core: weft_core's part
 * @wqes: the WQE of each of its slots, which saves finding it among the memory's pieces
 * @srq: the SRQ that replaces it, or NULL
 *
 * The members from @core on serve only kernel queues.
 */
struct arbel_wq {
	u32 size;
	u32 offset;
	u32 stride_shift;
	u32 max_sge;
	u32 room;
	struct arbel_db db;
	struct weft_wq core;
	struct arbel_wqe_header **wqes;
	struct arbel_srq *srq;
};

/**
 * struct arbel_qp - a queue pair
 * @ibqp: the core's part
 * @sq: the send queue
 * @rq: the receive queue
 * @memory: holds both, and after them an MLX QP's packet headers
 * @object: its entry in the device's table
 * @service: the transport
 * @opcodes: one bit for each &enum ib_wr_opcode that the transport has
 * @max_inline: the most bytes in an inline send
 * @signal_all: every send completes
 * @uar: whose doorbells it answers
 * @state_lock: protects the members below; the data path reads them without it
 * @state: as last set or queried, for the device also changes it
 * @access: what remote peers may do
 * @responder_reads: how many of their reads and atomics it holds at once
 * @mlx: what the device would otherwise put in the headers of QP0 and QP1
 * @mlx.port: the port
 * @mlx.pkey_index: QP0's partition; QP1 takes one with each request
 * @mlx.qkey: the QP's own Q_Key
 * @mlx.psn: the next sequence number, advanced under the send queue's lock
 */
struct arbel_qp {
	struct ib_qp ibqp;
	struct arbel_wq sq;
	struct arbel_wq rq;
	struct arbel_queue_memory memory;
	struct weft_object object;
	enum arbel_service service;
	unsigned long opcodes;
	u32 max_inline;
	bool signal_all;
	struct arbel_uar *uar;
	struct mutex state_lock; /* held across the transition commands */
	enum ib_qp_state state;
	u32 access;
	u8 responder_reads;
	struct {
		u32 port;
		u16 pkey_index;
		u32 qkey;
		u32 psn;
	} mlx;
};

/**
 * struct arbel_srq_slot - software's side of one SRQ WQE
 * @wr_id: that of the request in it
 * @next: the next free slot
 * @posted: it holds a request
 */
struct arbel_srq_slot {
	u64 wr_id;
	u32 next;
	bool posted;
};

/**
 * struct arbel_srq - a shared receive queue
 * @ibsrq: the core's part
 * @lock: protects @slots, @first_free, @last_free and @counter
 * @slots: one for each WQE; kernel queues only
 * @first_free: the WQE that the next request goes in
 * @last_free: the end of the list, which stays empty so that it can be linked to
 * @counter: requests ever posted
 * @size: the number of WQEs, a power of two
 * @stride_shift: log2 of the distance between them
 * @max_sge: the most scatter entries in one
 * @memory: the WQEs
 * @db: the record from which the device reads @counter
 * @object: its entry in the device's table
 * @uar: the owner of @db
 *
 * Requests complete in any order, so the device follows links between the WQEs
 * instead of going round a ring.
 */
struct arbel_srq {
	struct ib_srq ibsrq;
	spinlock_t lock; /* taken inside a CQ's */
	struct arbel_srq_slot *slots;
	u32 first_free;
	u32 last_free;
	u16 counter;
	u32 size;
	u32 stride_shift;
	u32 max_sge;
	struct arbel_queue_memory memory;
	struct arbel_db db;
	struct weft_object object;
	struct arbel_uar *uar;
};

#define to_arbel_context(ptr)	container_of(ptr, struct arbel_context, ibcontext)
#define to_arbel_pd(ptr)	container_of(ptr, struct arbel_pd, ibpd)
#define to_arbel_mr(ptr)	container_of(ptr, struct arbel_mr, ibmr)
#define to_arbel_ah(ptr)	container_of(ptr, struct arbel_ah, ibah)
#define to_arbel_cq(ptr)	container_of(ptr, struct arbel_cq, ibcq)
#define to_arbel_qp(ptr)	container_of(ptr, struct arbel_qp, ibqp)
#define to_arbel_srq(ptr)	container_of(ptr, struct arbel_srq, ibsrq)

static inline struct arbel_context *arbel_udata_context(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct arbel_context, ibcontext);
}

static inline u32 arbel_queue_lkey(const struct arbel_queue_memory *memory)
{
	return memory->user ? memory->user->region.key : memory->kernel.region.key;
}

static inline void *arbel_queue_at(const struct arbel_queue_memory *memory, size_t offset)
{
	return weft_buf_at(&memory->kernel.buf, offset);
}

static inline struct arbel_cqe *arbel_cqe(const struct arbel_cq *cq, u32 counter)
{
	return arbel_queue_at(&cq->memory, (counter & cq->ibcq.cqe) * sizeof(struct arbel_cqe));
}

static inline struct arbel_wqe_header *arbel_srq_wqe(const struct arbel_srq *srq, u32 index)
{
	return arbel_queue_at(&srq->memory, index << srq->stride_shift);
}

static inline u32 arbel_wqe_offset(const struct arbel_wq *wq, u32 counter)
{
	return wq->offset + (weft_wr_fifo_slot(&wq->core.requests, counter) << wq->stride_shift);
}

static inline u32 arbel_stride_shift(size_t wqe_size)
{
	return order_base_2(max_t(size_t, wqe_size, ARBEL_WQE_MIN_STRIDE));
}

static inline size_t arbel_recv_wqe_size(u32 sges)
{
	return sizeof(struct arbel_wqe_header) + sges * sizeof(struct arbel_data_segment);
}

static inline u32 arbel_mlx_header_offset(const struct arbel_qp *qp, u32 slot)
{
	u32 end = qp->sq.offset + (qp->sq.size << qp->sq.stride_shift);

	return ALIGN(end, ARBEL_MLX_HEADER_SIZE) + slot * ARBEL_MLX_HEADER_SIZE;
}

/* The hardware number of port 1's QP0 or QP1, which must be even. Port 2's follows it. */
static inline u32 arbel_special_qpn(const struct arbel_dev *dev, enum ib_qp_type type)
{
	return ALIGN(dev->icm[ARBEL_ICM_QPC].resident, 2) +
	       (type == IB_QPT_GSI ? ARBEL_MAX_PORTS : 0);
}

/* context.c */
int arbel_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata);
void arbel_dealloc_ucontext(struct ib_ucontext *ibcontext);
int arbel_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma);
int arbel_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int arbel_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

/* mr.c */
struct ib_mr *arbel_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *arbel_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata);
struct ib_mr *arbel_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *ibpd, struct ib_udata *udata);
int arbel_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int arbel_queue_memory_get_mr(struct arbel_context *context, struct arbel_queue_memory *memory,
			      u32 lkey, u32 pdn, u32 access, size_t size);
void arbel_queue_memory_release(struct arbel_dev *dev, struct arbel_queue_memory *memory);

/* cq.c */
int arbel_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		    struct uverbs_attr_bundle *attrs);
int arbel_resize_user_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata);
int arbel_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

/* poll.c */
int arbel_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc);
int arbel_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
void arbel_cq_clean(struct arbel_wq *wq);

/* qp.c */
int arbel_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int arbel_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
int arbel_qpn_get(struct arbel_dev *dev, u32 *qpn);
void arbel_qpn_put(struct arbel_dev *dev, u32 qpn);
void arbel_qp_caps(const struct arbel_qp *qp, struct ib_qp_cap *cap);

/* qp_state.c */
int arbel_transition(struct arbel_dev *dev, struct arbel_qp *qp, enum ib_qp_state from,
		     enum ib_qp_state to, const struct ib_qp_attr *attr, int mask);
void arbel_qp_to_reset(struct arbel_qp *qp);
int arbel_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int arbel_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init);

/* post.c */
int arbel_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		    const struct ib_send_wr **bad_wr);
int arbel_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr);
int arbel_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			const struct ib_recv_wr **bad_wr);

/* srq.c */
int arbel_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata);
int arbel_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata);
int arbel_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int arbel_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);
bool arbel_srq_retire(struct arbel_srq *srq, u32 wqe, u64 *wr_id);

/* ah.c */
int arbel_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata);
int arbel_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int arbel_destroy_ah(struct ib_ah *ibah, u32 flags);
void arbel_path_encode(struct arbel_dev *dev, struct arbel_path *path,
		       const struct rdma_ah_attr *attr);
void arbel_path_decode(struct arbel_dev *dev, const struct arbel_path *path,
		       struct rdma_ah_attr *attr);

/* mcast.c */
int arbel_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int arbel_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* port.c */
int arbel_port_open(struct arbel_dev *dev, u32 port_num);
void arbel_port_close(struct arbel_dev *dev, u32 port_num);
void arbel_port_event(struct arbel_dev *dev, u32 port_num, enum ib_event_type type);
void arbel_port_cache_rate(struct arbel_dev *dev, u32 port_num, const struct ib_port_info *info);
int arbel_port_info(struct arbel_dev *dev, u32 port_num, struct ib_port_info *info);
int arbel_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr);
int arbel_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
		      struct ib_port_modify *modify);
int arbel_port_immutable(struct ib_device *ibdev, u32 port_num,
			 struct ib_port_immutable *immutable);
int arbel_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey);
int arbel_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid);

/* mad.c */
int arbel_sma_get(struct arbel_dev *dev, u32 port_num, __be16 attribute, u32 modifier,
		  void *data, size_t size);
int arbel_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
		      const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		      size_t *out_size, u16 *out_pkey_index);
int arbel_trap_agents_start(struct arbel_dev *dev);
void arbel_trap_agents_stop(struct arbel_dev *dev);

/* report.c */
extern const struct ib_device_ops arbel_report_ops;

#endif

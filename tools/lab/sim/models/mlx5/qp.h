/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Queue pairs, and what serves them: SRQs, DC targets, multicast groups and page faults. */
#ifndef WEFT_SIM_MLX5_QP_H
#define WEFT_SIM_MLX5_QP_H

#include "fabric/pause.h"
#include "models/mlx5/mkey.h"

struct srq {
	struct object object;
	struct buffer buffer;
	u64 dbrec;
	u8 log_size;
	u8 log_stride;
	bool cyclic;
	u32 pd;
	u16 next;
	u16 fetched;
	u16 limit; /* 0 unless armed */

	/* An XRC SRQ completes by itself. */
	u32 xrcd;
	u32 user_index;
	struct cq *cq;
};

struct work_queue {
	u32 size; /* in strides, or 0 if the QP has no such queue */
	u32 stride;
	u32 offset;
	u16 fetched;
	struct cq *cq;
	u8 max_inline; /* the data that a CQE may carry */
};

struct page_fault {
	struct qp *qp;
	u32 token; /* 0 unless the driver has been asked */
	bool failed; /* it could not help */

	LIST_ENTRY(page_fault) entry;
};

/* A DC target has one of these for each initiator, which no table lists. */
struct qp {
	struct object object;
	u8 context[MLX5_ST_SZ_BYTES(qpc)] __aligned(8);
	u8 type;
	u32 pd;
	u32 user_index;
	struct tp_qp tp;
	struct pause_sender pause;

	u16 pkey_index;
	struct address peer; /* a DC initiator's is that of its latest request */
	u32 dc_target;
	u64 dc_key;
	bool dc_connected;

	struct buffer buffer;
	u64 dbrec;
	struct work_queue sq;
	u16 rung; /* the send counter at the last doorbell */
	struct work_queue rq;
	struct srq *srq;
	struct timer flush_timer;
	u64 flush_interval;

	/* The last access, if it found a page absent */
	bool missed;
	struct tp_sge miss;
	enum tp_access miss_access;
	struct page_fault requester_fault;
	struct page_fault responder_fault;
};

struct send_cookie {
	u16 index;
	u8 opcode;
	u8 units;
	bool signaled;
	struct address to;
};
static_assert(sizeof(struct send_cookie) <= sizeof(((struct tp_send *)0)->cookie));

/* A receive's cookie */
#define RECV_INDEX GENMASK_ULL(15, 0)
#define RECV_SRQN GENMASK_ULL(39, 16)

/* What the link layer knows of a packet. It is the "link" of a struct tp_arrival. */
struct origin {
	struct address from;
	bool local; /* this port sent it */
	const struct ib_parsed *ib; /* NULL on Ethernet */
	u8 roce_type;
	bool has_vlan;
	u16 vlan_tag;
};

static inline struct qp *to_qp(struct tp_qp *tp)
{
	return container_of(tp, struct qp, tp);
}

static inline const struct send_cookie *send_cookie(const struct tp_send *wr)
{
	return (const struct send_cookie *)wr->cookie;
}

/* qp.c */
command_fn mlx5_cmd_create_qp, mlx5_cmd_query_qp;
void mlx5_qp_start(struct qp *qp, enum tp_service service);
void mlx5_qp_stop(struct qp *qp);
void mlx5_qp_release(struct object *object);
void mlx5_qp_fatal(struct qp *qp, const char *why);
void mlx5_qp_event(struct tp_qp *tp, enum tp_event event);
enum tp_service mlx5_qp_service(const struct qp *qp);

/* qp_state.c */
command_fn mlx5_cmd_modify_qp, mlx5_cmd_2err_qp, mlx5_cmd_2rst_qp;
void mlx5_qp_apply_context(struct qp *qp);
void mlx5_qp_save_migration(struct qp *qp);
struct address mlx5_path_address(const struct hca *hca, const void *path);

/* wqe.c */
void mlx5_send_doorbell(struct hca *hca, u32 uar, u32 qpn);
u32 mlx5_wqe_units(const struct mlx5_wqe_ctrl_seg *wqe);
u32 mlx5_wqe_read(struct hca *hca, const struct buffer *buffer, const struct work_queue *sq,
		  struct mlx5_wqe_ctrl_seg wqe[MAX_WQE_UNITS]);
bool mlx5_wqe_read_recv(struct hca *hca, const struct buffer *buffer, struct work_queue *rq,
			struct tp_recv *wr);
bool mlx5_wqe_fetch_send(struct tp_qp *tp, struct tp_send *wr);
bool mlx5_wqe_fetch_recv(struct tp_qp *tp, struct tp_recv *wr);
bool mlx5_wqe_parse_gather(const void *segments, u32 len, struct tp_send *wr);
void mlx5_wqe_parse_scatter(const struct mlx5_wqe_data_seg *list, u32 count, struct tp_recv *wr);

/* cqe.c */
void mlx5_cqe_set_outcome(struct mlx5_cqe64 *cqe, u8 opcode, enum tp_status status);
void mlx5_cqe_complete_send(struct tp_qp *tp, const struct tp_send *wr);
void mlx5_cqe_complete_recv(struct tp_qp *tp, const struct tp_recv *wr, enum tp_status status,
			    u32 len, const struct tp_arrival *last);

/* transport.c */
extern const struct tp_ops mlx5_qp_transport_ops;
struct mkey_user mlx5_qp_as_user(struct qp *qp, enum tp_access access);
struct srq *mlx5_qp_xrc_srq(struct qp *qp, u32 srqn);
bool mlx5_same_port(const struct hca *hca, const struct address *a, const struct address *b);
bool mlx5_pkey_admits(struct hca *hca, u16 pkey_index, const struct tp_arrival *arrival);
void mlx5_qp_receive(struct qp *qp, const struct tp_arrival *arrival);
void mlx5_hca_receive(struct hca *hca, const struct tp_arrival *arrival);

/* srq.c */
command_fn mlx5_cmd_create_rmp, mlx5_cmd_modify_rmp, mlx5_cmd_query_rmp, mlx5_cmd_create_xrc_srq,
	mlx5_cmd_arm_xrc_srq, mlx5_cmd_query_xrc_srq;
void mlx5_srq_release(struct object *object);
bool mlx5_srq_fetch(struct srq *srq, struct tp_recv *wr);

/* dct.c */
command_fn mlx5_cmd_create_dct, mlx5_cmd_query_dct, mlx5_cmd_drain_dct;
void mlx5_dct_release(struct object *object);
void mlx5_dct_receive(struct hca *hca, const struct tp_arrival *arrival);

/* mcast.c */
command_fn mlx5_cmd_attach_to_mcg, mlx5_cmd_detach_from_mcg;
void mlx5_mcast_leave_all(struct qp *qp);
void mlx5_mcast_receive(struct hca *hca, const u8 *gid, const struct tp_arrival *arrival);

/* odp.c */
command_fn mlx5_cmd_page_fault_resume;
bool mlx5_odp_page_fault(struct tp_qp *tp, const struct tp_send *wr);
void mlx5_odp_forget(struct qp *qp);

#endif

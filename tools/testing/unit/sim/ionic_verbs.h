/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A toy RDMA driver for the ionic model, whose QPs talk to each other inside one adapter. */
#ifndef WEFT_SIM_TESTS_IONIC_VERBS_H
#define WEFT_SIM_TESTS_IONIC_VERBS_H

#include "models/ionic/rdma.h"
#include "machine.h"

#define PAGE IONIC_SIM_PAGE_SIZE
#define KERNEL IONIC_DB_KERNEL_PAGE
#define PROGRAM 5 /* a doorbell page */
#define TOY_PD 3
#define TOY_QKEY 0x1234
#define TOY_DEPTH_SHIFT 4
#define TOY_STRIDE_SHIFT 8
#define TOY_TEMPLATE_LEN 42
#define ALL_RIGHTS (IONIC_MR_RIGHTS & ~IONIC_MR_ZERO_BASED)

/* Linux's attribute mask for each step of a connection */
#define MASK_STATE 0x1
#define MASK_NOTIFY 0x4
#define MASK_INIT 0x39
#define MASK_RTR 0x129181
#define MASK_RTS 0x12e01
#define MASK_UD_INIT 0x71
#define MASK_UD_RTS 0x10001

struct toy_ring {
	u8 *memory;
	enum rdma_qtype qtype;
	u32 number;
	u32 doorbell_page;
	u8 depth_shift;
	u8 stride_shift;
	u32 position; /* never wraps */
};

/* Each has a CQ to itself, for both its queues. */
struct toy_qp {
	struct toy_ring sq, rq, cq;
	struct ionic_admin_create_qp create;
};

extern struct toy {
	struct ionic_rdma_identity identity;
	struct toy_ring eqs[4], admin, admin_cq;
	u32 next_key;
	u64 next_free;
} toy;

static inline u64 bus(const void *memory)
{
	return (const u8 *)memory - machine.ram;
}

void toy_start(const char *model);
void *toy_alloc(size_t size);
void toy_wait_idle(void);
enum ionic_status toy_bootstrap(u8 opcode, const struct toy_ring *ring, u32 parent);
struct toy_ring toy_ring(enum rdma_qtype qtype, u32 number, u32 page, u8 depth_shift,
			 u8 stride_shift);
void toy_doorbell(const struct toy_ring *ring, u32 which, u16 index);

/* Puts a command on the admin queue without ringing. */
void toy_admin_post(u8 opcode, const void *body, u16 len);
enum ionic_admin_status toy_admin(u8 opcode, const void *body, u16 len);
#define TOY_ADMIN(name, body) toy_admin(IONIC_ADMIN_##name, &(body), sizeof(body))
enum ionic_admin_status toy_destroy(u8 opcode, u32 number);

/* The next entry, or NULL. Neither rings a doorbell. */
const struct ionic_cqe *toy_poll(struct toy_ring *cq);
const __be32 *toy_event(unsigned int eqn);
void toy_expect_event(unsigned int eqn, enum ionic_eqe_type type, u8 code, u32 queue);
const struct ionic_cqe *toy_expect(struct toy_qp *qp, enum ionic_cqe_type type,
				   enum ionic_cqe_status status);

/* These return a command that would work, for the caller to change or to run. */
struct ionic_admin_create_cq toy_cq_command(const struct toy_ring *cq);
struct ionic_admin_create_ah toy_ah_command(u32 number);
struct ionic_admin_create_mr toy_mr_command(void *memory, u64 len, u16 flags);
struct ionic_admin_modify_qp toy_modify_command(const struct toy_qp *qp, enum ionic_qp_state to,
						u32 mask, u32 peer);

/* Creates the CQ, and fills in @qp->create. */
void toy_qp_plan(struct toy_qp *qp, u32 qpn, enum ionic_qp_type type, u32 page, u32 flags);
void toy_qp_create(struct toy_qp *qp, u32 qpn, enum ionic_qp_type type, u32 page, u32 flags);
enum ionic_admin_status toy_modify(const struct toy_qp *qp, enum ionic_qp_state to, u32 mask,
				   u32 peer);

/* Takes an RC QP from any state, by way of RESET, to RTS. */
void toy_connect(struct toy_qp *qp, const struct toy_qp *peer);

/* A region's addresses are its bus addresses. Without @memory, a window or a fast region. */
u32 toy_mr(void *memory, u64 len, u16 flags);

/* The next slot, zeroed but for its index and the opcode of the adapter's version. */
struct ionic_wqe *toy_wqe(struct toy_ring *queue, enum ionic_v1_opcode opcode, u16 flags);
void toy_add_sge(struct ionic_wqe *wqe, bool receive, u64 address, u32 len, u32 key);
void toy_receive(struct toy_qp *qp, void *memory, u32 len, u32 key);

/* Rings for all that has been written, and lets it run. */
void toy_post(struct toy_ring *queue);

u64 toy_counter(const struct toy_qp *qp, const char *name);

#endif

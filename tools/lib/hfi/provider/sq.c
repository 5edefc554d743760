// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Posting sends, as commands to the kernel. */
#include <limits.h>

#include "hfi.h"

/* An ioctl gives the length of a command in 16 bits. */
#define COMMAND_ROOM (UINT16_MAX - sizeof(struct ibv_post_send))

/* The most requests that are copied to the stack at once. */
#define PIECE 32

/* libibverbs trusts these, and the RDMA core would refuse the whole list for an opcode. */
static inline bool is_well_formed(const struct weft_qp *qp, const struct ibv_send_wr *wr)
{
	return weft_qp_can(qp, wr->opcode) && (uint32_t)wr->num_sge <= qp->cap.max_send_sge &&
	       (qp->verbs.qp.qp_type != IBV_QPT_UD || wr->wr.ud.ah);
}

/* Counts the leading requests that one command can carry, and moves @list past them. */
static inline unsigned int measure(const struct weft_qp *qp, struct ibv_send_wr **list,
				   unsigned int most)
{
	struct ibv_send_wr *wr = *list;
	unsigned int count = 0;
	size_t bytes = 0;

	for (; wr && count < most && is_well_formed(qp, wr); wr = wr->next, count++) {
		bytes += sizeof(struct ib_uverbs_send_wr) + wr->num_sge * sizeof(struct ibv_sge);
		if (bytes > COMMAND_ROOM)
			break;
	}
	*list = wr;
	return count;
}

/* The list is the program's, and other threads may be posting it too, so it is cut in copies. */
static noinline int post_in_pieces(struct weft_qp *qp, struct ibv_send_wr *wr,
				   struct ibv_send_wr **bad)
{
	struct ibv_send_wr copies[PIECE], *originals[PIECE], *refused;

	while (wr) {
		struct ibv_send_wr *rest = wr;
		unsigned int count = measure(qp, &rest, PIECE);
		int error;

		if (!count) {
			*bad = wr;
			return EINVAL;
		}
		for (unsigned int i = 0; i < count; i++, wr = wr->next) {
			originals[i] = wr;
			copies[i] = *wr;
			copies[i].next = i + 1 < count ? &copies[i + 1] : NULL;
		}

		error = ibv_cmd_post_send(&qp->verbs.qp, copies, &refused);
		if (error) {
			*bad = originals[refused - copies];
			return error;
		}
	}
	return 0;
}

int hfi_post_send(struct ibv_qp *ibqp, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct weft_qp *qp = &to_qp(ibqp)->core;
	struct ibv_send_wr *rest = wr;

	if (likely(measure(qp, &rest, UINT_MAX) && !rest))
		return ibv_cmd_post_send(ibqp, wr, bad);
	return post_in_pieces(qp, wr, bad);
}

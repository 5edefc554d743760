// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests that change a key: registration, binding and invalidation are all UMRs. */
#include "models/mlx5/qp.h"

/* These change nothing that the model has. */
#define IGNORED_FIELDS \
	(MLX5_MKEY_MASK_SMALL_FENCE | MLX5_MKEY_MASK_EN_SIGERR | MLX5_MKEY_MASK_BSF_EN)
#define KNOWN_FIELDS                                                                              \
	(MLX5_MKEY_MASK_LEN | MLX5_MKEY_MASK_PAGE_SIZE | MLX5_MKEY_MASK_START_ADDR |              \
	 MLX5_MKEY_MASK_PD | MLX5_MKEY_MASK_EN_RINVAL | MLX5_MKEY_MASK_KEY | MLX5_MKEY_MASK_QPN | \
	 MLX5_MKEY_MASK_LR | MLX5_MKEY_MASK_LW | MLX5_MKEY_MASK_RR | MLX5_MKEY_MASK_RW |          \
	 MLX5_MKEY_MASK_A | MLX5_MKEY_MASK_FREE | IGNORED_FIELDS)

struct umr_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_umr_ctrl_seg umr;
	u8 context[MLX5_ST_SZ_BYTES(mkc)] __aligned(8);
	struct mlx5_wqe_data_seg data[]; /* one pointer to the translations, or those themselves */
};

/* Only the kernel's QPs may give a key bus addresses, and only its UMR QP may cross domains. */
static bool may_change(struct qp *qp, const struct mkey *mkey, const struct umr_wqe *wqe)
{
	bool is_free = MLX5_GET(mkc, mkey->context, free);
	u32 qpn = MLX5_GET(mkc, mkey->context, qpn);
	u64 mask = be64toh(wqe->umr.mkey_mask);
	u8 flags = wqe->umr.flags;

	if (!MLX5_GET(mkc, mkey->context, umr_en) || mask & ~(u64)KNOWN_FIELDS)
		return false;
	/* Each of these flags names the state in which the request fails. */
	if (flags & (is_free ? MLX5_UMR_CHECK_FREE : MLX5_UMR_CHECK_NOT_FREE))
		return false;
	if (flags & UMR_CHECK_QPN && qpn != MKEY_ANY_QP && qpn != qp->object.number)
		return false;
	if (qp->type == MLX5_QPC_ST_REG_UMR)
		return true;
	return MLX5_GET(mkc, mkey->context, pd) == qp->pd && !(mask & MLX5_MKEY_MASK_PD) &&
	       (mkey_is_indirect(mkey) || MLX5_GET(qpc, qp->context, fre));
}

static enum tp_status load_translations(struct qp *qp, struct mkey *mkey, const struct umr_wqe *wqe,
					size_t wqe_len)
{
	u32 len = be16toh(wqe->umr.xlt_octowords) * OCTWORD;
	struct mkey_user user = mlx5_qp_as_user(qp, TP_LOCAL_READ);
	bool is_inline = wqe->umr.flags & MLX5_UMR_INLINE;
	u64 offset = 0;
	u8 *table;

	if (!len)
		return TP_SUCCESS;
	if (wqe->umr.flags & MLX5_UMR_TRANSLATION_OFFSET_EN)
		offset = ((u64)be32toh(wqe->umr.xlt_offset_47_16) << 16 |
			  be16toh(wqe->umr.xlt_offset)) *
			 OCTWORD;
	if (!range_fits(offset, len, mkey->octwords * OCTWORD))
		return TP_KEY_ERROR;
	if (wqe_len < sizeof(*wqe) + (is_inline ? len : sizeof(*wqe->data)))
		return TP_LOCAL_OPERATION_ERROR;

	table = (u8 *)mlx5_mkey_translations(mkey) + offset;
	if (is_inline)
		memcpy(table, wqe->data, len);
	else if (mlx5_mkey_access(&user, be32toh(wqe->data->lkey), be64toh(wqe->data->addr), table,
				  len, TP_LOCAL_READ) != MKEY_OK)
		return TP_LOCAL_PROTECTION_ERROR;
	return TP_SUCCESS;
}

static void change_context(void *to, const void *from, u64 mask)
{
	if (mask & MLX5_MKEY_MASK_LEN) {
		MLX5_SET64(mkc, to, len, MLX5_GET64(mkc, from, len));
		MLX5_COPY(mkc, to, from, length64);
	}
	if (mask & MLX5_MKEY_MASK_START_ADDR)
		MLX5_SET64(mkc, to, start_addr, MLX5_GET64(mkc, from, start_addr));
	if (mask & MLX5_MKEY_MASK_PAGE_SIZE)
		MLX5_COPY(mkc, to, from, log_page_size);
	if (mask & MLX5_MKEY_MASK_PD)
		MLX5_COPY(mkc, to, from, pd);
	if (mask & MLX5_MKEY_MASK_EN_RINVAL)
		MLX5_COPY(mkc, to, from, en_rinval);
	if (mask & MLX5_MKEY_MASK_KEY)
		MLX5_COPY(mkc, to, from, mkey_7_0);
	if (mask & MLX5_MKEY_MASK_QPN)
		MLX5_COPY(mkc, to, from, qpn);
	if (mask & MLX5_MKEY_MASK_LR)
		MLX5_COPY(mkc, to, from, lr);
	if (mask & MLX5_MKEY_MASK_LW)
		MLX5_COPY(mkc, to, from, lw);
	if (mask & MLX5_MKEY_MASK_RR)
		MLX5_COPY(mkc, to, from, rr);
	if (mask & MLX5_MKEY_MASK_RW)
		MLX5_COPY(mkc, to, from, rw);
	if (mask & MLX5_MKEY_MASK_A)
		MLX5_COPY(mkc, to, from, a);
	if (mask & MLX5_MKEY_MASK_FREE)
		MLX5_COPY(mkc, to, from, free);
}

/* The request's inline data is the whole WQE. */
enum tp_status mlx5_umr_execute(struct tp_qp *tp, const struct tp_send *wr)
{
	const struct umr_wqe *wqe = (const void *)wr->inline_data;
	size_t len = send_cookie(wr)->units * OCTWORD;
	struct qp *qp = to_qp(tp);
	enum tp_status status;
	struct mkey *mkey;

	if (len < sizeof(*wqe))
		return TP_LOCAL_OPERATION_ERROR;

	/* Fast registration names the key that is to be, so only the index counts. */
	mkey = mlx5_object_find(qp->object.hca, OBJECT_MKEY,
				be32_get(wqe->control.umr_mkey, MKEY_INDEX));
	if (!mkey || !may_change(qp, mkey, wqe))
		return TP_KEY_ERROR;

	status = load_translations(qp, mkey, wqe, len);
	if (status == TP_SUCCESS)
		change_context(mkey->context, wqe->context, be64toh(wqe->umr.mkey_mask));
	return status;
}

bool mlx5_umr_remote_invalidate(struct tp_qp *tp, u32 key)
{
	struct mkey_user user = mlx5_qp_as_user(to_qp(tp), TP_REMOTE_WRITE);
	struct mkey *mkey = mlx5_mkey_find(&user, key);

	if (!mkey || !MLX5_GET(mkc, mkey->context, en_rinval))
		return false;
	MLX5_SET(mkc, mkey->context, free, 1);
	return true;
}

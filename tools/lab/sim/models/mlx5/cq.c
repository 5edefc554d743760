// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues: their ring, arming, moderation and resizing. */
#include "log.h"
#include "models/mlx5/hca.h"

#define SYNDROME_OVERRUN 1
#define SYNDROME_ACCESS 2
#define CQE_SIZE sizeof(struct mlx5_cqe64)

struct cq_ring {
	struct buffer buffer;
	u8 log_size;
	u8 stride;
};

struct cq {
	struct object object;
	u8 context[MLX5_ST_SZ_BYTES(cqc)] __aligned(8);
	struct eq *eq;
	struct cq_ring ring;
	u64 dbrec;
	u32 producer;
	u32 solicited_end; /* the producer after the latest solicited entry */

	bool armed;
	bool solicited_only;
	u32 held_back; /* entries whose event waits for @moderation */
	struct timer moderation;
};

static bool ring_init(struct cq_ring *ring, struct cq *cq, struct command *cmd, const void *context,
		      const struct buffer_source *source)
{
	struct hca *hca = cq->object.hca;

	ring->log_size = MLX5_GET(cqc, context, log_cq_size);
	ring->stride = MLX5_GET(cqc, context, cqe_sz) == CQE_STRIDE_64 ? CQE_SIZE : 2 * CQE_SIZE;
	return require(hca, cmd, ring->log_size <= LOG_MAX_CQES) &&
	       require(hca, cmd, MLX5_GET(cqc, context, cqe_sz) <= CQE_STRIDE_128_PAD) &&
	       mlx5_buffer_init(&ring->buffer, &cq->object, cmd, source,
				(u64)ring->stride << ring->log_size, true) &&
	       require(hca, cmd, ring->buffer.offset % ring->stride == 0);
}

static void fire(struct timer *timer)
{
	struct cq *cq = container_of(timer, struct cq, moderation);
	struct mlx5_eqe eqe = {
		.type = MLX5_EVENT_TYPE_COMP,
		.data.comp.cqn = htobe32(cq->object.number),
	};

	timer_stop(timer);
	cq->armed = false;
	cq->held_back = 0;
	mlx5_eq_push(cq->eq, &eqe);
}

void mlx5_cmd_create_cq(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_cq_in, cmd->in, cq_context);
	const struct buffer_source source = {
		.in_umem = MLX5_GET(create_cq_in, cmd->in, cq_umem_valid),
		.umem_id = be32_at(cmd->in, CREATE_CQ_UMEM_ID),
		.umem_offset = be64_at(cmd->in, CREATE_CQ_UMEM_OFFSET),
		.log_page_size = MLX5_GET(cqc, context, log_page_size),
		.page_offset = MLX5_GET(cqc, context, page_offset),
		.pages = MLX5_ADDR_OF(create_cq_in, cmd->in, pas),
	};
	struct cq *cq = mlx5_object_create(hca, cmd, sizeof(*cq));

	if (!cq || !require(hca, cmd, !MLX5_GET(cqc, context, cqe_comp_en)) ||
	    !require(hca, cmd, !MLX5_GET(cqc, context, cc) && !MLX5_GET(cqc, context, status)) ||
	    !mlx5_object_lookup(hca, cmd, OBJECT_UAR, MLX5_GET(cqc, context, uar_page)) ||
	    !ring_init(&cq->ring, cq, cmd, context, &source))
		return;

	memcpy(cq->context, context, sizeof(cq->context));
	cq->moderation.expire = fire;
	cq->eq = mlx5_object_use(&cq->object, cmd, OBJECT_EQ,
				 MLX5_GET(cqc, context, c_eqn_or_apu_element));
	cq->dbrec = mlx5_dbrec_address(&cq->object, cmd, MLX5_GET(cqc, context, dbr_umem_valid),
				       be32_at(context, CQC_DBR_UMEM_ID),
				       MLX5_GET64(cqc, context, dbr_addr));
}

void mlx5_cq_release(struct object *object)
{
	struct cq *cq = container_of(object, struct cq, object);

	timer_stop(&cq->moderation);
	free(cq->ring.buffer.pages);
}

void mlx5_cmd_query_cq(struct hca *hca, struct command *cmd)
{
	void *context = MLX5_ADDR_OF(query_cq_out, cmd->out, cq_context);
	const struct cq *cq = cmd->object;

	memcpy(context, cq->context, sizeof(cq->context));
	MLX5_SET(cqc, context, producer_counter, cq->producer);
	MLX5_SET(cqc, context, st,
		 !cq->armed	    ? MLX5_CQC_ST_FIRED :
		 cq->solicited_only ? MLX5_CQC_ST_SOLICITED_NOTIFICATION_REQUEST_ARMED :
				      MLX5_CQC_ST_NOTIFICATION_REQUEST_ARMED);
}

static bool count_unread(struct cq *cq, u32 *count)
{
	u32 consumer;

	if (!mlx5_dbrec_read(cq->object.hca, cq->dbrec, 0, &consumer))
		return false;
	*count = (cq->producer - consumer) & NUMBER_MASK;
	return true;
}

/* The first half of a long entry is written only if it has data. */
static bool ring_write(struct cq *cq, struct mlx5_cqe128 *entry)
{
	const struct cq_ring *ring = &cq->ring;
	u64 offset = (u64)(cq->producer & (BIT(ring->log_size) - 1)) * ring->stride;
	bool whole = FIELD_GET(CQE_FORMAT, entry->cqe64.op_own) == MLX5_INLINE_DATA64_SEG;
	size_t len = whole ? sizeof(*entry) : CQE_SIZE;

	entry->cqe64.op_own |= cq->producer >> ring->log_size & MLX5_CQE_OWNER_MASK;
	if (!pci_dma_write(&cq->object.hca->pci,
			   mlx5_buffer_address(&ring->buffer, offset + ring->stride - len),
			   (u8 *)(entry + 1) - len, len, "a CQE"))
		return false;
	cq->producer++;
	return true;
}

/* Software finds the mark in the old buffer, and copies what it has not read to the new one. */
static void resize(struct cq *cq, struct command *cmd, const void *context)
{
	struct mlx5_cqe128 mark = { .cqe64.op_own = FIELD_PREP(CQE_OPCODE, MLX5_CQE_RESIZE_CQ) };
	const struct buffer_source source = {
		.log_page_size = MLX5_GET(cqc, context, log_page_size),
		.page_offset = MLX5_GET(cqc, context, page_offset),
		.pages = MLX5_ADDR_OF(modify_cq_in, cmd->in, pas),
	};
	struct hca *hca = cq->object.hca;
	struct cq_ring ring = {};
	u32 unread;

	if (!require(hca, cmd, !MLX5_GET(modify_cq_in, cmd->in, cq_umem_valid)) ||
	    !ring_init(&ring, cq, cmd, context, &source) ||
	    !require(hca, cmd, ring.stride == cq->ring.stride))
		goto out;

	if (MLX5_GET(cqc, cq->context, status) || !count_unread(cq, &unread)) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_RES_STATE_ERR, "the CQ has failed");
	} else if (unread >= BIT(min(ring.log_size, cq->ring.log_size))) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_SIZE_OUTS_CQES_ERR, "%u entries are unread",
			    unread);
	} else if (require(hca, cmd, ring_write(cq, &mark))) {
		free(cq->ring.buffer.pages);
		cq->ring = ring;
		MLX5_COPY(cqc, cq->context, context, log_cq_size);
		return;
	}
out:
	free(ring.buffer.pages);
}

void mlx5_cmd_modify_cq(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(modify_cq_in, cmd->in, cq_context);
	u32 fields = be32_at(cmd->in,
			     MLX5_BYTE_OFF(modify_cq_in, modify_field_select_resize_field_select));
	struct cq *cq = cmd->object;

	if (cmd->op_mod == MLX5_MODIFY_CQ_IN_OP_MOD_RESIZE_CQ) {
		resize(cq, cmd, context);
		return;
	}

	if (!require(hca, cmd,
		     !(fields &
		       ~(MLX5_CQ_MODIFY_PERIOD | MLX5_CQ_MODIFY_COUNT | MLX5_CQ_MODIFY_OVERRUN))))
		return;
	if (fields & MLX5_CQ_MODIFY_PERIOD)
		MLX5_COPY(cqc, cq->context, context, cq_period);
	if (fields & MLX5_CQ_MODIFY_COUNT)
		MLX5_COPY(cqc, cq->context, context, cq_max_count);
	if (fields & MLX5_CQ_MODIFY_OVERRUN)
		MLX5_COPY(cqc, cq->context, context, oi);
}

static void notify(struct cq *cq, u32 entries)
{
	u32 period = MLX5_GET(cqc, cq->context, cq_period);

	cq->held_back += entries;
	if (!period || cq->held_back >= MLX5_GET(cqc, cq->context, cq_max_count))
		fire(&cq->moderation);
	else if (!timer_running(&cq->moderation))
		timer_start(&cq->moderation, period * NSEC_PER_USEC);
}

void mlx5_cq_doorbell(struct hca *hca, u32 uar, u32 command, u32 cqn)
{
	struct cq *cq = mlx5_object_find(hca, OBJECT_CQ, cqn);
	bool solicited_only = command & MLX5_CQ_DB_REQ_NOT_SOL;
	u32 unread, since_solicited;

	if (!cq || MLX5_GET(cqc, cq->context, uar_page) != uar)
		return;

	/* A request for any completion is not narrowed by a later one. */
	cq->solicited_only = solicited_only && (!cq->armed || cq->solicited_only);
	cq->armed = true;
	unread = (cq->producer - command) & NUMBER_MASK;
	since_solicited = cq->producer - cq->solicited_end;
	if (unread && (!solicited_only || since_solicited < unread))
		notify(cq, unread - min(unread, cq->held_back));
}

u32 mlx5_cq_inline_room(const struct cq *cq)
{
	return cq->ring.stride / 2;
}

static bool cq_fail(struct cq *cq, u8 status, u8 syndrome)
{
	struct mlx5_eqe eqe = {
		.type = MLX5_EVENT_TYPE_CQ_ERROR,
		.data.cq_err = { .cqn = htobe32(cq->object.number), .syndrome = syndrome },
	};

	log_line("%s: CQ %#x failed: %s", cq->object.hca->device.name, cq->object.number,
		 syndrome == SYNDROME_OVERRUN ? "it is full" : "its memory is gone");
	MLX5_SET(cqc, cq->context, status, status);
	mlx5_event_raise(cq->object.hca, &eqe);
	return false;
}

/* False if the CQ has failed, now or earlier. */
bool mlx5_cq_push(struct cq *cq, struct mlx5_cqe128 *entry, bool solicited)
{
	u32 unread = 0;

	if (MLX5_GET(cqc, cq->context, status))
		return false;
	if (!MLX5_GET(cqc, cq->context, oi) && !count_unread(cq, &unread))
		return cq_fail(cq, MLX5_CQC_STATUS_CQ_WRITE_FAIL, SYNDROME_ACCESS);
	if (unread >= BIT(cq->ring.log_size))
		return cq_fail(cq, MLX5_CQC_STATUS_CQ_OVERFLOW, SYNDROME_OVERRUN);
	if (!ring_write(cq, entry))
		return cq_fail(cq, MLX5_CQC_STATUS_CQ_WRITE_FAIL, SYNDROME_ACCESS);

	if (solicited)
		cq->solicited_end = cq->producer;
	if (cq->armed && (solicited || !cq->solicited_only))
		notify(cq, 1);
	return true;
}

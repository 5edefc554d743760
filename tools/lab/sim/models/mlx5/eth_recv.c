// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ethernet's receive side. A TIR picks an RQ, by itself or by a hash and an RQT. */
#include <netinet/in.h>

#include "models/mlx5/eth.h"

#define CQE_L3_TYPE GENMASK(3, 2)
#define CQE_L4_TYPE GENMASK(6, 4)
#define CQE_L3_IPV6 1
#define CQE_L3_IPV4 2

struct q_counter {
	struct object object;
	u32 out_of_buffer;
};

struct rq {
	struct object object;
	u8 state;
	bool strips_vlan;
	bool flushes;
	u32 pd;
	u32 user_index;
	u8 counter_set;
	struct buffer buffer;
	u64 dbrec;
	struct work_queue queue;
};

struct rqt {
	struct object object;
	u32 size;
	u32 rqns[BIT(LOG_MAX_RQT_SIZE)];
};

struct tir {
	struct object object;
	u8 context[MLX5_ST_SZ_BYTES(tirc)] __aligned(8);
	const struct rqt *rqt; /* NULL if it has one RQ */
};

void mlx5_cmd_alloc_q_counter(struct hca *hca, struct command *cmd)
{
	mlx5_object_create(hca, cmd, sizeof(struct q_counter));
}

void mlx5_cmd_query_q_counter(struct hca *hca, struct command *cmd)
{
	const struct q_counter *counter = mlx5_object_lookup(
		hca, cmd, OBJECT_Q_COUNTER, MLX5_GET(query_q_counter_in, cmd->in, counter_set_id));

	if (counter)
		MLX5_SET(query_q_counter_out, cmd->out, out_of_buffer, counter->out_of_buffer);
}

void mlx5_cmd_create_rq(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_rq_in, cmd->in, ctx);
	const void *wq = MLX5_ADDR_OF(rqc, context, wq);
	const struct buffer_source source = mlx5_wq_source(wq);
	struct rq *rq = mlx5_object_create(hca, cmd, sizeof(*rq));

	if (!rq || !require(hca, cmd, MLX5_GET(wq, wq, wq_type) == MLX5_WQ_TYPE_CYCLIC) ||
	    !require(hca, cmd, MLX5_GET(wq, wq, log_wq_sz) <= LOG_MAX_WQES))
		return;

	rq->strips_vlan = !MLX5_GET(rqc, context, vsd);
	rq->flushes = MLX5_GET(rqc, context, flush_in_error_en);
	rq->counter_set = MLX5_GET(rqc, context, counter_set_id);
	rq->user_index = MLX5_GET(rqc, context, user_index);
	rq->pd = MLX5_GET(wq, wq, pd);
	rq->queue.size = BIT(MLX5_GET(wq, wq, log_wq_sz));
	rq->queue.stride = BIT(MLX5_GET(wq, wq, log_wq_stride));
	rq->queue.cq = mlx5_object_use(&rq->object, cmd, OBJECT_CQ, MLX5_GET(rqc, context, cqn));
	if (require(hca, cmd,
		    rq->queue.stride >= OCTWORD && rq->queue.stride <= MAX_RECV_WQE_SIZE) &&
	    mlx5_buffer_init(&rq->buffer, &rq->object, cmd, &source,
			     rq->queue.size * rq->queue.stride, false))
		rq->dbrec = mlx5_wq_dbrec(&rq->object, cmd, wq);
}

void mlx5_rq_release(struct object *object)
{
	free(container_of(object, struct rq, object)->buffer.pages);
}

static void complete(struct rq *rq, struct mlx5_cqe128 *entry, u16 index, enum tp_status status)
{
	entry->cqe64.srqn = htobe32(rq->user_index);
	entry->cqe64.wqe_counter = htobe16(index);
	mlx5_cqe_set_outcome(&entry->cqe64,
			     status == TP_SUCCESS ? MLX5_CQE_RESP_SEND : MLX5_CQE_RESP_ERR, status);
	mlx5_cq_push(rq->queue.cq, entry, false);
}

/* A record that is further ahead than the queue is long counts as none. */
static u16 num_posted(struct rq *rq)
{
	u32 posted;

	if (!mlx5_dbrec_read(rq->object.hca, rq->dbrec, MLX5_RCV_DBR, &posted))
		return 0;
	posted = (u16)(posted - rq->queue.fetched);
	return posted <= rq->queue.size ? posted : 0;
}

static void flush(struct rq *rq)
{
	for (u16 left = num_posted(rq); left; left--)
		complete(rq, &(struct mlx5_cqe128){}, rq->queue.fetched++, TP_FLUSHED);
}

void mlx5_cmd_modify_rq(struct hca *hca, struct command *cmd)
{
	u64 fields = MLX5_GET64(modify_rq_in, cmd->in, modify_bitmask);
	struct rq *rq = cmd->object;

	if (!require(hca, cmd, MLX5_GET(modify_rq_in, cmd->in, rq_state) == rq->state) ||
	    !require(hca, cmd, !(fields & ~MLX5_MODIFY_RQ_IN_MODIFY_BITMASK_VSD)))
		return;
	if (fields)
		rq->strips_vlan = !MLX5_GET(modify_rq_in, cmd->in, ctx.vsd);
	rq->state = MLX5_GET(modify_rq_in, cmd->in, ctx.state);
	if (rq->state == MLX5_RQC_STATE_RST)
		rq->queue.fetched = 0;
	else if (rq->state == MLX5_RQC_STATE_ERR && rq->flushes)
		flush(rq);
}

void mlx5_cmd_query_rq(struct hca *hca, struct command *cmd)
{
	const struct rq *rq = cmd->object;

	MLX5_SET(query_rq_out, cmd->out, rq_context.state, rq->state);
	MLX5_SET(query_rq_out, cmd->out, rq_context.wq.hw_counter, rq->queue.fetched);
}

/* MODIFY_RQT has its context in the same place as CREATE_RQT. */
void mlx5_cmd_modify_rqt(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_rqt_in, cmd->in, rqt_context);
	const void *list = MLX5_ADDR_OF(rqtc, context, rq_num);
	u32 size = MLX5_GET(rqtc, context, rqt_actual_size);
	struct rqt *rqt = cmd->object;

	if (!require(hca, cmd, size && size <= ARRAY_SIZE(rqt->rqns) && !(size & (size - 1))) ||
	    !require(hca, cmd,
		     MLX5_ST_SZ_BYTES(create_rqt_in) + size * sizeof(__be32) <= cmd->in_len))
		return;
	for (u32 i = 0; i < size; i++)
		if (!mlx5_object_lookup(hca, cmd, OBJECT_RQ, be32_at(list, i * sizeof(__be32))))
			return;

	rqt->size = size;
	for (u32 i = 0; i < size; i++)
		rqt->rqns[i] = be32_at(list, i * sizeof(__be32));
}

void mlx5_cmd_create_rqt(struct hca *hca, struct command *cmd)
{
	if (mlx5_object_create(hca, cmd, sizeof(struct rqt)))
		mlx5_cmd_modify_rqt(hca, cmd);
}

void mlx5_cmd_create_tir(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_tir_in, cmd->in, ctx);
	struct tir *tir = mlx5_object_create(hca, cmd, sizeof(*tir));

	if (!tir || !require(hca, cmd, !MLX5_GET(tirc, context, packet_merge_mask)))
		return;
	memcpy(tir->context, context, sizeof(tir->context));
	if (MLX5_GET(tirc, context, disp_type) == MLX5_TIRC_DISP_TYPE_INDIRECT)
		tir->rqt = mlx5_object_use(&tir->object, cmd, OBJECT_RQT,
					   MLX5_GET(tirc, context, indirect_table));
	else
		mlx5_object_use(&tir->object, cmd, OBJECT_RQ, MLX5_GET(tirc, context, inline_rqn));
}

void mlx5_cmd_modify_tir(struct hca *hca, struct command *cmd)
{
	const u8 *context = MLX5_ADDR_OF(modify_tir_in, cmd->in, ctx);
	size_t hash = MLX5_BYTE_OFF(tirc, rx_hash_toeplitz_key);
	struct tir *tir = cmd->object;

	if (MLX5_GET(modify_tir_in, cmd->in, bitmask.self_lb_en))
		MLX5_COPY(tirc, tir->context, context, self_lb_block);
	if (!MLX5_GET(modify_tir_in, cmd->in, bitmask.hash))
		return;
	MLX5_COPY(tirc, tir->context, context, rx_hash_fn);
	memcpy(tir->context + hash, context + hash, sizeof(tir->context) - hash);
}

/* Every hash is Toeplitz's, whichever the driver has asked for. */
static void set_hash(const struct tir *tir, const struct packet *frame,
		     const struct offload_layout *layout, struct mlx5_cqe64 *cqe)
{
	u32 fields = MLX5_GET(tirc, tir->context, rx_hash_field_selector_outer.selected_fields);
	bool ports = fields & MLX5_HASH_FIELD_SEL_L4_DPORT && layout->protocol;
	u8 l4 = layout->protocol == IPPROTO_TCP ? CQE_RSS_L4_TCP : CQE_RSS_L4_UDP;

	if (MLX5_GET(tirc, tir->context, rx_hash_fn) == MLX5_RX_HASH_FN_NONE || !fields)
		return;
	cqe->rss_hash_result =
		htobe32(offload_rss_hash(MLX5_ADDR_OF(tirc, tir->context, rx_hash_toeplitz_key),
					 frame->data, layout, ports));
	cqe->rss_hash_type =
		FIELD_PREP(CQE_RSS_HTYPE_IP, layout->ipv6 ? CQE_RSS_IPV6 : CQE_RSS_IPV4) |
		FIELD_PREP(CQE_RSS_HTYPE_L4, ports ? l4 : CQE_RSS_L4_NONE);
}

static void describe_packet(const struct packet *frame, const struct offload_layout *layout,
			    struct mlx5_cqe64 *cqe)
{
	cqe->l4_l3_hdr_type = FIELD_PREP(CQE_L3_TYPE, layout->ipv6 ? CQE_L3_IPV6 : CQE_L3_IPV4);
	if (layout->protocol)
		cqe->l4_l3_hdr_type |= FIELD_PREP(CQE_L4_TYPE, layout->protocol == IPPROTO_UDP ?
								       CQE_L4_HDR_TYPE_UDP :
								       CQE_L4_HDR_TYPE_TCP_NO_ACK);
	if (offload_check_ip(frame->data, layout) != OFFLOAD_BAD)
		cqe->hds_ip_ext |= CQE_L3_OK;
	if (offload_check_transport(frame->data, layout) == OFFLOAD_GOOD)
		cqe->hds_ip_ext |= CQE_L4_OK;
}

static enum tp_status scatter(struct rq *rq, const struct tp_recv *wr, const struct packet *frame)
{
	const struct mkey_user user = { rq->object.hca, rq->pd, rq->object.number };
	u32 done = 0;

	for (const struct tp_sge *sge = wr->sges;
	     sge < wr->sges + wr->num_sges && done < frame->len; sge++) {
		u32 part = min(frame->len - done, sge->len);

		if (mlx5_mkey_access(&user, sge->key, sge->address, frame->data + done, part,
				     TP_RECEIVE) != MKEY_OK)
			return TP_LOCAL_PROTECTION_ERROR;
		done += part;
	}
	return done == frame->len ? TP_SUCCESS : TP_LOCAL_LENGTH_ERROR;
}

static void rq_receive(struct rq *rq, const struct packet *frame, struct mlx5_cqe128 *entry)
{
	struct hca *hca = rq->object.hca;
	struct mlx5_cqe64 *cqe = &entry->cqe64;
	struct packet *stripped = NULL;
	struct q_counter *counter;
	struct tp_recv wr;

	if (!num_posted(rq)) {
		counter = mlx5_object_find(hca, OBJECT_Q_COUNTER, rq->counter_set);
		if (counter)
			counter->out_of_buffer++;
		return;
	}
	if (!mlx5_wqe_read_recv(hca, &rq->buffer, &rq->queue, &wr))
		return;

	/* Other RQs may get the same frame. */
	if (rq->strips_vlan && offload_has_vlan(frame)) {
		stripped = packet_clone(frame);
		cqe->vlan_info = htobe16(offload_strip_vlan(stripped));
		cqe->l4_l3_hdr_type |= CQE_VLAN;
		frame = stripped;
	}
	cqe->check_sum = htobe16(offload_sum(frame->data + ETH_HLEN, frame->len - ETH_HLEN));
	cqe->byte_cnt = htobe32(frame->len);
	complete(rq, entry, wr.cookie, scatter(rq, &wr, frame));
	free(stripped);
}

/* Despite the field's name, a bit that is set lets such frames of the TIR's own domain in. */
static bool blocks(const struct tir *tir, const struct delivery *delivery)
{
	u8 kind = delivery->frame->data[0] & ETH_GROUP_ADDRESS ?
			  MLX5_TIRC_SELF_LB_BLOCK_BLOCK_MULTICAST :
			  MLX5_TIRC_SELF_LB_BLOCK_BLOCK_UNICAST;

	return delivery->domain &&
	       delivery->domain == MLX5_GET(tirc, tir->context, transport_domain) &&
	       !(MLX5_GET(tirc, tir->context, self_lb_block) & kind);
}

void mlx5_tir_receive(struct hca *hca, u32 tirn, const struct delivery *delivery)
{
	const struct tir *tir = mlx5_object_find(hca, OBJECT_TIR, tirn);
	struct mlx5_cqe128 entry = { .cqe64.hds_ip_ext = CQE_L2_OK };
	const struct packet *frame = delivery->frame;
	struct offload_layout layout;
	struct rq *rq;
	u32 rqn;

	if (!tir || blocks(tir, delivery))
		return;
	entry.cqe64.sop_drop_qpn = htobe32(delivery->tag);
	if (offload_parse(frame->data, frame->len, &layout)) {
		describe_packet(frame, &layout, &entry.cqe64);
		set_hash(tir, frame, &layout, &entry.cqe64);
	}

	rqn = tir->rqt ? tir->rqt->rqns[be32toh(entry.cqe64.rss_hash_result) % tir->rqt->size] :
			 MLX5_GET(tirc, tir->context, inline_rqn);
	rq = mlx5_object_find(hca, OBJECT_RQ, rqn);
	if (rq && rq->state == MLX5_RQC_STATE_RDY)
		rq_receive(rq, frame, &entry);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Ethernet's send queues, with checksums and segmentation. */
#include <netinet/in.h>

#include "fabric/roce.h"
#include "models/mlx5/eth.h"

struct tis {
	struct object object;
	u32 domain;
};

struct sq {
	struct object object;
	u8 state;
	u32 pd;
	u32 uar;
	u32 user_index;
	const struct tis *tis; /* or NULL */
	struct buffer buffer;
	u64 dbrec;
	struct work_queue queue;
};

struct eth_wqe {
	struct mlx5_wqe_ctrl_seg control;
	struct mlx5_wqe_eth_seg eth;
};

void mlx5_cmd_create_tis(struct hca *hca, struct command *cmd)
{
	struct tis *tis = mlx5_object_create(hca, cmd, sizeof(*tis));

	if (tis)
		tis->domain = MLX5_GET(create_tis_in, cmd->in, ctx.transport_domain);
}

void mlx5_cmd_create_sq(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_sq_in, cmd->in, ctx);
	const void *wq = MLX5_ADDR_OF(sqc, context, wq);
	const struct buffer_source source = mlx5_wq_source(wq);
	struct sq *sq = mlx5_object_create(hca, cmd, sizeof(*sq));

	if (!sq || !require(hca, cmd, MLX5_GET(wq, wq, log_wq_sz) <= LOG_MAX_WQES))
		return;

	sq->pd = MLX5_GET(wq, wq, pd);
	sq->user_index = MLX5_GET(sqc, context, user_index);
	sq->uar = MLX5_GET(wq, wq, uar_page);
	sq->queue.size = BIT(MLX5_GET(wq, wq, log_wq_sz));
	sq->queue.stride = MLX5_SEND_WQE_BB;
	sq->queue.cq = mlx5_object_use(&sq->object, cmd, OBJECT_CQ, MLX5_GET(sqc, context, cqn));
	if (MLX5_GET(sqc, context, tis_lst_sz))
		sq->tis = mlx5_object_use(&sq->object, cmd, OBJECT_TIS,
					  MLX5_GET(sqc, context, tis_num_0));
	if (mlx5_buffer_init(&sq->buffer, &sq->object, cmd, &source,
			     sq->queue.size * sq->queue.stride, false))
		sq->dbrec = mlx5_wq_dbrec(&sq->object, cmd, wq);
}

void mlx5_sq_release(struct object *object)
{
	free(container_of(object, struct sq, object)->buffer.pages);
}

void mlx5_cmd_modify_sq(struct hca *hca, struct command *cmd)
{
	struct sq *sq = cmd->object;

	if (!require(hca, cmd, MLX5_GET(modify_sq_in, cmd->in, sq_state) == sq->state))
		return;
	sq->state = MLX5_GET(modify_sq_in, cmd->in, ctx.state);
	if (sq->state == MLX5_SQC_STATE_RST)
		sq->queue.fetched = 0;
}

void mlx5_cmd_query_sq(struct hca *hca, struct command *cmd)
{
	const struct sq *sq = cmd->object;

	MLX5_SET(query_sq_out, cmd->out, sq_context.state, sq->state);
	MLX5_SET(query_sq_out, cmd->out, sq_context.wq.hw_counter, sq->queue.fetched);
}

/* Returns the inline headers and all the data as one frame, or NULL with the reason in @status. */
static struct packet *gather(struct sq *sq, const struct eth_wqe *wqe, enum tp_status *status)
{
	const struct mkey_user user = { sq->object.hca, sq->pd, sq->object.number };
	u32 done = be16toh(wqe->eth.inline_hdr.sz), size = mlx5_wqe_units(&wqe->control) * OCTWORD;
	u32 first = ALIGN(offsetof(struct eth_wqe, eth.inline_hdr.start) + done, OCTWORD);
	struct packet *frame;
	struct tp_send wr;
	u64 len = done;

	*status = TP_LOCAL_OPERATION_ERROR;
	wr.num_sges = 0;
	if (first > size || !mlx5_wqe_parse_gather((const u8 *)wqe + first, size - first, &wr))
		return NULL;
	for (u32 i = 0; i < wr.num_sges; i++)
		len += wr.sges[i].len;
	*status = TP_LOCAL_LENGTH_ERROR;
	if (len < ETH_HLEN || len > BIT(LOG_MAX_LSO) + OFFLOAD_MAX_HEADERS)
		return NULL;

	*status = TP_LOCAL_PROTECTION_ERROR;
	frame = packet_alloc(len);
	memcpy(frame->data, (const u8 *)wqe + offsetof(struct eth_wqe, eth.inline_hdr.start), done);
	for (const struct tp_sge *sge = wr.sges; sge < wr.sges + wr.num_sges; done += sge++->len) {
		if (sge->is_inline) {
			memcpy(frame->data + done, wr.inline_data + sge->address, sge->len);
		} else if (mlx5_mkey_access(&user, sge->key, sge->address, frame->data + done,
					    sge->len, TP_LOCAL_READ) != MKEY_OK) {
			free(frame);
			return NULL;
		}
	}
	return frame;
}

static void send_frame(struct sq *sq, struct packet *frame)
{
	mlx5_steer_sent(sq->object.hca->eth, mlx5_eth_pad(frame), sq->tis ? sq->tis->domain : 0);
}

static void set_checksums(struct packet *frame, u8 flags)
{
	struct offload_layout layout;

	if (!offload_parse(frame->data, frame->len, &layout))
		return;
	if (flags & MLX5_ETH_WQE_L3_CSUM)
		offload_set_ip_checksum(frame->data, &layout);
	if (flags & MLX5_ETH_WQE_L4_CSUM)
		offload_set_transport_checksum(frame->data, &layout);
}

static bool segment_tcp(struct sq *sq, const struct packet *whole, u32 headers, u32 mss)
{
	struct offload_tso tso;

	if (!offload_tso_start(&tso, whole->data, headers, OFFLOAD_UNSEEDED))
		return false;
	for (u32 done = headers, len; done < whole->len; done += len) {
		len = min(whole->len - done, mss);
		send_frame(sq, offload_tso_segment(&tso, whole->data + done, len,
						   done + len == whole->len));
	}
	return true;
}

/* Linux asks for this only with whole segments, whose lengths it has put in the headers. */
static bool segment_udp(struct sq *sq, const struct packet *whole, u32 headers, u32 mss)
{
	struct offload_layout layout;

	if (!offload_parse(whole->data, whole->len, &layout) || layout.protocol != IPPROTO_UDP ||
	    layout.payload != headers || layout.end != headers + mss ||
	    (whole->len - headers) % mss)
		return false;

	for (u32 done = headers, count = 0; done < whole->len; done += mss, count++) {
		struct packet *frame = packet_alloc(headers + mss);
		struct roce_ipv4 *ipv4 = (void *)(frame->data + layout.ip);

		memcpy(mempcpy(frame->data, whole->data, headers), whole->data + done, mss);
		if (!layout.ipv6)
			ipv4->id = htobe16(be16toh(ipv4->id) + count);
		set_checksums(frame, MLX5_ETH_WQE_L3_CSUM | MLX5_ETH_WQE_L4_CSUM);
		send_frame(sq, frame);
	}
	return true;
}

static enum tp_status execute(struct sq *sq, const struct eth_wqe *wqe)
{
	u8 opcode = be32toh(wqe->control.opmod_idx_opcode) & MLX5_WQE_CTRL_OPCODE_MASK;
	u32 headers = be16toh(wqe->eth.inline_hdr.sz), mss = be16toh(wqe->eth.mss);
	struct eth_port *port = sq->object.hca->eth;
	enum tp_status status;
	struct packet *frame;
	bool valid;

	if (opcode != MLX5_OPCODE_SEND && opcode != MLX5_OPCODE_LSO)
		return opcode == MLX5_OPCODE_NOP ? TP_SUCCESS : TP_LOCAL_OPERATION_ERROR;
	frame = gather(sq, wqe, &status);
	if (!frame)
		return status;

	if (opcode == MLX5_OPCODE_SEND) {
		set_checksums(frame, wqe->eth.cs_flags);
		send_frame(sq, frame);
		return TP_SUCCESS;
	}
	valid = mss && mss < port->now.mtu &&
		(segment_tcp(sq, frame, headers, mss) || segment_udp(sq, frame, headers, mss));
	free(frame);
	return valid ? TP_SUCCESS : TP_LOCAL_OPERATION_ERROR;
}

/* A program's mistake only stops its own queue. */
static void fail(struct sq *sq, const char *why)
{
	if (!sq->object.uid)
		dma_violation(&sq->object.hca->device, "send-wqe", "SQ %#x %s at WQE %u",
			      sq->object.number, why, sq->queue.fetched);
	sq->state = MLX5_SQC_STATE_ERR;
}

static void run_wqe(struct sq *sq, const struct eth_wqe *wqe)
{
	struct mlx5_cqe128 entry = {
		.cqe64.sop_drop_qpn =
			be32_field(CQE_WQE_OPCODE, be32toh(wqe->control.opmod_idx_opcode)) |
			htobe32(sq->object.number),
		.cqe64.srqn = htobe32(sq->user_index),
		.cqe64.wqe_counter = htobe16(sq->queue.fetched),
	};
	enum tp_status status = sq->state == MLX5_SQC_STATE_ERR ? TP_FLUSHED : execute(sq, wqe);

	if (status == TP_SUCCESS && !(wqe->control.fm_ce_se & WQE_CQ_UPDATE))
		return;
	if (status != TP_SUCCESS && status != TP_FLUSHED)
		fail(sq, "cannot send");
	mlx5_cqe_set_outcome(&entry.cqe64, status == TP_SUCCESS ? MLX5_CQE_REQ : MLX5_CQE_REQ_ERR,
			     status);
	mlx5_cq_push(sq->queue.cq, &entry, false);
}

void mlx5_sq_doorbell(struct hca *hca, u32 uar, u32 sqn)
{
	struct mlx5_wqe_ctrl_seg wqe[MAX_WQE_UNITS] __aligned(8);
	struct sq *sq = mlx5_object_find(hca, OBJECT_SQ, sqn);
	u32 posted, blocks;

	if (!sq || sq->uar != uar || sq->state == MLX5_SQC_STATE_RST ||
	    !mlx5_dbrec_read(hca, sq->dbrec, MLX5_SND_DBR, &posted))
		return;

	for (u16 left = posted - sq->queue.fetched; left; left -= blocks) {
		blocks = mlx5_wqe_read(hca, &sq->buffer, &sq->queue, wqe);
		if (!blocks)
			return;
		if (blocks > left || left > sq->queue.size) {
			fail(sq, "is out of step with its record");
			return;
		}
		run_wqe(sq, (const struct eth_wqe *)wqe);
		sq->queue.fetched += blocks;
	}
}

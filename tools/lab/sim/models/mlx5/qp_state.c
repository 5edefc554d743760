// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP's transitions. Each takes some fields of the command's context, and ignores the rest. */
#include "models/mlx5/qp.h"

#define ACCESS_FIELDS (MLX5_QP_OPTPAR_RRE | MLX5_QP_OPTPAR_RAE | MLX5_QP_OPTPAR_RWE)
#define INIT_FIELDS \
	(ACCESS_FIELDS | MLX5_QP_OPTPAR_PKEY_INDEX | MLX5_QP_OPTPAR_Q_KEY | MLX5_QP_OPTPAR_PRI_PORT)
#define RTR_FIELDS \
	(MLX5_QP_OPTPAR_PRIMARY_ADDR_PATH | MLX5_QP_OPTPAR_RRA_MAX | MLX5_QP_OPTPAR_RNR_TIMEOUT)
#define RTS_FIELDS                                                                        \
	(MLX5_QP_OPTPAR_SRA_MAX | MLX5_QP_OPTPAR_RETRY_COUNT | MLX5_QP_OPTPAR_RNR_RETRY | \
	 MLX5_QP_OPTPAR_ACK_TIMEOUT)
#define RUNNING_FIELDS                                                       \
	(ACCESS_FIELDS | MLX5_QP_OPTPAR_Q_KEY | MLX5_QP_OPTPAR_RNR_TIMEOUT | \
	 MLX5_QP_OPTPAR_ALT_ADDR_PATH | MLX5_QP_OPTPAR_PM_STATE)

static const struct transition {
	u16 opcode;
	enum tp_state from;
	u32 required;
	u32 optional;
} transitions[] = {
	{ MLX5_CMD_OP_RST2INIT_QP, TP_RESET, INIT_FIELDS | MLX5_QP_OPTPAR_PM_STATE, 0 },
	{ MLX5_CMD_OP_INIT2INIT_QP, TP_INIT, 0, INIT_FIELDS },
	{ MLX5_CMD_OP_INIT2RTR_QP, TP_INIT, RTR_FIELDS,
	  INIT_FIELDS | MLX5_QP_OPTPAR_ALT_ADDR_PATH },
	{ MLX5_CMD_OP_RTR2RTS_QP, TP_RTR, RTS_FIELDS, RUNNING_FIELDS },
	{ MLX5_CMD_OP_RTS2RTS_QP, TP_RTS, 0, RUNNING_FIELDS },
	{ MLX5_CMD_OP_SQERR2RTS_QP, TP_SQE, 0, RUNNING_FIELDS },
};

static const u8 pm_states[] = {
	[TP_MIGRATED] = MLX5_QPC_PM_STATE_MIGRATED,
	[TP_REARM] = MLX5_QPC_PM_STATE_REARM,
	[TP_ARMED] = MLX5_QPC_PM_STATE_ARMED,
};

/* The partition, the port and the timeout are in the path, but have transitions of their own. */
static void copy_connection(void *to, const void *from)
{
	void *path = MLX5_ADDR_OF(qpc, to, primary_address_path);
	u8 old[MLX5_ST_SZ_BYTES(ads)] __aligned(8);

	memcpy(old, path, sizeof(old));
	memcpy(path, MLX5_ADDR_OF(qpc, from, primary_address_path), sizeof(old));
	MLX5_COPY(ads, path, old, pkey_index);
	MLX5_COPY(ads, path, old, vhca_port_num);
	MLX5_COPY(ads, path, old, ack_timeout);
	MLX5_COPY(qpc, to, from, mtu);
	MLX5_COPY(qpc, to, from, log_msg_max);
	MLX5_COPY(qpc, to, from, remote_qpn);
}

static void copy_fields(void *to, const void *from, u32 fields)
{
	if (fields & MLX5_QP_OPTPAR_PRIMARY_ADDR_PATH)
		copy_connection(to, from);
	if (fields & MLX5_QP_OPTPAR_ALT_ADDR_PATH)
		memcpy(MLX5_ADDR_OF(qpc, to, secondary_address_path),
		       MLX5_ADDR_OF(qpc, from, secondary_address_path), MLX5_ST_SZ_BYTES(ads));
	if (fields & MLX5_QP_OPTPAR_RRE)
		MLX5_COPY(qpc, to, from, rre);
	if (fields & MLX5_QP_OPTPAR_RAE) {
		MLX5_COPY(qpc, to, from, rae);
		MLX5_COPY(qpc, to, from, atomic_mode);
	}
	if (fields & MLX5_QP_OPTPAR_RWE)
		MLX5_COPY(qpc, to, from, rwe);
	if (fields & MLX5_QP_OPTPAR_PKEY_INDEX)
		MLX5_COPY(qpc, to, from, primary_address_path.pkey_index);
	if (fields & MLX5_QP_OPTPAR_PRI_PORT)
		MLX5_COPY(qpc, to, from, primary_address_path.vhca_port_num);
	if (fields & MLX5_QP_OPTPAR_ACK_TIMEOUT)
		MLX5_COPY(qpc, to, from, primary_address_path.ack_timeout);
	if (fields & MLX5_QP_OPTPAR_Q_KEY)
		MLX5_COPY(qpc, to, from, q_key);
	if (fields & MLX5_QP_OPTPAR_RNR_TIMEOUT)
		MLX5_COPY(qpc, to, from, min_rnr_nak);
	if (fields & MLX5_QP_OPTPAR_SRA_MAX)
		MLX5_COPY(qpc, to, from, log_sra_max);
	if (fields & MLX5_QP_OPTPAR_RRA_MAX)
		MLX5_COPY(qpc, to, from, log_rra_max);
	if (fields & MLX5_QP_OPTPAR_PM_STATE)
		MLX5_COPY(qpc, to, from, pm_state);
	if (fields & MLX5_QP_OPTPAR_RETRY_COUNT)
		MLX5_COPY(qpc, to, from, retry_count);
	if (fields & MLX5_QP_OPTPAR_RNR_RETRY)
		MLX5_COPY(qpc, to, from, rnr_retry);
}

static bool path_is_valid(struct hca *hca, struct command *cmd, const void *path)
{
	return require(hca, cmd, MLX5_GET(ads, path, vhca_port_num) == 1) &&
	       require(hca, cmd, MLX5_GET(ads, path, pkey_index) < NUM_PKEYS);
}

static bool context_is_valid(struct hca *hca, struct command *cmd, const void *context, u32 fields)
{
	u8 mtu = MLX5_GET(qpc, context, mtu);

	if (fields & MLX5_QP_OPTPAR_ALT_ADDR_PATH &&
	    !path_is_valid(hca, cmd, MLX5_ADDR_OF(qpc, context, secondary_address_path)))
		return false;
	if (fields & MLX5_QP_OPTPAR_PRIMARY_ADDR_PATH &&
	    (!require(hca, cmd, mtu >= MLX5_QPC_MTU_256_BYTES && mtu <= MLX5_QPC_MTU_4K_BYTES) ||
	     !require(hca, cmd, MLX5_GET(qpc, context, log_msg_max) <= LOG_MAX_MESSAGE)))
		return false;
	return path_is_valid(hca, cmd, MLX5_ADDR_OF(qpc, context, primary_address_path)) &&
	       require(hca, cmd, MLX5_GET(qpc, context, log_sra_max) <= LOG_MAX_READS) &&
	       require(hca, cmd, MLX5_GET(qpc, context, log_rra_max) <= LOG_MAX_READS) &&
	       require(hca, cmd, MLX5_GET(qpc, context, pm_state) != MLX5_QPC_PM_STATE_RESERVED);
}

struct address mlx5_path_address(const struct hca *hca, const void *path)
{
	struct address address = {
		.lid = MLX5_GET(ads, path, rlid),
		.flow_label = MLX5_GET(ads, path, flow_label),
		.path_bits = MLX5_GET(ads, path, mlid),
		.sl = MLX5_GET(ads, path, sl),
		.gid_index = MLX5_GET(ads, path, src_addr_index),
		.hop_limit = MLX5_GET(ads, path, hop_limit),
		.tclass = MLX5_GET(ads, path, tclass),
		.global = MLX5_GET(ads, path, grh),
	};

	memcpy(address.gid, MLX5_ADDR_OF(ads, path, rgid_rip), sizeof(address.gid));
	if (hca->eth) {
		address.lid = MLX5_GET(ads, path, udp_sport);
		address.sl = MLX5_GET(ads, path, eth_prio);
		address.tclass = MLX5_GET(ads, path, dscp) << 2 | MLX5_GET(ads, path, ecn);
		memcpy(address.mac, MLX5_ADDR_OF(ads, path, rmac_47_32), sizeof(address.mac));
	}
	return address;
}

/* The number that a peer sees. Further QPs send in QP1's name, one for each partition. */
static u32 wire_qpn(const struct qp *qp)
{
	if (qp->type == MLX5_QPC_ST_QP0)
		return 0;
	if (qp->type == MLX5_QPC_ST_QP1 || MLX5_GET(qpc, qp->context, deth_sqpn))
		return 1;
	return qp->object.number;
}

/* The engine changes the state of migration by itself. */
void mlx5_qp_save_migration(struct qp *qp)
{
	if (qp->tp.state != TP_RESET)
		MLX5_SET(qpc, qp->context, pm_state, pm_states[qp->tp.attr.migration]);
}

void mlx5_qp_apply_context(struct qp *qp)
{
	const void *context = qp->context, *path = MLX5_ADDR_OF(qpc, context, primary_address_path);

	qp->tp.attr = (struct tp_attr){
		.qpn = wire_qpn(qp),
		.remote_qpn = MLX5_GET(qpc, context, remote_qpn),
		.qkey = MLX5_GET(qpc, context, q_key),
		.mtu = 128 << MLX5_GET(qpc, context, mtu),
		.max_message = BIT(MLX5_GET(qpc, context, log_msg_max)),
		.access = (MLX5_GET(qpc, context, rre) ? TP_REMOTE_READ : 0) |
			  (MLX5_GET(qpc, context, rwe) ? TP_REMOTE_WRITE : 0) |
			  (MLX5_GET(qpc, context, rae) ? TP_REMOTE_ATOMIC : 0),
		.max_reads = BIT(MLX5_GET(qpc, context, log_sra_max)),
		.max_remote_reads = BIT(MLX5_GET(qpc, context, log_rra_max)),
		.ack_timeout = MLX5_GET(ads, path, ack_timeout),
		.min_rnr_timer = MLX5_GET(qpc, context, min_rnr_nak),
		.retries = MLX5_GET(qpc, context, retry_count),
		.rnr_retries = MLX5_GET(qpc, context, rnr_retry),
		.max_inline_recv = qp->rq.max_inline,
	};
	for (size_t state = 0; state < ARRAY_SIZE(pm_states); state++)
		if (pm_states[state] == MLX5_GET(qpc, context, pm_state))
			qp->tp.attr.migration = state;

	qp->pkey_index = MLX5_GET(ads, path, pkey_index);
	if (qp->type != MLX5_QPC_ST_DCI)
		qp->peer = mlx5_path_address(qp->object.hca, path);
}

/* All of these commands are laid out like RST2INIT_QP. */
void mlx5_cmd_modify_qp(struct hca *hca, struct command *cmd)
{
	const void *given = MLX5_ADDR_OF(rst2init_qp_in, cmd->in, qpc);
	u32 fields = MLX5_GET(rst2init_qp_in, cmd->in, opt_param_mask);
	const struct transition *transition = transitions;
	struct qp *qp = cmd->object;
	u8 context[MLX5_ST_SZ_BYTES(qpc)] __aligned(8);
	bool migrates;

	while (transition->opcode != cmd->opcode)
		transition++;
	if (qp->tp.state != transition->from) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_QP_STATE_ERR, "QP %#x is in another state",
			    qp->object.number);
		return;
	}

	fields = (fields & transition->optional) | transition->required;
	mlx5_qp_save_migration(qp);
	memcpy(context, qp->context, sizeof(context));
	copy_fields(context, given, fields);
	if (cmd->opcode == MLX5_CMD_OP_RTS2RTS_QP &&
	    be64_at(cmd->in, RTS2RTS_MORE_FIELDS) & MORE_FIELDS_UDP_SPORT)
		MLX5_COPY(qpc, context, given, primary_address_path.udp_sport);
	if (!context_is_valid(hca, cmd, context, fields))
		return;

	migrates = qp->tp.state == TP_RTS && qp->tp.attr.migration == TP_ARMED &&
		   MLX5_GET(qpc, context, pm_state) == MLX5_QPC_PM_STATE_MIGRATED;
	memcpy(qp->context, context, sizeof(context));
	if (transition->from == TP_RESET && qp->type == MLX5_QPC_ST_REG_UMR)
		qp->pd = MLX5_GET(qpc, given, pd);
	if (transition->from == TP_RESET)
		mlx5_qp_start(qp, mlx5_qp_service(qp));
	mlx5_qp_apply_context(qp);
	if (migrates)
		mlx5_qp_event(&qp->tp, TP_EVENT_MIGRATED);

	if (cmd->opcode == MLX5_CMD_OP_INIT2RTR_QP)
		tp_ready_to_receive(&qp->tp, MLX5_GET(qpc, given, next_rcv_psn));
	else if (cmd->opcode == MLX5_CMD_OP_RTR2RTS_QP)
		tp_ready_to_send(&qp->tp, MLX5_GET(qpc, given, next_send_psn));
	else if (cmd->opcode == MLX5_CMD_OP_SQERR2RTS_QP)
		tp_resume(&qp->tp);
}

void mlx5_cmd_2err_qp(struct hca *hca, struct command *cmd)
{
	struct qp *qp = cmd->object;

	if (qp->tp.state == TP_RESET)
		mlx5_qp_start(qp, mlx5_qp_service(qp));
	tp_fail(&qp->tp);
}

void mlx5_cmd_2rst_qp(struct hca *hca, struct command *cmd)
{
	mlx5_qp_stop(cmd->object);
}

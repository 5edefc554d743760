// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names that the command record gives to the contents of mailboxes. */
#include "models/arbel/hca.h"

#define BITS(type, name, member, mask) \
	{ name, offsetof(struct type, member), sizeof(((struct type *)0)->member), mask }
#define WHOLE(type, member) BITS(type, #member, member, 0)

#define QP_BITS(name, member, mask) BITS(arbel_qp_mailbox, name, context.member, mask)
#define QP_WHOLE(member) QP_BITS(#member, member, 0)

const struct record_field param_fields[] = {
	{ "in_param", 0, sizeof(__be64), 0 },
	{},
};

const struct record_field map_fields[] = {
	WHOLE(arbel_map_entry, icm),
	BITS(arbel_map_entry, "log_pages", dma_size, ARBEL_MAP_LOG_PAGES),
	BITS(arbel_map_entry, "bus_page", dma_size, GENMASK_ULL(63, ARBEL_PAGE_SHIFT)),
	{},
};

/* A table's base is shown in the units that its bits count: 32 bytes. */
const struct record_field init_hca_fields[] = {
	BITS(arbel_init_hca, "fast_keys", key_flags, ARBEL_INIT_HCA_FAST_KEYS),
	BITS(arbel_init_hca, "av_port_check", flags, ARBEL_INIT_HCA_AV_PORT_CHECK),
	BITS(arbel_init_hca, "big_endian", flags, ARBEL_INIT_HCA_BIG_ENDIAN),
	BITS(arbel_init_hca, "qpc_table_base", qpc_table, ~ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "qpc_table_log_entries", qpc_table, ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "eec_table_base", eec_table, ~ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "eec_table_log_entries", eec_table, ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "srqc_table_base", srqc_table, ~ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "srqc_table_log_entries", srqc_table, ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "cqc_table_base", cqc_table, ~ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "cqc_table_log_entries", cqc_table, ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "eqc_table_base", eqc_table, ~ARBEL_TABLE_LOG_ENTRIES),
	BITS(arbel_init_hca, "eqc_table_log_entries", eqc_table, ARBEL_TABLE_LOG_ENTRIES),
	WHOLE(arbel_init_hca, eqpc_base),
	WHOLE(arbel_init_hca, eeec_base),
	WHOLE(arbel_init_hca, rdb_base),
	WHOLE(arbel_init_hca, mgm_base),
	WHOLE(arbel_init_hca, log_mgm_size),
	WHOLE(arbel_init_hca, mgm_buckets),
	WHOLE(arbel_init_hca, log_mgms),
	WHOLE(arbel_init_hca, mpt_base),
	WHOLE(arbel_init_hca, log_mpts),
	WHOLE(arbel_init_hca, mtt_base),
	WHOLE(arbel_init_hca, log_uarc_pages),
	WHOLE(arbel_init_hca, log_uars),
	WHOLE(arbel_init_hca, log_uar_pages),
	WHOLE(arbel_init_hca, uar_scratch_base),
	WHOLE(arbel_init_hca, uarc_base),
	{},
};

const struct record_field init_ib_fields[] = {
	BITS(arbel_init_ib, "set_system_guid", flags, ARBEL_INIT_IB_SET_SYSTEM_GUID),
	BITS(arbel_init_ib, "set_node_guid", flags, ARBEL_INIT_IB_SET_NODE_GUID),
	BITS(arbel_init_ib, "set_port_guid", flags, ARBEL_INIT_IB_SET_PORT_GUID),
	BITS(arbel_init_ib, "mtu", flags, ARBEL_INIT_IB_MTU),
	BITS(arbel_init_ib, "width", flags, ARBEL_INIT_IB_WIDTH),
	BITS(arbel_init_ib, "vls", flags, ARBEL_INIT_IB_VLS),
	WHOLE(arbel_init_ib, gids),
	WHOLE(arbel_init_ib, pkeys),
	WHOLE(arbel_init_ib, port_guid),
	WHOLE(arbel_init_ib, node_guid),
	WHOLE(arbel_init_ib, system_guid),
	{},
};

const struct record_field set_ib_fields[] = {
	BITS(arbel_set_ib, "set_system_guid", flags, ARBEL_SET_IB_SYSTEM_GUID),
	BITS(arbel_set_ib, "reset_qkey_counter", flags, ARBEL_SET_IB_RESET_QKEY_COUNTER),
	WHOLE(arbel_set_ib, capability_mask),
	WHOLE(arbel_set_ib, system_guid),
	{},
};

const struct record_field mpt_fields[] = {
	BITS(arbel_mpt, "status", flags, ARBEL_MPT_STATUS),
	BITS(arbel_mpt, "memory_space", flags, ARBEL_MPT_MEMORY_SPACE),
	BITS(arbel_mpt, "bind", flags, ARBEL_MPT_BIND),
	BITS(arbel_mpt, "atomic", flags, ARBEL_MPT_ATOMIC),
	BITS(arbel_mpt, "remote_write", flags, ARBEL_MPT_REMOTE_WRITE),
	BITS(arbel_mpt, "remote_read", flags, ARBEL_MPT_REMOTE_READ),
	BITS(arbel_mpt, "local_write", flags, ARBEL_MPT_LOCAL_WRITE),
	BITS(arbel_mpt, "local_read", flags, ARBEL_MPT_LOCAL_READ),
	BITS(arbel_mpt, "physical", flags, ARBEL_MPT_PHYSICAL),
	BITS(arbel_mpt, "region", flags, ARBEL_MPT_REGION),
	BITS(arbel_mpt, "log_pages", page_size, ARBEL_MPT_LOG_PAGES),
	WHOLE(arbel_mpt, key),
	WHOLE(arbel_mpt, pd),
	WHOLE(arbel_mpt, start),
	WHOLE(arbel_mpt, length),
	WHOLE(arbel_mpt, mtt_hi),
	WHOLE(arbel_mpt, mtt_lo),
	{},
};

const struct record_field eq_fields[] = {
	BITS(arbel_eq_context, "status", flags, ARBEL_RING_STATUS),
	BITS(arbel_eq_context, "translate", flags, ARBEL_RING_TRANSLATE),
	BITS(arbel_eq_context, "ignore_overrun", flags, ARBEL_RING_IGNORE_OVERRUN),
	BITS(arbel_eq_context, "state", flags, ARBEL_RING_STATE),
	WHOLE(arbel_eq_context, start_hi),
	WHOLE(arbel_eq_context, start_lo),
	WHOLE(arbel_eq_context, pd),
	WHOLE(arbel_eq_context, lkey),
	BITS(arbel_eq_context, "hardware_owns", flags, ARBEL_EQC_HARDWARE_OWNS),
	BITS(arbel_eq_context, "log_size", size, ARBEL_RING_LOG_SIZE),
	WHOLE(arbel_eq_context, interrupt),
	{},
};

const struct record_field cq_fields[] = {
	BITS(arbel_cq_context, "status", flags, ARBEL_RING_STATUS),
	BITS(arbel_cq_context, "translate", flags, ARBEL_RING_TRANSLATE),
	BITS(arbel_cq_context, "ignore_overrun", flags, ARBEL_RING_IGNORE_OVERRUN),
	BITS(arbel_cq_context, "state", flags, ARBEL_RING_STATE),
	WHOLE(arbel_cq_context, start_hi),
	WHOLE(arbel_cq_context, start_lo),
	WHOLE(arbel_cq_context, pd),
	WHOLE(arbel_cq_context, lkey),
	BITS(arbel_cq_context, "log_size", size_uar, ARBEL_RING_LOG_SIZE),
	BITS(arbel_cq_context, "uar", size_uar, ARBEL_RING_UAR),
	WHOLE(arbel_cq_context, error_eqn),
	WHOLE(arbel_cq_context, eqn),
	WHOLE(arbel_cq_context, cqn),
	WHOLE(arbel_cq_context, ci_dbrec),
	WHOLE(arbel_cq_context, arm_dbrec),
	{},
};

const struct record_field srq_fields[] = {
	BITS(arbel_srq_context, "state", size_srqn, ARBEL_SRQC_STATE),
	BITS(arbel_srq_context, "log_size", size_srqn, ARBEL_SRQC_LOG_SIZE),
	BITS(arbel_srq_context, "srqn", size_srqn, ARBEL_SRQC_SRQN),
	BITS(arbel_srq_context, "log_stride", stride_uar, ARBEL_SRQC_LOG_STRIDE),
	BITS(arbel_srq_context, "uar", stride_uar, ARBEL_SRQC_UAR),
	BITS(arbel_srq_context, "pd", pd, ARBEL_NUMBER),
	WHOLE(arbel_srq_context, lkey),
	WHOLE(arbel_srq_context, dbrec),
	WHOLE(arbel_srq_context, first_wqe),
	WHOLE(arbel_srq_context, limit),
	{},
};

const struct record_field qp_fields[] = {
	WHOLE(arbel_qp_mailbox, optional),
	QP_BITS("state", flags, ARBEL_QPC_STATE),
	QP_BITS("service", flags, ARBEL_QPC_SERVICE),
	QP_BITS("migration", flags, ARBEL_QPC_MIGRATION),
	QP_BITS("wqe_events", flags, ARBEL_QPC_WQE_EVENTS),
	QP_BITS("mtu", mtu_max_message, ARBEL_QPC_MTU),
	QP_BITS("log_max_message", mtu_max_message, ARBEL_QPC_LOG_MAX_MESSAGE),
	QP_BITS("rq_log_wqes", rq_geometry, ARBEL_QPC_LOG_WQES),
	QP_BITS("rq_log_stride", rq_geometry, ARBEL_QPC_LOG_STRIDE),
	QP_BITS("sq_log_wqes", sq_geometry, ARBEL_QPC_LOG_WQES),
	QP_BITS("sq_log_stride", sq_geometry, ARBEL_QPC_LOG_STRIDE),
	QP_BITS("ack_frequency", requester, ARBEL_QPC_ACK_FREQUENCY),
	QP_BITS("flight_limit", requester, ARBEL_QPC_FLIGHT_LIMIT),
	QP_BITS("retry_count", requester, ARBEL_QPC_RETRY_COUNT),
	QP_BITS("requester_log_reads", requester, ARBEL_QPC_LOG_READS),
	QP_BITS("requester_read", requester, ARBEL_QPC_READ),
	QP_BITS("requester_write", requester, ARBEL_QPC_WRITE),
	QP_BITS("requester_atomic", requester, ARBEL_QPC_ATOMIC),
	QP_BITS("requester_no_credits", requester, ARBEL_QPC_NO_CREDITS),
	QP_BITS("requester_signal_all", requester, ARBEL_QPC_SIGNAL_ALL),
	QP_BITS("responder_log_reads", responder, ARBEL_QPC_LOG_READS),
	QP_BITS("responder_read", responder, ARBEL_QPC_READ),
	QP_BITS("responder_write", responder, ARBEL_QPC_WRITE),
	QP_BITS("responder_atomic", responder, ARBEL_QPC_ATOMIC),
	QP_BITS("responder_no_credits", responder, ARBEL_QPC_NO_CREDITS),
	QP_BITS("responder_signal_all", responder, ARBEL_QPC_SIGNAL_ALL),
	QP_BITS("path_port", path.port_pkey, ARBEL_PATH_PORT),
	QP_BITS("path_pkey_index", path.port_pkey, ARBEL_PATH_PKEY_INDEX),
	QP_BITS("path_rnr_retry", path.rnr_retry, ARBEL_PATH_RNR_RETRY),
	QP_BITS("path_grh", path.grh_path_bits, ARBEL_PATH_GRH),
	QP_BITS("path_path_bits", path.grh_path_bits, ARBEL_PATH_BITS),
	QP_BITS("path_dlid", path.dlid, 0),
	QP_BITS("path_ack_timeout", path.ack_timeout, ARBEL_PATH_ACK_TIMEOUT),
	QP_BITS("path_gid_index", path.gid_index, 0),
	QP_BITS("path_rate", path.rate, 0),
	QP_BITS("path_hop_limit", path.hop_limit, 0),
	QP_BITS("path_sl", path.sl_tclass_flow, ARBEL_PATH_SL),
	QP_BITS("path_tclass", path.sl_tclass_flow, ARBEL_PATH_TCLASS),
	QP_BITS("path_flow_label", path.sl_tclass_flow, ARBEL_PATH_FLOW_LABEL),
	QP_BITS("path_dgid", path.dgid, 0),
	QP_BITS("alt_path_port", alt_path.port_pkey, ARBEL_PATH_PORT),
	QP_BITS("alt_path_pkey_index", alt_path.port_pkey, ARBEL_PATH_PKEY_INDEX),
	QP_BITS("alt_path_rnr_retry", alt_path.rnr_retry, ARBEL_PATH_RNR_RETRY),
	QP_BITS("alt_path_grh", alt_path.grh_path_bits, ARBEL_PATH_GRH),
	QP_BITS("alt_path_path_bits", alt_path.grh_path_bits, ARBEL_PATH_BITS),
	QP_BITS("alt_path_dlid", alt_path.dlid, 0),
	QP_BITS("alt_path_ack_timeout", alt_path.ack_timeout, ARBEL_PATH_ACK_TIMEOUT),
	QP_BITS("alt_path_gid_index", alt_path.gid_index, 0),
	QP_BITS("alt_path_rate", alt_path.rate, 0),
	QP_BITS("alt_path_hop_limit", alt_path.hop_limit, 0),
	QP_BITS("alt_path_sl", alt_path.sl_tclass_flow, ARBEL_PATH_SL),
	QP_BITS("alt_path_tclass", alt_path.sl_tclass_flow, ARBEL_PATH_TCLASS),
	QP_BITS("alt_path_flow_label", alt_path.sl_tclass_flow, ARBEL_PATH_FLOW_LABEL),
	QP_BITS("alt_path_dgid", alt_path.dgid, 0),
	QP_BITS("min_rnr_timer", rnr_recv_psn, ARBEL_QPC_MIN_RNR_TIMER),
	QP_BITS("recv_psn", rnr_recv_psn, ARBEL_QPC_PSN),
	QP_BITS("use_srq", srqn, ARBEL_QPC_USE_SRQ),
	QP_BITS("srqn", srqn, ARBEL_NUMBER),
	QP_WHOLE(sched_queue),
	QP_WHOLE(uar),
	QP_WHOLE(qpn),
	QP_WHOLE(remote_qpn),
	QP_WHOLE(pd),
	QP_WHOLE(wqe_base_hi),
	QP_WHOLE(wqe_lkey),
	QP_WHOLE(send_psn),
	QP_WHOLE(send_cqn),
	QP_WHOLE(sq_base),
	QP_WHOLE(sq_dbrec),
	QP_WHOLE(rdb),
	QP_WHOLE(recv_cqn),
	QP_WHOLE(rq_base),
	QP_WHOLE(rq_dbrec),
	QP_WHOLE(qkey),
	{},
};

const struct record_field mad_fields[] = {
	WHOLE(mad, base_version),   WHOLE(mad, class),
	WHOLE(mad, class_version),  WHOLE(mad, method),
	WHOLE(mad, status),	    WHOLE(mad, hop_pointer),
	WHOLE(mad, hop_count),	    WHOLE(mad, transaction),
	WHOLE(mad, attribute),	    WHOLE(mad, modifier),
	WHOLE(mad, mkey),	    WHOLE(mad, directed_slid),
	WHOLE(mad, directed_dlid),  WHOLE(mad, data),
	WHOLE(mad, initial_path),   WHOLE(mad, return_path),
	WHOLE(arbel_mad_ifc, qpn),  WHOLE(arbel_mad_ifc, source_qpn),
	WHOLE(arbel_mad_ifc, sl),   WHOLE(arbel_mad_ifc, grh_path_bits),
	WHOLE(arbel_mad_ifc, slid), WHOLE(arbel_mad_ifc, pkey_index),
	WHOLE(arbel_mad_ifc, grh),  {},
};

const struct record_field mgm_fields[] = {
	BITS(arbel_mgm, "next", next, ARBEL_MGM_NEXT),
	WHOLE(arbel_mgm, gid),
	{},
};

const struct record_field gid_fields[] = {
	{ "gid", 0, IB_GID_LEN, 0 },
	{},
};

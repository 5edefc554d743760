// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Capabilities. A bit is on only if the model does what it promises. */
#include "fabric/roce.h"
#include "models/mlx5/eth.h"

#define CAP_TYPE GENMASK(15, 1)
#define LOG_MIB 20
#define LOG_MAX_REGION 64
#define ACK_DELAY 16
#define ATOMIC_HOST_ORDER 1
#define LOG_MAX_ADDRESSES 12

#define GENERAL(field, value) MLX5_SET(cmd_hca_cap, cap, field, value)

static void general_limits(struct hca *hca, void *cap)
{
	GENERAL(log_max_qp, mlx5_objects_log_max(hca, OBJECT_QP));
	GENERAL(log_max_srq, mlx5_objects_log_max(hca, OBJECT_RMP));
	GENERAL(log_max_rmp, mlx5_objects_log_max(hca, OBJECT_RMP));
	GENERAL(log_max_cq, mlx5_objects_log_max(hca, OBJECT_CQ));
	GENERAL(log_max_eq, mlx5_objects_log_max(hca, OBJECT_EQ));
	GENERAL(log_max_mkey, mlx5_objects_log_max(hca, OBJECT_MKEY));
	GENERAL(log_max_pd, mlx5_objects_log_max(hca, OBJECT_PD));
	GENERAL(log_max_xrcd, mlx5_objects_log_max(hca, OBJECT_XRCD));
	GENERAL(log_max_uctx, mlx5_objects_log_max(hca, OBJECT_UCTX));
	GENERAL(log_max_umem, mlx5_objects_log_max(hca, OBJECT_UMEM));
	GENERAL(log_max_mcg, LOG_MAX_GROUPS);
	GENERAL(max_qp_mcg, MAX_GROUP_MEMBERS);

	GENERAL(log_max_qp_sz, LOG_MAX_WQES);
	GENERAL(log_max_srq_sz, LOG_MAX_WQES);
	GENERAL(log_max_wq_sz, LOG_MAX_WQES);
	GENERAL(log_max_cq_sz, LOG_MAX_CQES);
	GENERAL(log_max_eq_sz, LOG_MAX_CQES);
	GENERAL(max_wqe_sz_sq, MLX5_SEND_WQE_MAX_SIZE);
	GENERAL(max_wqe_sz_sq_dc, MLX5_SEND_WQE_MAX_SIZE);
	GENERAL(max_wqe_sz_rq, MAX_RECV_WQE_SIZE);
	GENERAL(log_max_msg, LOG_MAX_MESSAGE);
	GENERAL(log_max_ra_req_qp, LOG_MAX_READS);
	GENERAL(log_max_ra_res_qp, LOG_MAX_READS);
	GENERAL(log_max_ra_req_dc, LOG_MAX_READS);
	GENERAL(log_max_ra_res_dc, LOG_MAX_READS);

	GENERAL(log_max_mrw_sz, LOG_MAX_REGION);
	GENERAL(log_max_klm_list_size, LOG_MAX_KLMS);
	GENERAL(max_indirection, MAX_INDIRECTION);
	GENERAL(log_pg_sz, MLX5_ADAPTER_PAGE_SHIFT);
	GENERAL(uar_sz, LOG_UAR_SPACE - LOG_MIB);
	/* Even without BlueFlame, doorbells alternate between the halves of a register. */
	GENERAL(log_bf_reg_size, LOG_BF_REGISTER_SIZE);
}

static void general_caps(struct hca *hca, void *cap)
{
	general_limits(hca, cap);
	GENERAL(num_ports, 1);
	GENERAL(local_ca_ack_delay, ACK_DELAY);
	GENERAL(device_frequency_khz, TIMER_KHZ);
	GENERAL(device_frequency_mhz, TIMER_KHZ / 1000);

	GENERAL(rc, 1);
	GENERAL(uc, 1);
	GENERAL(ud, 1);
	GENERAL(xrc, 1);
	GENERAL(dct, 1);
	GENERAL(atomic, 1);
	GENERAL(block_lb_mc, 1);

	GENERAL(cqe_version, 1);
	GENERAL(cqe_128_always, 1);
	GENERAL(cq_oi, 1);
	GENERAL(cq_resize, 1);
	GENERAL(cq_moderation, 1);
	GENERAL(sctr_data_cqe, 1);

	GENERAL(imaicl, 1);
	GENERAL(device_memory, 1);
	GENERAL(pg, 1);
	GENERAL(null_mkey, 1);
	GENERAL(fixed_buffer_size, 1);
	GENERAL(umr_extended_translation_offset, 1);
	GENERAL(umr_fence, MLX5_CAP_UMR_FENCE_SMALL);
}

static void general_infiniband_caps(void *cap)
{
	GENERAL(port_type, MLX5_CAP_PORT_TYPE_IB);
	GENERAL(gid_table_size, MLX5_CMD_HCA_CAP_GID_TABLE_SIZE_8_GID_ENTRIES);
	GENERAL(pkey_table_size, MLX5_CMD_HCA_CAP_PKEY_TABLE_SIZE_128_ENTRIES);
	GENERAL(apm, 1);
	GENERAL(pkv, 1);
	GENERAL(qkv, 1);
	GENERAL(set_deth_sqpn, 1);
	GENERAL(compact_address_vector, 1);
}

static void general_ethernet_caps(struct hca *hca, void *cap)
{
	GENERAL(port_type, MLX5_CAP_PORT_TYPE_ETH);
	GENERAL(eth_net_offloads, 1);
	GENERAL(nic_flow_table, 1);
	GENERAL(roce, 1);
	GENERAL(vport_counters, 1);
	GENERAL(reserved_at_150, CAP_RTS2RTS_UDP_SPORT);
	GENERAL(max_flow_counter_15_0, BIT(mlx5_objects_log_max(hca, OBJECT_FLOW_COUNTER)) - 1);

	GENERAL(log_max_sq, mlx5_objects_log_max(hca, OBJECT_SQ));
	GENERAL(log_max_rq, mlx5_objects_log_max(hca, OBJECT_RQ));
	GENERAL(log_max_tis, mlx5_objects_log_max(hca, OBJECT_TIS));
	GENERAL(log_max_tir, mlx5_objects_log_max(hca, OBJECT_TIR));
	GENERAL(log_max_rqt, mlx5_objects_log_max(hca, OBJECT_RQT));
	GENERAL(log_max_transport_domain, mlx5_objects_log_max(hca, OBJECT_TRANSPORT_DOMAIN));
	GENERAL(log_max_rqt_size, LOG_MAX_RQT_SIZE);
	GENERAL(log_max_vlan_list, LOG_MAX_ADDRESSES);
	GENERAL(log_max_current_uc_list, LOG_MAX_ADDRESSES);
	GENERAL(log_max_current_mc_list, LOG_MAX_ADDRESSES);
}

static void offload_caps(void *cap)
{
	MLX5_SET(per_protocol_networking_offload_caps, cap, csum_cap, 1);
	MLX5_SET(per_protocol_networking_offload_caps, cap, cqe_checksum_full, 1);
	MLX5_SET(per_protocol_networking_offload_caps, cap, vlan_cap, 1);
	MLX5_SET(per_protocol_networking_offload_caps, cap, self_lb_en_modifiable, 1);
	MLX5_SET(per_protocol_networking_offload_caps, cap, max_lso_cap, LOG_MAX_LSO);
	MLX5_SET(per_protocol_networking_offload_caps, cap, rss_ind_tbl_cap, LOG_MAX_RQT_SIZE);
	/* An inline mode of zero has the driver put the Ethernet header, with its tag, in the WQE. */
}

#define FLOW(field, value) MLX5_SET(flow_table_prop_layout, cap, field, value)

static void flow_table_properties(struct hca *hca, void *cap)
{
	FLOW(ft_support, 1);
	FLOW(flow_counter, 1);
	FLOW(flow_modify_en, 1);
	FLOW(modify_root, 1);
	FLOW(identified_miss_table_mode, 1);
	FLOW(flow_table_modify, 1);
	FLOW(max_ft_level, UINT8_MAX);
	FLOW(log_max_ft_size, LOG_MAX_FLOW_TABLE_SIZE);
	FLOW(log_max_ft_num, mlx5_objects_log_max(hca, OBJECT_FLOW_TABLE));
	FLOW(log_max_destination, LOG_MAX_DESTINATIONS);
	FLOW(ft_field_support.outer_ip_version, 1);
	FLOW(ft_field_support.outer_ipv4_ttl, 1);
}

static void flow_table_caps(struct hca *hca, void *cap)
{
	flow_table_properties(
		hca, MLX5_ADDR_OF(flow_table_nic_cap, cap, flow_table_properties_nic_receive));
	flow_table_properties(
		hca, MLX5_ADDR_OF(flow_table_nic_cap, cap, flow_table_properties_nic_transmit));
}

static void roce_caps(void *cap)
{
	MLX5_SET(roce_cap, cap, l3_type, MLX5_ROCE_L3_TYPE_IPV4_CAP | MLX5_ROCE_L3_TYPE_IPV6_CAP);
	MLX5_SET(roce_cap, cap, roce_version, MLX5_ROCE_VERSION_2_CAP);
	MLX5_SET(roce_cap, cap, sw_r_roce_src_udp_port, 1);
	MLX5_SET(roce_cap, cap, r_roce_dest_udp_port, ROCE_UDP_PORT);
	MLX5_SET(roce_cap, cap, r_roce_min_src_udp_port, ROCE_FIRST_SOURCE_PORT);
	MLX5_SET(roce_cap, cap, r_roce_max_src_udp_port, UINT16_MAX);
	MLX5_SET(roce_cap, cap, roce_address_table_size, NUM_ROCE_ADDRESSES);
}

static void device_memory_caps(void *cap)
{
	MLX5_SET(device_mem_cap, cap, memic, 1);
	MLX5_SET(device_mem_cap, cap, log_min_memic_alloc_size, MLX5_MEMIC_BASE_ALIGN);
	MLX5_SET(device_mem_cap, cap, log_max_memic_addr_alignment, MEMIC_LOG_MAX_ALIGNMENT);
	MLX5_SET64(device_mem_cap, cap, memic_bar_start_addr, MEMIC_START);
	MLX5_SET(device_mem_cap, cap, memic_bar_size, MEMIC_WINDOW);
	MLX5_SET(device_mem_cap, cap, max_memic_size, MEMIC_CAPACITY);
}

static void atomic_caps(void *cap)
{
	MLX5_SET(atomic_caps, cap, supported_atomic_req_8B_endianness_mode_1, 1);
	MLX5_SET(atomic_caps, cap, atomic_req_8B_endianness_mode, ATOMIC_HOST_ORDER);
	MLX5_SET(atomic_caps, cap, atomic_operations,
		 MLX5_ATOMIC_OPS_CMP_SWAP | MLX5_ATOMIC_OPS_FETCH_ADD);
	MLX5_SET(atomic_caps, cap, atomic_size_qp, MLX5_ATOMIC_CAPS_ATOMIC_SIZE_QP_8_BYTES);
	MLX5_SET(atomic_caps, cap, atomic_size_dc, MLX5_ATOMIC_CAPS_ATOMIC_SIZE_DC_8_BYTES);
}

static void odp_reliable_caps(void *service, bool has_rq)
{
	MLX5_SET(odp_per_transport_service_cap, service, send, 1);
	MLX5_SET(odp_per_transport_service_cap, service, receive, has_rq);
	MLX5_SET(odp_per_transport_service_cap, service, srq_receive, 1);
	MLX5_SET(odp_per_transport_service_cap, service, write, 1);
	MLX5_SET(odp_per_transport_service_cap, service, read, 1);
	MLX5_SET(odp_per_transport_service_cap, service, atomic, 1);
}

/* An unreliable receiver cannot make its sender wait for a page. */
static void odp_caps(void *cap)
{
	void *scheme = MLX5_ADDR_OF(odp_cap, cap, transport_page_fault_scheme_cap);

	odp_reliable_caps(MLX5_ADDR_OF(odp_scheme_cap, scheme, rc_odp_caps), true);
	odp_reliable_caps(MLX5_ADDR_OF(odp_scheme_cap, scheme, xrc_odp_caps), false);
	odp_reliable_caps(MLX5_ADDR_OF(odp_scheme_cap, scheme, dc_odp_caps), false);
	MLX5_SET(odp_scheme_cap, scheme, ud_odp_caps.send, 1);
}

/* Everything is always on, so the current values are the maximum. Other groups are all zeros. */
void mlx5_cmd_query_hca_cap(struct hca *hca, struct command *cmd)
{
	void *cap = MLX5_ADDR_OF(query_hca_cap_out, cmd->out, capability);
	u16 type = FIELD_GET(CAP_TYPE, cmd->op_mod);

	if (!require(hca, cmd, !MLX5_GET(query_hca_cap_in, cmd->in, other_function)))
		return;

	if (type == MLX5_CAP_GENERAL) {
		general_caps(hca, cap);
		if (hca->eth)
			general_ethernet_caps(hca, cap);
		else
			general_infiniband_caps(cap);
	} else if (type == MLX5_CAP_ATOMIC) {
		atomic_caps(cap);
	} else if (type == MLX5_CAP_DEV_MEM) {
		device_memory_caps(cap);
	} else if (type == MLX5_CAP_ODP) {
		odp_caps(cap);
	} else if (type == MLX5_CAP_ETHERNET_OFFLOADS && hca->eth) {
		offload_caps(cap);
	} else if (type == MLX5_CAP_FLOW_TABLE && hca->eth) {
		flow_table_caps(hca, cap);
	} else if (type == MLX5_CAP_ROCE && hca->eth) {
		roce_caps(cap);
	}
}

void mlx5_cmd_set_hca_cap(struct hca *hca, struct command *cmd)
{
	const void *cap = MLX5_ADDR_OF(set_hca_cap_in, cmd->in, capability);
	bool valid;

	switch (FIELD_GET(CAP_TYPE, cmd->op_mod)) {
	case MLX5_CAP_GENERAL:
		valid = MLX5_GET(cmd_hca_cap, cap, log_max_qp) <=
				mlx5_objects_log_max(hca, OBJECT_QP) &&
			!MLX5_GET(cmd_hca_cap, cap, pkey_table_size) &&
			!MLX5_GET(cmd_hca_cap, cap, log_uar_page_sz) &&
			!MLX5_GET(cmd_hca_cap, cap, cmdif_checksum);
		break;
	case MLX5_CAP_ATOMIC:
		valid = MLX5_GET(atomic_caps, cap, atomic_req_8B_endianness_mode) ==
			ATOMIC_HOST_ORDER;
		break;
	case MLX5_CAP_ODP:
		valid = !MLX5_GET(odp_cap, cap, mem_page_fault);
		break;
	default:
		valid = false;
	}
	if (!valid)
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_PARAM_ERR,
			    "group %#x asks for what is not offered", cmd->op_mod);
}

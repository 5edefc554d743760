/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The Ethernet port: its send and receive queues, flow steering, and RoCE's addresses. */
#ifndef WEFT_SIM_MLX5_ETH_H
#define WEFT_SIM_MLX5_ETH_H

#include <linux/if_ether.h>

#include "fabric/bridge.h"
#include "fabric/offload.h"
#include "models/mlx5/qp.h"

#define NUM_ROCE_ADDRESSES 128
#define ROCE_FIRST_SOURCE_PORT 0xc000
#define LOG_MAX_RQT_SIZE 11
#define LOG_MAX_FLOW_TABLE_SIZE 16
#define LOG_MAX_DESTINATIONS 4
#define NUM_FLOW_TABLE_TYPES 2
#define LOG_MAX_LSO 19
#define ETH_GROUP_ADDRESS BIT(0)
#define VLAN_ID GENMASK(11, 0)
#define VLAN_PRIORITY GENMASK(15, 13)

/* In the order of QUERY_VPORT_COUNTER's answer. Each has a count received, and then one sent. */
enum traffic_class {
	TRAFFIC_ERRORS,
	TRAFFIC_ROCE_UNICAST,
	TRAFFIC_ROCE_MULTICAST,
	TRAFFIC_BROADCAST,
	TRAFFIC_UNICAST,
	TRAFFIC_MULTICAST,
	NUM_TRAFFIC_CLASSES,
};

struct traffic {
	u64 packets;
	u64 bytes;
};

/* An entry of the GID table. It is unused if its GID is zero. */
struct roce_address {
	u8 gid[IB_GID_LEN];
	u8 mac[ETH_ALEN];
	bool has_vlan;
	u16 vlan_id;
};

struct eth_port {
	struct hca *hca;
	struct bridge_port bridge;
	u8 mac[ETH_ALEN];
	bool unplugged;

	STAILQ_HEAD(, packet) arrivals;
	struct work delivery;

	/* What a reset forgets */
	struct eth_settings {
		bool enabled;
		bool roce_enabled;
		u16 mtu; /* with the headers and the FCS */
		struct roce_address addresses[NUM_ROCE_ADDRESSES];
		struct traffic traffic[NUM_TRAFFIC_CLASSES][2];
		u32 root_tables[NUM_FLOW_TABLE_TYPES];
	} now;
};

/* A frame on its way to a TIR */
struct delivery {
	const struct packet *frame;
	u32 domain; /* the transport domain of this port that sent it, or 0 */
	u32 tag;
};

/* eth_port.c */
command_fn mlx5_cmd_modify_nic_vport_context, mlx5_cmd_query_vport_state,
	mlx5_cmd_query_vport_counter;
void mlx5_eth_describe_vport(const struct eth_port *port, void *context);
struct packet *mlx5_eth_pad(struct packet *frame);
void mlx5_eth_transmit(struct eth_port *port, struct packet *frame);
void mlx5_eth_loop_back(struct eth_port *port, struct packet *frame);

/* eth_send.c */
command_fn mlx5_cmd_create_tis, mlx5_cmd_create_sq, mlx5_cmd_modify_sq, mlx5_cmd_query_sq;
void mlx5_sq_release(struct object *object);
void mlx5_sq_doorbell(struct hca *hca, u32 uar, u32 sqn);

/* eth_recv.c */
command_fn mlx5_cmd_create_rq, mlx5_cmd_modify_rq, mlx5_cmd_query_rq, mlx5_cmd_create_rqt,
	mlx5_cmd_modify_rqt, mlx5_cmd_create_tir, mlx5_cmd_modify_tir, mlx5_cmd_alloc_q_counter,
	mlx5_cmd_query_q_counter;
void mlx5_rq_release(struct object *object);
void mlx5_tir_receive(struct hca *hca, u32 tirn, const struct delivery *delivery);

/* flow.c */
command_fn mlx5_cmd_create_flow_table, mlx5_cmd_modify_flow_table, mlx5_cmd_destroy_flow_table,
	mlx5_cmd_create_flow_group, mlx5_cmd_destroy_flow_group, mlx5_cmd_set_fte,
	mlx5_cmd_delete_fte, mlx5_cmd_set_flow_table_root, mlx5_cmd_alloc_flow_counter,
	mlx5_cmd_query_flow_counter;
void mlx5_flow_table_release(struct object *object);

/* steering.c */
void mlx5_steer_received(struct eth_port *port, const struct packet *frame);
void mlx5_steer_sent(struct eth_port *port, struct packet *frame, u32 domain);

/* roce.c */
command_fn mlx5_cmd_set_roce_address;
void mlx5_roce_send(struct qp *qp, struct packet *packet, const struct address *to);

/* False if the frame is for the network driver. */
bool mlx5_roce_receive(struct eth_port *port, struct packet *frame);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Omni-Path's subnet management packets. Methods, statuses and most attribute IDs are mad.h's. */
#ifndef WEFT_SIM_FABRIC_OPA_SMP_H
#define WEFT_SIM_FABRIC_OPA_SMP_H

#include "fabric/mad.h"
#include "fabric/opa_packet.h"

#define OPA_MAD_VERSION 0x80
#define OPA_MAD_LEN 2048
#define OPA_SMP_PERMISSIVE UINT32_MAX
#define OPA_VLS 32

/* An SMP is only as long as its data needs. One that is routed by LID has no @route. */
struct opa_smp {
	u8 base_version;
	u8 class;
	u8 class_version;
	u8 method;
	__be16 status;
	u8 hop_pointer;
	u8 hop_count;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved;
	__be32 modifier;
	__be64 mkey;
	struct {
		__be32 slid;
		__be32 dlid;
		u8 initial_path[SMP_MAX_HOPS];
		u8 return_path[SMP_MAX_HOPS];
		u8 reserved[8];
	} route;
	u8 directed_data[1872];
};
static_assert(sizeof(struct opa_smp) == OPA_MAD_LEN);

static inline u32 opa_smp_header_len(const struct opa_smp *smp)
{
	return smp->class == MAD_CLASS_DIRECTED ? offsetof(struct opa_smp, directed_data) :
						  offsetof(struct opa_smp, route);
}

enum opa_attribute {
	OPA_SMP_SL_TO_SC = 0x17,
	OPA_SMP_AGGREGATE = 0x80,
	OPA_SMP_SC_TO_SC,
	OPA_SMP_SC_TO_SL,
	OPA_SMP_SC_TO_VLT = 0x84,
	OPA_SMP_SC_TO_VLNT,
	OPA_SMP_PORT_STATE_INFO = 0x87,
	OPA_SMP_BUFFER_CONTROL = 0x8a,
	OPA_SMP_SWITCH_CONGESTION = 0x8d,
};

/* Most modifiers name some ports or blocks in a row. With "all", a Set repeats one to the end. */
#define OPA_MODIFIER_COUNT GENMASK(31, 24)
#define OPA_MODIFIER_CONFIG_STARTS BIT(9)
#define OPA_MODIFIER_ALL_PORTS BIT(8)
#define OPA_MODIFIER_PORT GENMASK(7, 0)

#define OPA_SEGMENT_ERROR BIT(15)
#define OPA_SEGMENT_WORDS GENMASK(6, 0)

/* One of an aggregate's attributes, which its data follows */
struct opa_segment {
	__be16 attribute;
	__be16 result;
	__be32 modifier;
};
static_assert(sizeof(struct opa_segment) == 8);

#define OPA_NODE_SWITCH 2

struct opa_node_info {
	u8 base_version;
	u8 class_version;
	u8 type;
	u8 num_ports;
	__be32 reserved;
	__be64 system_guid;
	__be64 node_guid;
	__be64 port_guid;
	__be16 num_pkeys;
	__be16 device_id;
	__be32 revision;
	u8 local_port;
	u8 vendor[3];
} __packed;
static_assert(sizeof(struct opa_node_info) == 44);

struct opa_switch_info {
	__be32 linear_capacity;
	__be32 port_group_lids;
	__be32 multicast_capacity;
	__be32 linear_top;
	__be32 multicast_top;
	u8 reserved0[47];
	u8 lifetime_changed; /* as in InfiniBand */
	__be16 reserved1;
	__be16 num_pkeys;
	u8 port_groups[2];
	u8 routing_supported;
	u8 routing_enabled;
	u8 enhanced_port0;
	u8 multicast_mask;
	__be16 adaptive_routing;
	__be16 capabilities[2];
};
static_assert(sizeof(struct opa_switch_info) == 84);

#define OPA_STATES_LED BIT(22)
#define OPA_STATES_CONFIG_STARTED BIT(21)
#define OPA_STATES_NEIGHBOR_ARMED BIT(20)
#define OPA_STATES_PHYS GENMASK(7, 4)
#define OPA_STATES_LOGICAL GENMASK(3, 0)

struct opa_port_state_info {
	__be32 states;
	__be16 tx_width;
	__be16 rx_width;
};
static_assert(sizeof(struct opa_port_state_info) == 8);

#define OPA_INFO_LMC GENMASK(3, 0)
#define OPA_INFO_ENFORCE_IN BIT(3)
#define OPA_INFO_ENFORCE_OUT BIT(2)
#define OPA_INFO_REREGISTER BIT(7)
#define OPA_INFO_MODES_SUPPORTED GENMASK(14, 10)
#define OPA_INFO_MODES_ENABLED GENMASK(9, 5)
#define OPA_INFO_MODE_ACTIVE GENMASK(4, 0)
#define OPA_INFO_ACTIVATE_ITSELF BIT(6)
#define OPA_INFO_VL15_CREDITS GENMASK(22, 11)
#define OPA_INFO_VL15_RATE GENMASK(10, 6)
#define OPA_INFO_CREDIT_SIZE GENMASK(2, 0)
#define OPA_INFO_MANAGEMENT_ALLOWED BIT(3)

struct opa_choice {
	__be16 supported;
	__be16 enabled;
};

struct opa_port_info {
	__be32 lid;
	__be32 flow_control;
	u8 preemption_capacity;
	u8 num_vls;
	__be16 arbitration_limits[2];
	u8 arbitration_capacities[2];
	__be32 states;
	u8 connector;
	u8 multicast_mask;
	u8 protection_lmc;
	u8 sm_sl;
	u8 enforcement;
	u8 operational_vls;
	__be16 short_pkeys[2];
	__be16 violations[3];
	__be32 trap_qp;
	__be32 sa_qp;
	u8 neighbor_port;
	u8 down_reason;
	u8 neighbor_down_reason;
	u8 subnet_timeout;
	struct opa_choice speeds;
	__be16 speed;
	struct opa_choice widths;
	__be16 width;
	struct opa_choice downgrades;
	__be16 tx_width;
	__be16 rx_width;
	__be16 link_mode;
	__be16 crc_mode;
	__be16 port_mode;
	struct opa_choice formats;
	__be16 interleave;
	u8 preemption[8];
	__be32 max_lid;
	__be32 error_actions;
	u8 pass_through[2];
	__be16 mkey_lease;
	__be32 buffer_units;
	__be32 reserved0;
	__be32 sm_lid;
	__be64 mkey;
	__be64 subnet_prefix;
	u8 neighbor_mtus[OPA_VLS / 2];
	u8 queue_lifetimes[OPA_VLS];
	u8 reserved1[32];
	__be64 neighbor_guid;
	__be32 capabilities;
	__be16 reserved2;
	__be16 opa_capabilities;
	__be32 reserved3;
	__be16 buffer_space;
	__be16 reserved4;
	__be16 diagnosis;
	u8 replay_depths[2];
	u8 neighbor_mode;
	u8 mtu;
	u8 response_time;
	u8 local_port;
	u8 reserved5[2];
} __packed;
static_assert(sizeof(struct opa_port_info) == 242);

struct opa_congestion_setting {
	__be32 valid;
	u8 ports[64];
	u8 threshold;
	u8 marking[7];
};
static_assert(sizeof(struct opa_congestion_setting) == 76);

struct opa_notice {
	u8 generic_type;
	u8 producer[3];
	__be16 trap;
	__be16 count;
	__be32 issuer_lid;
	__be32 reserved;
	u8 issuer_gid[16];
	__be32 lid;
	u8 details[60];
};
static_assert(sizeof(struct opa_notice) == 96);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Management datagrams, and the attributes that ports' agents answer. */
#ifndef WEFT_SIM_FABRIC_MAD_H
#define WEFT_SIM_FABRIC_MAD_H

#include "util.h"

#define MAD_LEN 256
#define MAD_VERSION 1
#define MAD_GSI_QKEY 0x80010000

enum mad_class {
	MAD_CLASS_SUBNET = 0x01,
	MAD_CLASS_PERFORMANCE = 0x04,
	MAD_CLASS_DIRECTED = 0x81,
};

enum mad_method {
	MAD_GET = 0x01,
	MAD_SET = 0x02,
	MAD_TRAP = 0x05,
	MAD_TRAP_REPRESS = 0x07,
	MAD_GET_RESPONSE = 0x81,
};

#define MAD_METHOD_RESPONSE BIT(7)

enum mad_status {
	MAD_OK = 0,
	MAD_BAD_VERSION = 0x04,
	MAD_BAD_METHOD = 0x08,
	MAD_BAD_ATTRIBUTE = 0x0c,
	MAD_BAD_VALUE = 0x1c,
};

/* In the status of a directed-route packet */
#define MAD_RETURNING BIT(15)

enum mad_attribute {
	MAD_CLASS_PORT_INFO = 0x01,
	SMP_NOTICE = 0x02,
	SMP_NODE_DESCRIPTION = 0x10,
	SMP_NODE_INFO = 0x11,
	SMP_SWITCH_INFO = 0x12,
	SMP_GUID_INFO = 0x14,
	SMP_PORT_INFO = 0x15,
	SMP_PKEY_TABLE = 0x16,
	SMP_SL_TO_VL = 0x17,
	SMP_VL_ARBITRATION = 0x18,
	SMP_LINEAR_FORWARDING = 0x19,
	SMP_MULTICAST_FORWARDING = 0x1b,
	SMP_LED_INFO = 0x31,
	PMA_PORT_COUNTERS = 0x12,
};

#define SMP_DATA_LEN 64
#define SMP_MAX_HOPS 64

/* Laid out as a directed-route SMP. A performance MAD's data starts at the same place. */
struct mad {
	u8 base_version;
	u8 class;
	u8 class_version;
	u8 method;
	__be16 status;
	u8 hop_pointer;
	u8 hop_count;
	__be64 transaction;
	__be16 attribute;
	__be16 reserved0;
	__be32 modifier;
	__be64 mkey;
	__be16 directed_slid;
	__be16 directed_dlid;
	u8 reserved1[28];
	u8 data[SMP_DATA_LEN];
	u8 initial_path[SMP_MAX_HOPS];
	u8 return_path[SMP_MAX_HOPS];
};
static_assert(sizeof(struct mad) == MAD_LEN);

static inline bool mad_is_smp(const struct mad *mad)
{
	return mad->class == MAD_CLASS_SUBNET || mad->class == MAD_CLASS_DIRECTED;
}

struct smp_node_info {
	u8 base_version;
	u8 class_version;
	u8 type;
	u8 num_ports;
	__be64 system_guid;
	__be64 node_guid;
	__be64 port_guid;
	__be16 num_pkeys;
	__be16 device_id;
	__be32 revision;
	__be32 port_vendor;
} __packed;
static_assert(sizeof(struct smp_node_info) == 40);

/* PortInfo packs most of its small fields two to a byte. */
#define HIGH_NIBBLE GENMASK(7, 4)
#define LOW_NIBBLE GENMASK(3, 0)
#define PORT_INFO_MKEY_PROTECTION GENMASK(7, 6)
#define PORT_INFO_LMC GENMASK(2, 0)
#define PORT_INFO_SUBNET_TIMEOUT GENMASK(4, 0)

#define PORT_CAP_SM BIT(1)
#define PORT_CAP_TRAPS BIT(3)
#define PORT_CAP_MIGRATION BIT(5)
#define PORT_CAP_SL_MAPPING BIT(6)
#define PORT_CAP_LED BIT(9)
#define PORT_CAP_SM_DISABLED BIT(10)
#define PORT_CAP_SYSTEM_GUID BIT(11)
#define PORT_CAP_CM BIT(16)
#define PORT_CAP_SNMP BIT(17)
#define PORT_CAP_DEVICE_MANAGEMENT BIT(19)
#define PORT_CAP_VENDOR_CLASS BIT(20)
#define PORT_CAP_CHANGE_NOTICE BIT(22)
#define PORT_CAP_BOOT_MANAGEMENT BIT(23)
#define PORT_CAP_REREGISTER BIT(25)

struct smp_port_info {
	__be64 mkey;
	__be64 gid_prefix;
	__be16 lid;
	__be16 sm_lid;
	__be32 capabilities;
	__be16 diagnostic;
	__be16 mkey_lease;
	u8 local_port;
	u8 width_enabled;
	u8 width_supported;
	u8 width_active;
	u8 speed_supported_state;
	u8 physical_state_default;
	u8 protection_lmc;
	u8 speed_active_enabled;
	u8 neighbour_mtu_sm_sl;
	u8 vls_supported_init;
	u8 vl_high_limit;
	u8 arbitration_high_len;
	u8 arbitration_low_len;
	u8 init_reply_mtu_supported;
	u8 stall_lifetime;
	u8 vls_enforcement;
	__be16 mkey_violations;
	__be16 pkey_violations;
	__be16 qkey_violations;
	u8 num_guids;
	u8 reregister_timeout;
	u8 response_time;
	u8 error_thresholds;
	u8 reserved[10];
};
static_assert(sizeof(struct smp_port_info) == SMP_DATA_LEN);

#define SWITCH_INFO_LIFETIME GENMASK(7, 3)
#define SWITCH_INFO_PORT_CHANGED BIT(2)

struct smp_switch_info {
	__be16 linear_capacity;
	__be16 random_capacity;
	__be16 multicast_capacity;
	__be16 linear_top;
	u8 default_port;
	u8 default_multicast_ports[2];
	u8 lifetime_changed;
	u8 reserved[52];
};
static_assert(sizeof(struct smp_switch_info) == SMP_DATA_LEN);

enum smp_trap {
	TRAP_LINK_STATE = 128,
	TRAP_CAPABILITIES = 144,
	TRAP_SYSTEM_GUID = 145,
	TRAP_BAD_MKEY = 256,
	TRAP_BAD_PKEY = 257,
	TRAP_BAD_QKEY = 258,
};

#define NOTICE_GENERIC BIT(7)

enum smp_notice_type {
	NOTICE_URGENT = 1,
	NOTICE_SECURITY = 2,
	NOTICE_INFORMATION = 4,
};

struct smp_notice {
	u8 type;
	u8 producer[3];
	__be16 trap;
	__be16 issuer_lid;
	__be16 count;
	union {
		struct {
			__be16 lid;
		} link;
		struct {
			__be16 reserved0;
			__be16 lid;
			__be16 reserved1;
			union {
				__be32 capabilities;
				__be64 system_guid;
			} __packed;
		} change;
		struct {
			__be16 reserved0;
			__be16 lid;
			__be16 directed_slid;
			u8 method;
			u8 reserved1;
			__be16 attribute;
			__be32 modifier;
			__be64 mkey;
		} __packed mkey;
		struct {
			__be16 reserved;
			__be16 slid;
			__be16 dlid;
			__be32 key;
			__be32 sl_source_qpn;
			__be32 dest_qpn;
			u8 sgid[16];
			u8 dgid[16];
		} __packed key;
		u8 details[54];
	};
};
static_assert(sizeof(struct smp_notice) == SMP_DATA_LEN);

struct pma_class_port_info {
	u8 base_version;
	u8 class_version;
	__be16 capabilities;
	__be32 response_time;
};

struct pma_port_counters {
	u8 reserved0;
	u8 port;
	__be16 select;
	__be16 symbol_errors;
	u8 link_recoveries;
	u8 link_downs;
	__be16 receive_errors;
	__be16 remote_errors;
	__be16 relay_errors;
	__be16 transmit_discards;
	u8 reserved1[6];
	__be16 vl15_drops;
	__be32 transmit_dwords;
	__be32 receive_dwords;
	__be32 transmit_packets;
	__be32 receive_packets;
};
static_assert(sizeof(struct pma_port_counters) == 40);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Pensando firmware commands, as sent through the registers or the admin queue,
 * and what the firmware tells the host: identities, status blocks and events.
 *
 * A LIF (logical interface) is a function's share of the adapter: its MAC
 * address, filters, queues and doorbell pages.
 */
#ifndef WEFT_HW_IONIC_CMD_H
#define WEFT_HW_IONIC_CMD_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/compiler_attributes.h>
#include <linux/types.h>

#define IONIC_CMD_SIZE			64
#define IONIC_MAC_SIZE			6
#define IONIC_NAME_SIZE			16

/* Lists, so that each user can make its own table of names from them. */
#define IONIC_COMMANDS(X)			\
	X(IONIC_CMD_NOP,		0)	\
	X(IONIC_CMD_IDENTIFY,		1)	\
	X(IONIC_CMD_INIT,		2)	\
	X(IONIC_CMD_RESET,		3)	\
	X(IONIC_CMD_PORT_IDENTIFY,	10)	\
	X(IONIC_CMD_PORT_INIT,		11)	\
	X(IONIC_CMD_PORT_RESET,		12)	\
	X(IONIC_CMD_PORT_SETATTR,	14)	\
	X(IONIC_CMD_LIF_IDENTIFY,	20)	\
	X(IONIC_CMD_LIF_INIT,		21)	\
	X(IONIC_CMD_LIF_RESET,		22)	\
	X(IONIC_CMD_LIF_GETATTR,	23)	\
	X(IONIC_CMD_LIF_SETATTR,	24)	\
	X(IONIC_CMD_LIF_SETPHC,		25)	\
	X(IONIC_CMD_RX_MODE_SET,	30)	\
	X(IONIC_CMD_RX_FILTER_ADD,	31)	\
	X(IONIC_CMD_RX_FILTER_DEL,	32)	\
	X(IONIC_CMD_Q_IDENTIFY,		39)	\
	X(IONIC_CMD_Q_INIT,		40)	\
	X(IONIC_CMD_Q_CONTROL,		41)	\
	X(IONIC_CMD_RDMA_RESET_LIF,	50)	\
	X(IONIC_CMD_RDMA_CREATE_EQ,	51)	\
	X(IONIC_CMD_RDMA_CREATE_CQ,	52)	\
	X(IONIC_CMD_RDMA_CREATE_ADMINQ,	53)	\
	X(IONIC_CMD_VF_SETATTR,		61)	\
	X(IONIC_CMD_VF_CTRL,		62)	\
	X(IONIC_CMD_DISCOVER_CMB,	80)	\
	X(IONIC_CMD_QOS_IDENTIFY,	240)	\
	X(IONIC_CMD_FW_DOWNLOAD,	252)	\
	X(IONIC_CMD_FW_CONTROL,		253)

#define IONIC_STATUSES(X)			\
	X(IONIC_STATUS_OK,		0)	\
	X(IONIC_STATUS_BAD_VERSION,	1)	\
	X(IONIC_STATUS_BAD_OPCODE,	2)	\
	X(IONIC_STATUS_IO_ERROR,	3)	\
	X(IONIC_STATUS_DENIED,		4)	\
	X(IONIC_STATUS_BAD_QID,		5)	\
	X(IONIC_STATUS_BAD_QTYPE,	6)	\
	X(IONIC_STATUS_NOT_FOUND,	7)	\
	X(IONIC_STATUS_INTERRUPTED,	8)	\
	X(IONIC_STATUS_RETRY,		9)	\
	X(IONIC_STATUS_NO_MEMORY,	10)	\
	X(IONIC_STATUS_FAULT,		11)	\
	X(IONIC_STATUS_BUSY,		12)	\
	X(IONIC_STATUS_EXISTS,		13)	\
	X(IONIC_STATUS_INVALID,		14)	\
	X(IONIC_STATUS_NO_SPACE,	15)	\
	X(IONIC_STATUS_RANGE,		16)	\
	X(IONIC_STATUS_BAD_ADDRESS,	17)	\
	X(IONIC_STATUS_REGISTERS_ONLY,	18)	\
	X(IONIC_STATUS_UNSUPPORTED,	19)	\
	X(IONIC_STATUS_FAILED,		29)	\
	X(IONIC_STATUS_RDMA_FAILED,	30)

#define IONIC_ENUMERATOR(name, value)	name = (value),

enum ionic_opcode { IONIC_COMMANDS(IONIC_ENUMERATOR) };
enum ionic_status { IONIC_STATUSES(IONIC_ENUMERATOR) };

/* Commands name queues by these types; doorbells use the ones that Q_INIT returns. */
enum ionic_qtype {
	IONIC_QTYPE_ADMIN		= 0,
	IONIC_QTYPE_NOTIFY		= 1,
	IONIC_QTYPE_RX			= 2,
	IONIC_QTYPE_TX			= 3,
	IONIC_NUM_QTYPES
};

/* The identities' formats that are laid out here. */
#define IONIC_DEV_IDENTITY_FORMAT	2
#define IONIC_PORT_IDENTITY_FORMAT	1
#define IONIC_LIF_IDENTITY_FORMAT	1

/* Enough for NOP, INIT, the RESETs, DISCOVER_CMB, and the VF_CTRL that starts every VF. */
struct ionic_cmd_header {
	__u8 opcode;
	__u8 port;
	__le16 lif;
	__u8 reserved[60];
};

struct ionic_cmd_identify {
	__u8 opcode;
	__u8 format;
	__u8 reserved[62];
};

/* PORT_IDENTIFY and LIF_IDENTIFY. */
struct ionic_cmd_identify_part {
	__u8 opcode;
	__u8 which;	/* the port, or the type of LIF: 0 is the ordinary one */
	__u8 format;
	__u8 reserved[61];
};

/* PORT_INIT and LIF_INIT. The device writes to the block until the matching reset. */
struct ionic_cmd_init_part {
	__u8 opcode;
	__u8 which;
	__le16 lif;
	__u8 reserved0[4];
	__le64 info;	/* struct ionic_port_info or struct ionic_lif_info */
	__u8 reserved1[48];
};

enum ionic_port_attribute {
	IONIC_PORT_SET_STATE		= 0,
	IONIC_PORT_SET_SPEED		= 1,
	IONIC_PORT_SET_AUTONEG		= 3,
	IONIC_PORT_SET_FEC		= 4,
	IONIC_PORT_SET_PAUSE		= 5,
	IONIC_NUM_PORT_ATTRIBUTES
};

enum ionic_fec {
	IONIC_FEC_OFF			= 0,
	IONIC_FEC_FIRE_CODE		= 1,
	IONIC_FEC_REED_SOLOMON		= 2,
};

#define IONIC_PAUSE_RX			BIT(5)
#define IONIC_PAUSE_TX			BIT(4)
#define IONIC_PAUSE_KIND		GENMASK(3, 0)

enum ionic_pause_kind {
	IONIC_PAUSE_NONE		= 0,
	IONIC_PAUSE_LINK		= 1,
	IONIC_PAUSE_PRIORITY		= 2,
};

enum ionic_port_state {
	IONIC_PORT_DISABLED		= 1,
	IONIC_PORT_ENABLED		= 2,
};

struct ionic_cmd_port_attr {
	__u8 opcode;
	__u8 port;
	__u8 attribute;
	__u8 reserved;
	__le32 value;
	__u8 reserved1[56];
};

enum ionic_lif_attribute {
	IONIC_LIF_STATE			= 0,
	IONIC_LIF_NAME			= 1,
	IONIC_LIF_MTU			= 2,
	IONIC_LIF_MAC			= 3,
	IONIC_LIF_FEATURES		= 4,
	IONIC_LIF_RSS			= 5,
	IONIC_LIF_TX_STAMPS		= 7,
};

enum ionic_tx_stamps {
	IONIC_TX_STAMPS_OFF		= 0,
	IONIC_TX_STAMPS_ON		= 1,
};

enum ionic_lif_run_state {
	IONIC_LIF_QUIESCED		= 0,
	IONIC_LIF_ENABLED		= 1,
	IONIC_LIF_DISABLED		= 2,
};

/* The host asks for features, and the result has those that it got. */
#define IONIC_FEATURE_VLAN_INSERT	BIT_ULL(0)
#define IONIC_FEATURE_VLAN_STRIP	BIT_ULL(1)
#define IONIC_FEATURE_VLAN_FILTER	BIT_ULL(2)
#define IONIC_FEATURE_RX_HASH		BIT_ULL(3)
#define IONIC_FEATURE_RX_CSUM		BIT_ULL(4)
#define IONIC_FEATURE_TX_SG		BIT_ULL(5)
#define IONIC_FEATURE_RX_SG		BIT_ULL(6)
#define IONIC_FEATURE_TX_CSUM		BIT_ULL(7)
#define IONIC_FEATURE_TSO_IPV4		BIT_ULL(8)
#define IONIC_FEATURE_TSO_IPV6		BIT_ULL(9)
#define IONIC_FEATURE_TSO_ECN		BIT_ULL(10)
#define IONIC_FEATURE_TSO_GRE		BIT_ULL(11)	/* these: inside such a tunnel */
#define IONIC_FEATURE_TSO_GRE_CSUM	BIT_ULL(12)
#define IONIC_FEATURE_TSO_IN_IPV4	BIT_ULL(13)
#define IONIC_FEATURE_TSO_IN_IPV6	BIT_ULL(14)
#define IONIC_FEATURE_TSO_UDP		BIT_ULL(15)
#define IONIC_FEATURE_TSO_UDP_CSUM	BIT_ULL(16)
#define IONIC_FEATURE_TUNNELS		GENMASK_ULL(16, 11)
#define IONIC_FEATURE_FRAME_STAMPS	BIT_ULL(20)
#define IONIC_FEATURE_RDMA_STAMPS	BIT_ULL(21)
#define IONIC_FEATURE_CLOCK		GENMASK_ULL(21, 20)

/* The packets that are hashed: by their addresses, or by their ports too. */
#define IONIC_RSS_IPV4			BIT(0)
#define IONIC_RSS_TCP_IPV4		BIT(1)
#define IONIC_RSS_UDP_IPV4		BIT(2)
#define IONIC_RSS_IPV6			BIT(3)
#define IONIC_RSS_TCP_IPV6		BIT(4)
#define IONIC_RSS_UDP_IPV6		BIT(5)
#define IONIC_RSS_ALL			GENMASK(5, 0)

#define IONIC_RSS_KEY_SIZE		40

struct ionic_rss_settings {
	__le16 types;
	__u8 key[IONIC_RSS_KEY_SIZE];	/* of the Toeplitz hash */
	__u8 reserved[6];
	__le64 table;	/* a byte for each of the identity's entries, which names a queue */
} __packed;
static_assert(sizeof(struct ionic_rss_settings) == 56);

/* LIF_GETATTR and LIF_SETATTR. */
struct ionic_cmd_lif_attr {
	__u8 opcode;
	__u8 attribute;
	__le16 lif;
	union {
		__u8 bytes[60];
		__u8 state;
		char name[IONIC_NAME_SIZE];
		__le32 mtu;
		__u8 mac[IONIC_MAC_SIZE];
		__le64 features;
		struct ionic_rss_settings rss;
		__le16 tx_stamps;
	} __packed;
};

/* Which time a tick of the clock stands for, should the device write times into frames. */
struct ionic_cmd_set_clock {
	__u8 opcode;
	__u8 reserved0;
	__le16 lif;
	__u8 reserved1[4];
	__le64 ticks;
	__le64 nanoseconds;
	__le64 fraction;
	__le32 mult;
	__le32 shift;
	__u8 reserved2[24];
};

#define IONIC_ACCEPT_UNICAST		BIT(0)	/* these two: if a filter matches */
#define IONIC_ACCEPT_MULTICAST		BIT(1)
#define IONIC_ACCEPT_BROADCAST		BIT(2)
#define IONIC_ACCEPT_EVERYTHING		BIT(3)
#define IONIC_ACCEPT_ALL_MULTICAST	BIT(4)

struct ionic_cmd_rx_mode {
	__u8 opcode;
	__u8 reserved0;
	__le16 lif;
	__le16 accept;
	__u8 reserved1[58];
};

enum ionic_filter_kind {
	IONIC_FILTER_VLAN		= 0,
	IONIC_FILTER_MAC		= 1,
};

struct ionic_cmd_filter_add {
	__u8 opcode;
	__u8 qtype;	/* with qid, for kinds that steer */
	__le16 lif;
	__le32 qid;
	__le16 kind;
	union {
		__u8 bytes[54];
		__le16 vlan;
		__u8 mac[IONIC_MAC_SIZE];
	};
};

struct ionic_cmd_filter_del {
	__u8 opcode;
	__u8 reserved0;
	__le16 lif;
	__le32 filter;
	__u8 reserved1[56];
};

struct ionic_cmd_queue_identify {
	__u8 opcode;
	__u8 reserved0;
	__le16 lif_type;
	__u8 qtype;
	__u8 version;	/* the highest that the driver knows */
	__u8 reserved1[58];
};

#define IONIC_QUEUE_INTERRUPTS		BIT(0)
#define IONIC_QUEUE_ENABLED		BIT(1)
#define IONIC_QUEUE_SG			BIT(2)

/* In @features. The two go together. */
#define IONIC_QUEUE_LONG_COMPLETIONS	BIT_ULL(5)
#define IONIC_QUEUE_STAMPS		BIT_ULL(16)
#define IONIC_QUEUE_STAMPED		(IONIC_QUEUE_LONG_COMPLETIONS | IONIC_QUEUE_STAMPS)

#define IONIC_QUEUE_MIN_LOG_SIZE	2
#define IONIC_QUEUE_MAX_LOG_SIZE	16

/*
 * The three rings have the same number of entries. The notify queue has only
 * @ring, of unused descriptors; its events begin at the next page after them.
 */
struct ionic_cmd_queue_init {
	__u8 opcode;
	__u8 reserved0;
	__le16 lif;
	__u8 qtype;
	__u8 version;
	__u8 reserved1[2];
	__le32 index;
	__le16 doorbell_page;
	__le16 vector;
	__le16 flags;
	__u8 service_class;
	__u8 log_size;
	__le64 ring;
	__le64 completions;
	__le64 sg_lists;
	__u8 reserved2[12];
	__le64 features;
} __packed;

#define IONIC_NOTIFY_DESC_SIZE		4

struct ionic_cmd_queue_control {
	__u8 opcode;
	__u8 qtype;
	__le16 lif;
	__le32 index;
	__u8 enable;
	__u8 reserved[55];
};

#define IONIC_RDMA_QUEUE_VERSION	GENMASK(31, 24)
#define IONIC_RDMA_QUEUE_ID		GENMASK(23, 0)

/* RDMA_CREATE_EQ, _CQ and _ADMINQ. Only RDMA_RESET_LIF undoes them. */
struct ionic_cmd_rdma_queue {
	__u8 opcode;
	__u8 reserved0;
	__le16 lif;
	__le32 version_id;
	__le32 parent;	/* an EQ's vector, a CQ's EQ, or an admin queue's CQ */
	__le16 doorbell_page;
	__u8 log_depth;
	__u8 log_stride;
	__le64 ring;	/* contiguous */
	__u8 reserved1[40];
};

enum ionic_vf_attribute {
	IONIC_VF_SPOOF_CHECK		= 1,
	IONIC_VF_TRUST			= 2,
	IONIC_VF_MAC			= 3,
	IONIC_VF_LINK			= 4,
	IONIC_VF_VLAN			= 5,
	IONIC_VF_RATE			= 6,	/* Mb/s */
	IONIC_VF_COUNTERS		= 7,	/* the bus address of a struct ionic_lif_counters */
	IONIC_NUM_VF_ATTRIBUTES
};

enum ionic_vf_link {
	IONIC_VF_LINK_FOLLOWS_PORT	= 0,
	IONIC_VF_LINK_UP		= 1,
	IONIC_VF_LINK_DOWN		= 2,
};

/* Each attribute is 0 at first. A MAC address is the first six bytes of @value. */
struct ionic_cmd_vf_attr {
	__u8 opcode;
	__u8 attribute;
	__le16 vf;
	__le64 value;
	__u8 reserved[52];
} __packed;

/* A piece of a firmware image, which is in the data registers. */
struct ionic_cmd_fw_download {
	__u8 opcode;
	__u8 reserved0[3];
	__le32 offset;	/* in the image */
	__le64 address;	/* of the piece, counted from IONIC_REG_CMD_GO */
	__le32 length;
	__u8 reserved1[44];
};

/* The status of a step is IONIC_STATUS_RETRY until the step is over. */
enum ionic_fw_operation {
	IONIC_FW_INSTALL		= 3,	/* the result has the slot that it goes to */
	IONIC_FW_INSTALL_STATUS		= 4,
	IONIC_FW_ACTIVATE		= 5,	/* makes that slot the one to boot next */
	IONIC_FW_ACTIVATE_STATUS	= 6,
};

struct ionic_cmd_fw_control {
	__u8 opcode;
	__u8 reserved0[3];
	__u8 operation;
	__u8 slot;
	__u8 reserved1[58];
};

union ionic_cmd {
	struct ionic_cmd_header header;
	struct ionic_cmd_identify identify;
	struct ionic_cmd_identify_part identify_part;
	struct ionic_cmd_init_part init_part;
	struct ionic_cmd_port_attr port_attr;
	struct ionic_cmd_lif_attr lif_attr;
	struct ionic_cmd_set_clock set_clock;
	struct ionic_cmd_rx_mode rx_mode;
	struct ionic_cmd_filter_add filter_add;
	struct ionic_cmd_filter_del filter_del;
	struct ionic_cmd_queue_identify queue_identify;
	struct ionic_cmd_queue_init queue_init;
	struct ionic_cmd_queue_control queue_control;
	struct ionic_cmd_rdma_queue rdma_queue;
	struct ionic_cmd_vf_attr vf_attr;
	struct ionic_cmd_fw_download fw_download;
	struct ionic_cmd_fw_control fw_control;
};
static_assert(sizeof(union ionic_cmd) == IONIC_CMD_SIZE);

/* None is shorter, so that initializing any one member defines every byte. */
static_assert(sizeof(struct ionic_cmd_header) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_identify) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_identify_part) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_init_part) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_port_attr) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_lif_attr) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_set_clock) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_rx_mode) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_filter_add) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_filter_del) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_queue_identify) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_queue_init) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_queue_control) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_rdma_queue) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_vf_attr) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_fw_download) == IONIC_CMD_SIZE);
static_assert(sizeof(struct ionic_cmd_fw_control) == IONIC_CMD_SIZE);

/*
 * In the last byte of an admin, transmit or receive completion. It is set on
 * the first lap of the ring, and flips with each.
 */
#define IONIC_COMPLETION_COLOR		BIT(7)
#define IONIC_COMPLETION_SIZE		16

struct ionic_result {
	__u8 status;
	__u8 format;	/* of an identity */
	__le16 index;	/* the command's slot in the admin queue; LIF_INIT: the hardware's LIF */
	union {
		__u8 bytes[11];
		__u8 state;
		__le32 mtu;
		__u8 mac[IONIC_MAC_SIZE];
		__le64 features;
		__le32 filter;
		__u8 queue_version;
		__u8 fw_slot;
		struct {
			__le32 qid;
			__u8 qtype;
		} __packed doorbell;	/* Q_INIT */
	} __packed;
	__u8 color;
};
static_assert(sizeof(struct ionic_result) == IONIC_COMPLETION_SIZE);

/* The identities travel in the data registers. This one is IDENTIFY's input. */
#define IONIC_HOST_LINUX		1

struct ionic_host_identity {
	__le32 os;
	__le32 distribution;
	char distribution_name[128];
	__le32 kernel;
	char kernel_name[32];
	char driver_version[32];
};
static_assert(sizeof(struct ionic_host_identity) == 204);

#define IONIC_DEV_HAS_VF_CTRL		BIT_ULL(0)
#define IONIC_DEV_HAS_CMB_LAYOUT	BIT_ULL(1)	/* it knows DISCOVER_CMB */

struct ionic_dev_identity {
	__u8 format;
	__u8 reserved0[3];
	__u8 ports;
	__u8 reserved1[3];
	__le32 lifs;
	__le32 vectors;
	__le32 doorbell_pages;	/* of each LIF */
	__le32 coalesce_mult;	/* units = microseconds * mult / div */
	__le32 coalesce_div;
	__le32 ethernet_eqs;
	__le64 clock_mask;
	__le32 clock_mult;	/* nanoseconds = ticks * mult >> shift */
	__le32 clock_shift;
	__le64 capabilities;
};
static_assert(sizeof(struct ionic_dev_identity) == 56);

struct ionic_port_settings {
	__le32 speed;	/* Mb/s, as all speeds are */
	__le32 mtu;
	__u8 state;
	__u8 autoneg;
	__u8 fec;
	__u8 pause;
	__u8 loopback;
	__u8 reserved[243];
};
static_assert(sizeof(struct ionic_port_settings) == 256);

#define IONIC_PORT_ETHERNET		1

struct ionic_port_identity {
	__u8 format;
	__u8 type;
	__u8 lanes;
	__u8 autoneg;
	__le32 min_frame;
	__le32 max_frame;
	__u8 modes[8];	/* of FEC, pause and loopback */
	__le32 speeds[16];
	__u8 reserved[44];
	struct ionic_port_settings settings;
};
static_assert(sizeof(struct ionic_port_identity) == 384);

enum ionic_link {
	IONIC_LINK_UP			= 1,
	IONIC_LINK_DOWN			= 2,
};

enum ionic_medium {
	IONIC_MEDIUM_NONE		= 0,
	IONIC_MEDIUM_COPPER		= 1,
	IONIC_MEDIUM_FIBER		= 2,
};

#define IONIC_MODULE_IDENTIFIED		3
#define IONIC_MODULE_EEPROM_SIZE	256	/* the lower page, and upper page 0 */

enum ionic_module_kind {
	IONIC_MODULE_100G_CR4		= 1,
	IONIC_MODULE_40G_CR4		= 2,
	IONIC_MODULE_25G_CR_S		= 3,
	IONIC_MODULE_25G_CR_L		= 4,
	IONIC_MODULE_25G_CR_N		= 5,
	IONIC_MODULE_50G_CR2_FC		= 6,
	IONIC_MODULE_50G_CR2		= 7,
	IONIC_MODULE_200G_CR4		= 8,
	IONIC_MODULE_400G_CR4		= 9,
	IONIC_MODULE_100G_AOC		= 50,
	IONIC_MODULE_100G_ACC		= 51,
	IONIC_MODULE_100G_SR4		= 52,
	IONIC_MODULE_100G_LR4		= 53,
	IONIC_MODULE_100G_ER4		= 54,
	IONIC_MODULE_40G_ER4		= 55,
	IONIC_MODULE_40G_SR4		= 56,
	IONIC_MODULE_40G_LR4		= 57,
	IONIC_MODULE_40G_AOC		= 58,
	IONIC_MODULE_25G_SR		= 59,
	IONIC_MODULE_25G_LR		= 60,
	IONIC_MODULE_25G_ER		= 61,
	IONIC_MODULE_25G_AOC		= 62,
	IONIC_MODULE_10G_SR		= 63,
	IONIC_MODULE_10G_LR		= 64,
	IONIC_MODULE_10G_LRM		= 65,
	IONIC_MODULE_10G_ER		= 66,
	IONIC_MODULE_10G_AOC		= 67,
	IONIC_MODULE_10G_CU		= 68,
	IONIC_MODULE_100G_CWDM4		= 69,
	IONIC_MODULE_100G_PSM4		= 70,
	IONIC_MODULE_25G_ACC		= 71,
	IONIC_MODULE_10G_T		= 72,
	IONIC_MODULE_1G_T		= 73,
	IONIC_MODULE_200G_AOC		= 74,
	IONIC_MODULE_200G_FR4		= 75,
	IONIC_MODULE_200G_DR4		= 76,
	IONIC_MODULE_200G_SR4		= 77,
	IONIC_MODULE_200G_ACC		= 78,
	IONIC_MODULE_400G_FR4		= 79,
	IONIC_MODULE_400G_DR4		= 80,
	IONIC_MODULE_400G_SR4		= 81,
	IONIC_MODULE_400G_VR4		= 82,
	IONIC_MODULE_400G_AOC		= 83,
	IONIC_MODULE_400G_AEC		= 84,
	IONIC_MODULE_200G_AEC		= 85,
	IONIC_MODULE_400G_LPO		= 86,
	IONIC_MODULE_100G_FR4		= 87,
	IONIC_MODULE_100G_DR4		= 88,
};

struct ionic_port_link {
	__le32 id;
	__le32 speed;
	__u8 link;
	__le16 times_down;
	__u8 fec;
	__u8 reserved[48];
	__u8 module_state;
	__u8 medium;
	__le16 module_kind;
	__u8 module_eeprom[IONIC_MODULE_EEPROM_SIZE];
} __packed;
static_assert(sizeof(struct ionic_port_link) == 320);

/* Places among the counters of the port's MAC, which sees RoCE and other functions' frames too. */
enum ionic_port_counter {
	IONIC_PORT_RX_FRAMES		= 0,
	IONIC_PORT_RX_BAD_FCS		= 2,
	IONIC_PORT_RX_BYTES		= 4,
	IONIC_PORT_RX_PAUSE		= 9,
	IONIC_PORT_RX_PRIORITY_PAUSE	= 15,
	IONIC_PORT_RX_DROPPED		= 19,
	IONIC_PORT_TX_FRAMES		= 32,
	IONIC_PORT_TX_BYTES		= 35,
	IONIC_PORT_TX_PAUSE		= 40,
	IONIC_PORT_TX_PRIORITY_PAUSE	= 41,
	IONIC_NUM_PORT_COUNTERS		= 89
};

struct ionic_port_info {
	struct ionic_port_settings settings;
	struct ionic_port_link status;
	__le64 counters[IONIC_NUM_PORT_COUNTERS];
	__u8 more[2808];	/* counters and EEPROM pages, which grow with the firmware */
};
static_assert(sizeof(struct ionic_port_info) == 4096);

struct ionic_lif_settings {
	__u8 state;
	__u8 reserved0[3];
	char name[IONIC_NAME_SIZE];
	__le32 mtu;
	__u8 mac[IONIC_MAC_SIZE];
	__le16 vlan;
	__le64 features;
	__le32 queues[16];	/* how many there can be, by enum ionic_qtype */
	__u8 reserved1[152];
};
static_assert(sizeof(struct ionic_lif_settings) == 256);

struct ionic_eth_identity {
	__u8 version;
	__u8 reserved0[3];
	__le32 unicast_filters;
	__le32 multicast_filters;
	__le16 rss_entries;
	__le32 min_frame;
	__le32 max_frame;	/* with one VLAN tag, and without the FCS */
	__u8 reserved1[2];
	__le64 tx_stamps;	/* a bit for each enum ionic_tx_stamps */
	__u8 reserved2[96];
	struct ionic_lif_settings settings;
} __packed;
static_assert(sizeof(struct ionic_eth_identity) == 384);

struct ionic_queue_range {
	__u8 qtype;	/* the hardware's, for doorbells */
	__u8 reserved[3];
	__le32 count;
	__le32 base;
};
static_assert(sizeof(struct ionic_queue_range) == 12);

#define IONIC_RDMA_DEVICE_COUNTERS	BIT(0)
#define IONIC_RDMA_QP_COUNTERS		BIT(1)

struct ionic_rdma_identity {
	__u8 version;
	__u8 qp_opcodes;	/* this and the next: how many it knows */
	__u8 admin_opcodes;
	__u8 minor_version;
	__le32 page_table_entries;
	__le32 mrs;
	__le32 ahs;
	__u8 log_max_stride;	/* of a WQE */
	__u8 log_cache_line;
	__u8 log_pte_size;
	__u8 log_rrq_stride;
	__u8 log_rsq_stride;
	__u8 dcqcn_profiles;
	__u8 udma_shift;	/* the bit of a QP's or CQ's id that picks a pipe; 0: one pipe */
	__u8 reserved0;
	__le64 page_sizes;	/* from version 2.1 */
	struct ionic_queue_range aq;
	struct ionic_queue_range sq;
	struct ionic_queue_range rq;
	struct ionic_queue_range cq;
	struct ionic_queue_range eq;
	__le16 counters;
	__u8 reserved1[162];
};
static_assert(sizeof(struct ionic_rdma_identity) == 256);

#define IONIC_LIF_HAS_ETHERNET		BIT_ULL(0)
#define IONIC_LIF_HAS_RDMA		BIT_ULL(1)

struct ionic_lif_identity {
	__le64 capabilities;
	struct ionic_eth_identity eth;
	struct ionic_rdma_identity rdma;
};
static_assert(sizeof(struct ionic_lif_identity) == 648);

struct ionic_lif_link {
	__le64 last_event;
	__u8 port;
	__u8 reserved0;
	__le16 link;
	__le32 speed;
	__le16 times_down;
	__u8 reserved1[46];
};
static_assert(sizeof(struct ionic_lif_link) == 64);

enum ionic_cast {
	IONIC_UNICAST,
	IONIC_MULTICAST,
	IONIC_BROADCAST,
	IONIC_NUM_CASTS
};

struct ionic_traffic {
	struct {
		__le64 bytes;
		__le64 frames;
	} cast[IONIC_NUM_CASTS];
	__le64 dma_errors;	/* among the dropped only */
	__le64 reserved;
};
static_assert(sizeof(struct ionic_traffic) == 64);

struct ionic_lif_counters {
	struct ionic_traffic rx;
	struct ionic_traffic rx_dropped;
	struct ionic_traffic tx;
	struct ionic_traffic tx_dropped;
	__le64 rx_while_disabled;
	__le64 rx_without_buffer;
	__le64 more[94];
};
static_assert(sizeof(struct ionic_lif_counters) == 1024);

struct ionic_lif_info {
	struct ionic_lif_settings settings;
	struct ionic_lif_link status;
	struct ionic_lif_counters counters;
};
static_assert(sizeof(struct ionic_lif_info) == 1344);

#define IONIC_QUEUE_HAS_COMPLETIONS	BIT_ULL(0)
#define IONIC_QUEUE_HAS_SG		BIT_ULL(1)
#define IONIC_QUEUE_HAS_EXPRESS		BIT_ULL(10)

struct ionic_queue_identity {
	__u8 version;	/* the one to use */
	__u8 versions;	/* a bit for each that exists */
	__u8 reserved0[6];
	__le64 features;
	__le16 desc_size;
	__le16 completion_size;
	__le16 sg_list_size;
	__le16 max_sg;
	__le16 sg_stride;	/* elements from one list to the next */
	__u8 reserved1[6];
};
static_assert(sizeof(struct ionic_queue_identity) == 32);

/* An express region is another view of the plain one, for WQEs of one size. */
enum ionic_cmb_view {
	IONIC_CMB_PLAIN			= 0,
	IONIC_CMB_EXPRESS_64		= 1,
	IONIC_CMB_EXPRESS_128		= 2,
	IONIC_CMB_EXPRESS_256		= 3,
	IONIC_CMB_EXPRESS_512		= 4,
	IONIC_NUM_CMB_VIEWS
};

#define IONIC_CMB_LOG_WQE_SIZE(view)	((view) + 5)
#define IONIC_CMB_UNIT			0x10000
#define IONIC_CMB_MAX_REGIONS		16
#define IONIC_CMB_HAS_EXPRESS		BIT(0)

struct ionic_cmb_layout {
	__le32 count;
	__le32 flags;
	struct ionic_cmb_extent {
		__u8 bar;
		__u8 view;
		__u8 reserved[6];
		__le32 offset;	/* this and the next in IONIC_CMB_UNITs */
		__le32 length;
	} regions[IONIC_CMB_MAX_REGIONS];
};
static_assert(sizeof(struct ionic_cmb_layout) == 264);

#define IONIC_QOS_CLASSES		7
#define IONIC_QOS_ENABLED		BIT(0)
#define IONIC_QOS_LOSSLESS		BIT(1)

struct ionic_qos_class {
	__u8 flags;
	__u8 reserved0[39];
	__u8 pause_priority;
	__u8 reserved1[215];
};
static_assert(sizeof(struct ionic_qos_class) == 256);

struct ionic_qos_identity {
	__u8 format;
	__u8 reserved[63];
	struct ionic_qos_class classes[IONIC_QOS_CLASSES];
};
static_assert(sizeof(struct ionic_qos_identity) == 1856);

enum ionic_notice_code {
	IONIC_NOTICE_LINK		= 1,
	IONIC_NOTICE_RESET		= 2,
};

/* An event on the notify queue. It has no color: it is new if its id is the highest yet. */
struct ionic_notice {
	__le64 id;
	__le16 code;
	__le16 link;	/* this and the next for IONIC_NOTICE_LINK */
	__le32 speed;
	__u8 reserved[48];
};
static_assert(sizeof(struct ionic_notice) == 64);

#endif

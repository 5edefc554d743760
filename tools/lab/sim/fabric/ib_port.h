/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniBand nodes, their ports and the links between them: the same for switch and adapter. */
#ifndef WEFT_SIM_FABRIC_IB_PORT_H
#define WEFT_SIM_FABRIC_IB_PORT_H

#include "fabric/ib_packet.h"
#include "fabric/mad.h"
#include "fabric/reply_faults.h"
#include "sched.h"

#define IB_MAX_PKEYS 128
#define IB_MAX_GUIDS 32
#define IB_NUM_SLS 16
#define IB_PKEY_DEFAULT 0xffff
#define IB_PKEY_FULL_MEMBER BIT(15)
#define IB_ARBITRATION_LEN 8

#define IB_WIDTH_1X BIT(0)
#define IB_WIDTH_4X BIT(1)
#define IB_SPEED_SDR BIT(0)
#define IB_SPEED_DDR BIT(1)
#define IB_SPEED_QDR BIT(2)

/* MTUs are 128 << code bytes. */
#define IB_MTU_256 1
#define IB_MTU_2048 4
#define IB_MTU_4096 5

/* Sets of data VLs are 1, 2, 4, 8 and 15, coded from 1. */
#define IB_VLS_8 4

enum ib_node_type {
	IB_NODE_ADAPTER = 1,
	IB_NODE_SWITCH = 2,
};

enum ib_port_state {
	IB_PORT_DOWN = 1,
	IB_PORT_INIT,
	IB_PORT_ARMED,
	IB_PORT_ACTIVE,
};

enum ib_physical_state {
	IB_PHYSICAL_SLEEP = 1,
	IB_PHYSICAL_POLLING = 2,
	IB_PHYSICAL_DISABLED = 3,
	IB_PHYSICAL_LINK_UP = 5,
};

/* Numbered as PortCounters selects them. */
enum ib_counter {
	IB_LINK_DOWNS = 2,
	IB_RECEIVE_ERRORS = 3,
	IB_RELAY_ERRORS = 5,
	IB_TRANSMIT_DISCARDS = 6,
	IB_VL15_DROPS = 11,
	IB_TRANSMIT_DWORDS,
	IB_RECEIVE_DWORDS,
	IB_TRANSMIT_PACKETS,
	IB_RECEIVE_PACKETS,
	IB_NUM_COUNTERS,
};

struct device;
struct ib_node;
struct ib_port;

/**
 * struct ib_node_ops - what differs between nodes
 * @receive: takes and frees a packet that has arrived on a port
 * @state_changed: the port's logical state is no longer @old
 * @send_trap: gets the agent's trap to the subnet manager
 * @attribute: optional; gets or sets an attribute that the common agent lacks
 */
struct ib_node_ops {
	void (*receive)(struct ib_port *port, struct packet *packet);
	void (*state_changed)(struct ib_port *port, enum ib_port_state old);
	void (*send_trap)(struct ib_port *port, const struct mad *trap);
	enum mad_status (*attribute)(struct ib_node *node, struct mad *mad, bool set);
};

/* What the hardware of a port can do. */
struct ib_port_limits {
	u8 widths;
	u8 speeds;
	u8 mtu;
	u8 vls;
	u8 num_guids;
	u16 num_pkeys;
	u32 capabilities;
};

struct ib_port {
	struct ib_node *node;
	u8 number;
	struct ib_port_limits limits;

	/* The link */
	struct ib_port *peer;
	bool powered; /* by the node's driver */
	bool disabled; /* by the subnet manager */
	bool unplugged;
	u8 lost_widths; /* what a degraded cable cannot do */
	u8 lost_speeds;
	struct reply_faults reply_faults;
	enum ib_port_state state;
	struct timer training;

	STAILQ_HEAD(, packet) arrivals;
	struct work delivery;
	u64 counters[IB_NUM_COUNTERS];

	/* What the subnet manager sets. The states and limits in @info are not kept there. */
	struct smp_port_info info;
	__be16 pkeys[IB_MAX_PKEYS];
	__be64 guids[IB_MAX_GUIDS];
	u8 sl_to_vl[IB_NUM_SLS / 2];
	u8 arbitration[2][2 * IB_ARBITRATION_LEN];

	/* The agent */
	struct timer mkey_lease;
	struct mad trap; /* the latest, which is repeated until repressed */
	unsigned int trap_repeats;
	struct timer trap_timer;
};

struct ib_node {
	const struct ib_node_ops *ops;
	enum ib_node_type type;
	u64 guid;
	u64 system_guid;
	u32 vendor_id;
	u16 device_id;
	u32 revision;
	char description[SMP_DATA_LEN];
	bool led;
	bool no_loopback; /* its ports hear none of their own packets */
	struct device *device; /* an adapter's; set by ib_fabric_add() */
	u8 num_ports;
	struct ib_port *ports; /* by number; only a switch uses port 0 */

	STAILQ_ENTRY(ib_node) entry;
};

/* Gives a node, whose other fields are set, its ports. They start without power. */
void ib_node_init(struct ib_node *node, const struct ib_port_limits *limits);

/* Takes the power away, and forgets all that the subnet manager set. */
void ib_port_reset(struct ib_port *port, const struct ib_port_limits *limits);

/* Changes the limits, and enables all that they allow. */
void ib_port_set_limits(struct ib_port *port, const struct ib_port_limits *limits);

void ib_port_connect(struct ib_port *a, struct ib_port *b);
void ib_port_set_power(struct ib_port *port, bool on);
void ib_port_set_cable(struct ib_port *port, bool plugged);

/* Retrains the link without these widths and speeds. Zeros repair the cable. */
void ib_port_degrade(struct ib_port *port, u8 lost_widths, u8 lost_speeds);

/* Takes the far end of the port's cable to @to, which has none. */
void ib_port_move_cable(struct ib_port *port, struct ib_port *to);

/* Drops the link, which comes back if both ends still want it. */
void ib_port_retrain(struct ib_port *port);
void ib_port_set_state(struct ib_port *port, enum ib_port_state state);

/*
 * Both take and free a sealed packet. Sending is for one that starts at this
 * node: it is captured, may be lost, and loops back if it is for this port.
 */
void ib_port_send(struct ib_port *port, struct packet *packet);
void ib_port_forward(struct ib_port *port, struct packet *packet);

/* Queues a packet as if it had arrived. */
void ib_port_inject(struct ib_port *port, struct packet *packet);

static inline u16 ib_port_path_mask(const struct ib_port *port)
{
	return BIT(FIELD_GET(PORT_INFO_LMC, port->info.protection_lmc)) - 1;
}

static inline u16 ib_port_lid(const struct ib_port *port, u8 path_bits)
{
	return be16toh(port->info.lid) | (path_bits & ib_port_path_mask(port));
}

static inline bool ib_port_has_lid(const struct ib_port *port, u16 lid)
{
	return port->info.lid && ib_port_lid(port, lid) == lid;
}

/* Two keys match if they name the same partition and one is a full member's. */
static inline bool ib_pkeys_match(u16 a, u16 b)
{
	return !((a ^ b) & ~IB_PKEY_FULL_MEMBER) && a & ~IB_PKEY_FULL_MEMBER &&
	       (a | b) & IB_PKEY_FULL_MEMBER;
}

/* 0, which is in no partition, for an index outside the table. */
u16 ib_port_pkey(const struct ib_port *port, unsigned int index);

/* The index of the best match, or -1. */
int ib_port_find_pkey(const struct ib_port *port, u16 pkey);

void ib_port_gid(const struct ib_port *port, unsigned int index, u8 gid[IB_GID_LEN]);
bool ib_port_has_gid(const struct ib_port *port, const u8 gid[IB_GID_LEN]);
u8 ib_port_vl(const struct ib_port *port, u8 sl);

#endif

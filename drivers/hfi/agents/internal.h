/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the files of the management agents share.
 */
#ifndef HFI_AGENTS_INTERNAL_H
#define HFI_AGENTS_INTERNAL_H

#include <rdma/ib_smi.h>

#include "agents.h"

#define HFI_MAD_VERSION		1
/* 4.096 us times two to this power is about a second. The agents wait for a CPU like any task. */
#define HFI_RESPONSE_TIME	18

#define HFI_BAD_FIELD		IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE
#define HFI_PMA_COUNTERS	24

enum hfi_trap_kind {
	HFI_TRAP_LOCAL_CHANGE,
	HFI_TRAP_SYSTEM_GUID,
	HFI_TRAP_BAD_MKEY,
	HFI_TRAP_BAD_PKEY,
	HFI_TRAP_BAD_QKEY,
	HFI_TRAP_KINDS
};

/**
 * struct hfi_traps - the traps that the subnet manager has yet to repress, one of each kind
 * @port: whose they are
 * @lock: protects the rest, and what &struct hfi_agent says
 * @work: sends one trap at a time
 * @sender: is NULL while the device is not registered
 * @pending: a bit for each kind
 * @turn: the kind to consider first, so that none starves
 * @serial: the last transaction number given out
 * @last_sent: in jiffies
 * @serials: each pending trap's transaction ID
 * @notices: what each pending trap says
 */
struct hfi_traps {
	struct hfi_port *port;
	spinlock_t lock; /* innermost; taken from the receive interrupt */
	struct delayed_work work;
	struct ib_mad_agent *sender;
	unsigned long pending;
	unsigned int turn;
	u32 serial;
	u64 last_sent;
	u32 serials[HFI_TRAP_KINDS];
	struct ib_mad_notice_attr notices[HFI_TRAP_KINDS];
};

/**
 * struct hfi_agent - what a port's agents keep that the chip layer has no use for
 * @mkey: the M_Key
 * @mkey_protection: its protection level
 * @mkey_lease: how long a wrong key may go unanswered by the manager, in seconds
 * @lease_end: when that time is over, in jiffies; 0 while no lease runs
 * @zero: for each counter of each attribute, its value when a performance manager cleared it
 * @traps: its lock protects the fields below, which are also read with READ_ONCE()
 * @cap_mask: &enum ib_port_capability_mask_bits
 * @sm_lid: the subnet manager's LID
 * @sm_sl: and its service level
 * @subnet_timeout: 4.096 us times two to this power
 * @mkey_violations: stops at its largest value, as do the next two
 * @pkey_violations: packets with the wrong P_Key
 * @qkey_violations: packets with the wrong Q_Key
 */
struct hfi_agent {
	__be64 mkey;
	u8 mkey_protection;
	u16 mkey_lease;
	u64 lease_end;
	u64 zero[HFI_PMA_COUNTERS];
	struct hfi_traps traps;
	u32 cap_mask;
	u16 sm_lid;
	u8 sm_sl;
	u8 subnet_timeout;
	u16 mkey_violations;
	u16 pkey_violations;
	u16 qkey_violations;
};

struct hfi_agents {
	struct mutex lock; /* held while a request is served */
	struct hfi_agent ports[HFI_MAX_PORTS];
};

static inline struct hfi_agent *hfi_agent(const struct hfi_port *port)
{
	return &port->dev->agents->ports[port->index];
}

/**
 * struct hfi_mad_request - a Get or a Set, none of whose data has been checked
 * @arrival: the port that it came in on
 * @port: the port that it is about; NULL if a performance request names none of ours
 * @id: its attribute's ID
 * @modifier: its attribute modifier
 * @set: it is a Set
 * @knows_key: its sender may see @port's M_Key
 * @data: its attribute
 */
struct hfi_mad_request {
	struct hfi_port *arrival;
	struct hfi_port *port;
	__be16 id;
	u32 modifier;
	bool set;
	bool knows_key;
	const void *data;
};

/**
 * struct hfi_attribute - a row of an agent's table, which ends with an empty one
 * @id: the attribute's ID
 * @modifier: the bits of the modifier that may be set
 * @exists: if given, says whether the request names something that we have
 * @get: fills in the attribute, which starts as zeroes
 * @set: returns a MAD status, having changed nothing unless it is 0; NULL if read-only
 */
struct hfi_attribute {
	__be16 id;
	u32 modifier;
	bool (*exists)(const struct hfi_mad_request *request);
	void (*get)(const struct hfi_mad_request *request, void *data);
	u16 (*set)(const struct hfi_mad_request *request);
};

/* mad.c */
u16 hfi_mad_check(const struct ib_mad_hdr *header);
int hfi_mad_reply(const struct ib_mad *in, struct ib_mad *out, u16 status);
int hfi_mad_serve(const struct hfi_attribute *table, struct hfi_mad_request *request,
		  const struct ib_mad *in, struct ib_mad *out);
struct hfi_port *hfi_port_by_number(struct hfi_dev *dev, u32 number);
void hfi_dispatch_event(struct hfi_port *port, enum ib_event_type type);
int hfi_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		    size_t *out_size, u16 *out_pkey_index);

/* sma.c, pma.c and port_info.c */
int hfi_sma_process(struct hfi_port *port, int flags, u16 slid, const struct ib_mad *in,
		    struct ib_mad *out);
int hfi_pma_process(struct hfi_port *port, const struct ib_mad *in, struct ib_mad *out);
void hfi_port_info_get(const struct hfi_mad_request *request, void *data);
u16 hfi_port_info_set(const struct hfi_mad_request *request);

/* trap.c */
void hfi_traps_init(struct hfi_port *port);
void hfi_traps_reconsider(struct hfi_port *port);
void hfi_trap_repress(struct hfi_port *port, __be64 tid);
void hfi_trap_local_change(struct hfi_port *port, u8 changes);
void hfi_trap_system_guid(struct hfi_port *port, __be64 guid);
void hfi_bad_mkey(struct hfi_port *port, const struct ib_smp *smp, u16 slid);

/* sysfs.c */
extern const struct attribute_group hfi_device_group;
extern const struct attribute_group *hfi_port_groups[];

/* How PortInfo and &struct ib_port_attr give a number of data lanes. */
static inline u8 hfi_vls_code(u8 vls)
{
	return ilog2(vls) + 1;
}

#endif

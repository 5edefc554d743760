/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the files of the management agents share. The device's mad_lock is held
 * while a request is served.
 */
#ifndef HFI_AGENT_H
#define HFI_AGENT_H

#include "verbs/verbs.h"

#define HFI_MAD_VERSION		1
/* 4.096 us times two to this power is about a second. The agents wait for a CPU like any task. */
#define HFI_RESPONSE_TIME	18

#define HFI_BAD_FIELD		IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

/**
 * struct hfi_inquiry - a Get or a Set, none of whose data has been checked
 * @arrival: the port that it came in on
 * @port: the port that it is about; NULL if a performance request names none of ours
 * @id: its attribute's ID
 * @modifier: its attribute modifier
 * @set: it is a Set
 * @knows_key: its sender may see @port's M_Key
 * @data: its attribute
 */
struct hfi_inquiry {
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
	bool (*exists)(const struct hfi_inquiry *request);
	void (*get)(const struct hfi_inquiry *request, void *data);
	u16 (*set)(const struct hfi_inquiry *request);
};

/* mad.c */
u16 hfi_mad_check(const struct ib_mad_hdr *header);
int hfi_mad_reply(const struct ib_mad *in, struct ib_mad *out, u16 status);
int hfi_mad_serve(const struct hfi_attribute *table, struct hfi_inquiry *request,
		  const struct ib_mad *in, struct ib_mad *out);
struct hfi_port *hfi_port_by_number(struct hfi_dev *dev, u32 number);
void hfi_port_event(struct hfi_port *port, enum ib_event_type type);

/* sma.c, pma.c and port_info.c */
int hfi_sma_process(struct hfi_port *port, int flags, u16 slid, const struct ib_mad *in,
		    struct ib_mad *out);
int hfi_pma_process(struct hfi_port *port, const struct ib_mad *in, struct ib_mad *out);
void hfi_port_info_get(const struct hfi_inquiry *request, void *data);
u16 hfi_port_info_set(const struct hfi_inquiry *request);

/* trap.c */
void hfi_traps_init(struct hfi_port *port);
void hfi_traps_close(struct hfi_port *port);
void hfi_traps_reconsider(struct hfi_port *port);
void hfi_trap_repress(struct hfi_port *port, __be64 tid);
void hfi_trap_local_change(struct hfi_port *port, u8 changes);
void hfi_trap_system_guid(struct hfi_port *port, __be64 guid);
void hfi_bad_mkey(struct hfi_port *port, const struct ib_smp *smp, u16 slid);

/* sysfs.c */
extern const struct attribute_group hfi_device_group;
extern const struct attribute_group *hfi_port_groups[];

static inline struct hfi_dev *hfi_agents_dev(struct ib_device *ibdev)
{
	return to_hfi_ibdev(ibdev)->dev;
}

/* How PortInfo and &struct ib_port_attr give a number of data lanes. */
static inline u8 hfi_vls_code(u8 vls)
{
	return ilog2(vls) + 1;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Management of a port. The chip has no firmware, so the subnet and performance
 * management agents are the driver's.
 */
#ifndef HFI_MAD_H
#define HFI_MAD_H

#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <rdma/ib_smi.h>
#include <rdma/rdma_vt.h>

#define HFI_GUIDS		8
#define HFI_SLS			16
#define HFI_PMA_COUNTERS	24
#define HFI_DEFAULT_PREFIX	cpu_to_be64(0xfe80ULL << 48)

struct hfi_dev;
struct hfi_port;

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
 * @lock: protects the rest, and in the port's rvt_ibport the violation counters, the manager's
 *	address and the subnet timeout
 * @work: sends one trap at a time
 * @closed: the device is being unregistered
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
	bool closed;
	unsigned long pending;
	unsigned int turn;
	u32 serial;
	u64 last_sent;
	u32 serials[HFI_TRAP_KINDS];
	struct ib_mad_notice_attr notices[HFI_TRAP_KINDS];
};

/**
 * struct hfi_agent - what a port's agents keep besides the members of its rvt_ibport
 * @lease_end: when the M_Key's protection lapses, in jiffies; 0 while no lease runs
 * @guids: the first is the port's own. Data paths read them with READ_ONCE().
 * @sl_to_vl: read likewise. An SL that maps to VL 15 must not be sent on.
 * @zero: for each counter of each attribute, its value when a performance manager cleared it
 * @traps: see there
 */
struct hfi_agent {
	u64 lease_end;
	__be64 guids[HFI_GUIDS];
	u8 sl_to_vl[HFI_SLS];
	u64 zero[HFI_PMA_COUNTERS];
	struct hfi_traps traps;
};

/* Call after rvt_init_port() and before rvt_register_device(). */
void hfi_mad_init(struct hfi_dev *dev);
/* Call before rvt_unregister_device(), which takes the traps' MAD agent away unannounced. */
void hfi_mad_stop(struct hfi_dev *dev);

#endif

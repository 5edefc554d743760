/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The RDMA device and its ports. rdmavt keeps the verbs objects and the ABI of
 * the stock provider; transport.h has the protocols that run on them.
 */
#ifndef HFI_VERBS_H
#define HFI_VERBS_H

#include <linux/xarray.h>
#include <rdma/rdma_vt.h>
#include <rdma/rdmavt_qp.h>

#include "agents/agents.h"
#include "chip/chip.h"

/* What a QP with packets to send is waiting for. */
enum hfi_wait {
	HFI_WAIT_TURN,
	HFI_WAIT_LOOP,
	HFI_WAIT_DATA_LANE,
	HFI_WAIT_MANAGEMENT_LANE,
	HFI_WAITS
};

/**
 * struct hfi_scheduler - the sending that a port could not do in the caller's context
 * @work: serves the port when nobody else does
 * @waiting: QPs, by what they wait for
 * @due: a bit for each of those lists whose first QP should be tried again
 * @rooms: counts the times that room came free, so that none is missed on the way to a list
 * @claimed: somebody serves the port, and will look at @due before leaving it
 * @loop: a ring of the packets that the port has sent to itself
 * @looped: the number put on that ring
 * @delivered: the number taken off it
 */
struct hfi_scheduler {
	struct work_struct work;
	struct list_head waiting[HFI_WAITS];
	unsigned long due;
	u32 rooms;
	bool claimed;
	struct hfi_looped *loop;
	u32 looped;
	u32 delivered;
};

/* A run of packets for one QP, which answers them together. */
struct hfi_run {
	u32 qpn;
	u32 packets;
};

/* The packets of verbs that crossed the link in one direction. */
struct hfi_traffic {
	atomic64_t unicast;
	atomic64_t multicast;
};

struct hfi_ibport {
	struct rvt_ibport rvp;
	struct hfi_port *port;
	rwlock_t visit_lock; /* keeps a QP that was looked up or dequeued from being freed */
	struct hfi_agent agent;
	struct hfi_scheduler scheduler;
	struct hfi_run run;
	struct hfi_traffic sent;
	struct hfi_traffic received;
	atomic64_t retries;
};

/**
 * struct hfi_ibdev - the RDMA device
 * @rdi: rdmavt's part
 * @dev: the adapter, until the device is unregistered
 * @ports: as many as @dev has
 * @rvt_ops: rdmavt's verbs, for those of the driver that add to them
 * @wq: runs the schedulers
 * @schedule_lock: protects the ports' schedulers and the QPs' places in them; nests in a QP's locks
 * @mad_lock: the management agents' own
 * @resize_lock: lets one shared ring be replaced at a time
 * @qpns: the QP numbers in use but 0 and 1, each with its QP once that has left the reset state
 * @next_qpn: where to look for a free one
 * @leaving: the links are down for good
 */
struct hfi_ibdev {
	struct rvt_dev_info rdi;
	struct hfi_dev *dev;
	struct hfi_ibport ports[HFI_MAX_PORTS];
	const struct ib_device_ops *rvt_ops;
	struct workqueue_struct *wq;
	spinlock_t schedule_lock; /* see above */
	struct mutex mad_lock; /* see above */
	struct mutex resize_lock; /* see above */
	struct xarray qpns;
	u32 next_qpn;
	bool leaving;
};

static inline struct hfi_ibdev *to_hfi_ibdev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct hfi_ibdev, rdi.ibdev);
}

static inline struct hfi_ibport *to_hfi_ibport(struct rvt_ibport *rvp)
{
	return container_of(rvp, struct hfi_ibport, rvp);
}

/* report.c */
extern const struct ib_device_ops hfi_report_ops;

#endif

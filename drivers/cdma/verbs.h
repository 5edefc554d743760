/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The verbs front end. It serves processes only: without a kernel data path, the RDMA
 * core keeps its own consumers away, all of which would need to receive.
 */
#ifndef CDMA_VERBS_H
#define CDMA_VERBS_H

#include <rdma/uverbs_ioctl.h>
#include <uapi/weft/cdma-abi.h>
#include <weft/verbs.h>

#include "cdma.h"

/* The device keeps no count of reads in flight, but the verbs want a number. */
#define CDMA_MAX_READS		16

struct cdma_context {
	struct ib_ucontext ibcontext;
	u32 arm_page;
};

struct cdma_pd {
	struct ib_pd ibpd;
	u32 domain;
};

struct cdma_mr {
	struct ib_mr ibmr;
	struct cdma_region region;
};

struct cdma_cq {
	struct ib_cq ibcq;
	struct cdma_jfc jfc;
};

/* Holds a JFS's page, and so its id, until both the QP and the last mapping are gone. */
struct cdma_doorbell {
	struct rdma_user_mmap_entry entry;
	u32 page;
};

/**
 * struct cdma_qp - an RC queue pair, which has no receive queue
 * @ibqp: the core's
 * @doorbell: what the process maps
 * @user_data: identifies it to the provider in CQEs
 * @cap: what it was granted
 * @signal_all: only for query_qp, as the provider marks each request
 * @state_lock: protects the rest
 * @attr: as last set; its state lags behind a failure
 * @ctp: exists from RTR until RESET
 * @jfs: is started from RTR or ERR until RESET
 */
struct cdma_qp {
	struct ib_qp ibqp;
	struct cdma_doorbell *doorbell;
	u64 user_data;
	struct ib_qp_cap cap;
	bool signal_all;
	struct mutex state_lock; /* before a command */
	struct ib_qp_attr attr;
	struct cdma_ctp ctp;
	struct cdma_jfs jfs;
};

#define to_cdma_dev(pointer)		container_of(pointer, struct cdma_dev, ibdev)
#define to_cdma_context(pointer)	container_of(pointer, struct cdma_context, ibcontext)
#define to_cdma_pd(pointer)		container_of(pointer, struct cdma_pd, ibpd)
#define to_cdma_cq(pointer)		container_of(pointer, struct cdma_cq, ibcq)
#define to_cdma_qp(pointer)		container_of(pointer, struct cdma_qp, ibqp)

/* The verbs use the first of the device's EIDs. */
static inline u32 cdma_port_eid(const struct cdma_dev *dev)
{
	return dev->caps.endpoints[0].eid;
}

/* context.c */
int cdma_alloc_ucontext(struct ib_ucontext *ibcontext, struct ib_udata *udata);
void cdma_dealloc_ucontext(struct ib_ucontext *ibcontext);
int cdma_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma);
void cdma_mmap_free(struct rdma_user_mmap_entry *entry);
struct cdma_doorbell *cdma_doorbell_create(struct ib_ucontext *ibcontext);
int cdma_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int cdma_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

/* cq.c */
int cdma_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs);
int cdma_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

/* mr.c */
u32 cdma_remote_rights(int access);
struct ib_mr *cdma_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
			       struct ib_dmah *dmah, struct ib_udata *udata);
int cdma_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);

/* port.c */
__be64 cdma_guid(const struct cdma_dev *dev);
u32 cdma_destination(const struct cdma_dev *dev, const struct rdma_ah_attr *path);
int cdma_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr);
int cdma_port_immutable(struct ib_device *ibdev, u32 port_num, struct ib_port_immutable *immutable);
int cdma_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid);

/* qp.c */
int cdma_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int cdma_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* qp_state.c */
int cdma_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int cdma_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init);

/* report.c */
extern const struct ib_device_ops cdma_report_ops;

#endif

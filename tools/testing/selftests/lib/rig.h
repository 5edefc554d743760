/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What every case starts with: an open device, an active port and a protection domain. */
#ifndef SELFTESTS_RIG_H
#define SELFTESTS_RIG_H

#include <infiniband/verbs.h>

#include "check.h"
#include "util.h"

#define ANY_PORT 0
#define ANY_GID (-1)

/* What the command line chose. */
struct target {
	struct ibv_device *device;
	int port;
	/* The port of a pair's responder, or ANY_PORT for the same one. */
	int far_port;
	int gid_index;
	/* The source GID by its value, or NULL. */
	const union ibv_gid *address;
};

struct rig {
	const struct target *target;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_device_attr device;
	struct ibv_port_attr port;
	uint8_t port_num;
	uint8_t gid_index;
	union ibv_gid gid;
	enum ibv_gid_type gid_type;

	/* The variant of the case; RDMA write over RC if it has none. */
	enum ibv_qp_type type;
	enum ibv_wr_opcode opcode;
	/* See struct test_argument. */
	int argument;
};

/*
 * Rigs that are opened while this is set make extended CQs and QPs, and their ibv_post_send() and
 * ibv_poll_cq() go through the extended verbs. A list is then posted whole or not at all.
 */
extern bool extended_verbs;

struct rig *rig_open(const struct target *target, enum ibv_qp_type type, enum ibv_wr_opcode opcode);
struct rig *rig_open_another(const struct rig *rig);
struct rig *rig_far(struct rig *rig);

/*
 * Closes the rig's context, which must hold only its PD, and then forks. The rig still describes
 * the device, so either process can open it again.
 *
 * This is for a child that has no use for its parent's mappings. Where ib_uverbs has a
 * disassociation_lock, lockdep reports a cycle within that module once a boot has seen both a fork
 * of a uverbs mapping and the removal of a mapped device, and then checks nothing more.
 * rdma/disruption has a case that does both on purpose.
 */
pid_t rig_close_and_fork(struct rig *rig);

/* The name of the driver that the device is bound to, or "". */
const char *device_driver(const struct ibv_device *device);
/* For a family's own tests. One that suits every family asks what the device can do. */
void require_driver(const struct rig *rig, const char *name);

/*
 * Whether the device has a capability that verbs cannot tell. $WEFT_CAPABILITIES lists them as
 * words, for $WEFT_DEVICE if that is set. The case is skipped if nothing describes the device.
 */
bool rig_has(const struct rig *rig, const char *capability);
void require_firmware(const struct rig *rig);

bool rig_is_roce(const struct rig *rig);
uint32_t rig_mtu(const struct rig *rig);
unsigned int rig_full_access(const struct rig *rig);

/* True for the errors with which a driver or provider says that it lacks a verb. */
bool unsupported(int err);

/* These are destroyed by release() or at the end of the case.  try_*() may return NULL. */
struct ibv_pd *pd_create(struct rig *rig);
struct ibv_mr *try_mr_create(struct ibv_pd *pd, void *mem, size_t length, uint64_t iova,
			     unsigned int access);
struct ibv_mr *mr_create(struct ibv_pd *pd, void *mem, size_t length, unsigned int access);
struct ibv_comp_channel *channel_create(struct rig *rig);
struct ibv_cq *try_cq_create(struct rig *rig, int entries, struct ibv_comp_channel *channel,
			     int vector);
struct ibv_cq *cq_create(struct rig *rig, int entries);
struct ibv_srq *try_srq_create(struct rig *rig, struct ibv_srq_attr *attr);
struct ibv_srq *srq_create(struct rig *rig, uint32_t depth);
struct ibv_qp *try_qp_create(struct ibv_pd *pd, struct ibv_qp_init_attr *init);
struct ibv_ah *ah_create(struct ibv_pd *pd, struct ibv_ah_attr *attr);

void require_srq(const struct rig *rig);

struct ibv_wc cq_wait(struct ibv_cq *cq);
struct ibv_wc cq_expect(struct ibv_cq *cq, uint64_t wr_id, enum ibv_wc_status status);
void cq_expect_empty(struct ibv_cq *cq);
void cq_expect_event(struct ibv_cq *cq);

/* @object is the QP, CQ or SRQ that the asynchronous event names. */
bool rig_wait_event(struct rig *rig, enum ibv_event_type type, const void *object, int timeout_ms);
void rig_expect_event(struct rig *rig, enum ibv_event_type type, const void *object);

#endif

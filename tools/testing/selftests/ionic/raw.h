/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ionic uverbs ABI with no provider, and just enough of a data path to see a doorbell work. */
#ifndef SELFTESTS_IONIC_RAW_H
#define SELFTESTS_IONIC_RAW_H

#include <uapi/weft/ionic-abi.h>
#include <weft/hw/ionic_queue.h>

#include "endpoint.h"
#include "uverbs.h"

#define DRIVER_NAME "weft_ionic"

struct raw_context {
	struct rig *rig;
	int fd;
	struct ionic_context_response info;
	uint8_t every_pipe;
	uint32_t pd;
	/* On every pipe; QPs use it unless a case says otherwise. */
	struct raw_cq *cq;
};

/* raw_cq_describe() and raw_qp_describe() make valid requests, which a case may then change. */
struct raw_cq {
	struct raw_context *context;
	uint32_t entries;
	struct ionic_cq_request request;
	struct flaws flaws;
	struct ionic_cq_response response;
	uint32_t handle;
};

struct raw_qp {
	struct raw_context *context;
	enum ibv_qp_type type;
	struct raw_cq *send_cq;
	struct raw_cq *recv_cq;
	uint32_t sends;
	uint32_t receives;
	struct ionic_qp_request request;
	struct flaws flaws;
	struct ionic_qp_response response;
	uint32_t handle;
	/* Where its writes go, and how many have been made. */
	struct endpoint *peer;
	uint16_t posted;
};

int raw_get_context(int fd, struct parts request, struct parts reply, const struct flaws *flaws);
struct raw_context *raw_open(struct rig *rig);
void *raw_map(const struct raw_context *context, uint64_t offset, size_t length);
uint8_t *raw_doorbells(const struct raw_context *context);

struct ionic_user_ring ring_create(uint8_t depth_shift, uint8_t stride_shift);
struct ionic_user_ring ring_of_pages(unsigned int pages, uint8_t stride_shift);

struct raw_cq raw_cq_describe(struct raw_context *context);
int raw_cq_create(struct raw_cq *cq);
void raw_cq_destroy(struct raw_cq *cq);

struct raw_qp raw_qp_describe(struct raw_context *context);
int raw_qp_create(struct raw_qp *qp);
void raw_qp_destroy(struct raw_qp *qp);
void raw_qp_connect(struct raw_qp *qp);

struct ionic_wqe raw_qp_next_write(struct raw_qp *qp);
uint64_t raw_qp_doorbell(const struct raw_qp *qp);
void store_words(void *to, const void *from, size_t length);
void raw_qp_ring(const struct raw_qp *qp, uint8_t *doorbells);
void raw_qp_expect_nothing(struct raw_qp *qp);
void raw_qp_expect_write(struct raw_qp *qp, const struct ionic_wqe *wqe);
void raw_qp_exercise(struct raw_qp *qp, void *ring);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Random work requests, and the slots that they must become. */
#ifndef PROVIDER_TEST_REQUEST_H
#define PROVIDER_TEST_REQUEST_H

#include "fake.h"

#define MOST_SGES 32
#define LARGEST_SLOT 512

struct request {
	struct ibv_send_wr wr;
	struct ibv_sge list[MOST_SGES];
	uint32_t length;
	uint8_t data[LARGEST_SLOT];
};

void request_make_send(struct request *request, struct ibv_qp *qp, const struct ibv_qp_cap *cap);
/* Only the list and the identifier mean something. */
void request_make_recv(struct request *request, const struct ibv_qp_cap *cap);

/* @slot is the one that @wq has fetched last. */
void request_check_slot(const struct request *request, const struct fake_wq *wq,
			enum ibv_qp_type type, enum ionic_side side, const void *slot);
enum ibv_wc_opcode request_completion(const struct request *request);

#endif

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include "provider.h"

static int start(struct cdma_cq *cq, struct cdma_context *context, int wanted,
		 struct ibv_comp_channel *channel, int vector)
{
	WEFT_MESSAGE(ib_uverbs_create_cq_resp, cdma_cq_response) response = {};
	WEFT_MESSAGE(ibv_create_cq, cdma_cq_request) request = {};
	struct cdma_jfc *jfc = &cq->jfc;
	int error;

	if (wanted < 1 || (uint32_t)wanted > context->device.max_cqes)
		return EINVAL;
	error = cdma_jfc_create(jfc, cdma_ring_entries(wanted), context->device.cqe_size);
	if (error)
		return error;

	request.driver.ring = (uintptr_t)jfc->ring;
	request.driver.doorbell = (uintptr_t)jfc->doorbell;
	request.driver.entries = jfc->entries;
	error = ibv_cmd_create_cq(&context->verbs.context, wanted, channel, vector, &cq->verbs,
				  &request.core, sizeof(request), &response.core, sizeof(response));
	jfc->id = response.driver.jfc;
	jfc->arm_page = context->arm_page;
	return error;
}

static_assert(offsetof(struct cdma_cq, verbs) == 0);

struct ibv_cq *cdma_create_cq(struct ibv_context *context, int wanted,
			      struct ibv_comp_channel *channel, int vector)
{
	struct cdma_cq *cq = calloc(1, sizeof(*cq));
	int error;

	if (!cq)
		return NULL;
	error = start(cq, to_context(context), wanted, channel, vector);
	if (error)
		cdma_jfc_destroy(&cq->jfc);
	return weft_outcome(&cq->verbs, error);
}

int cdma_destroy_cq(struct ibv_cq *ibcq)
{
	struct cdma_cq *cq = to_cq(ibcq);
	int error = ibv_cmd_destroy_cq(ibcq);

	if (!error)
		cdma_jfc_destroy(&cq->jfc);
	return weft_release(cq, error);
}

static enum ibv_wc_status verbs_status(uint16_t status)
{
	switch (status) {
	case CDMA_SUCCESS:
		return IBV_WC_SUCCESS;
	case CDMA_UNSUPPORTED_OPCODE:
		return IBV_WC_LOC_QP_OP_ERR;
	case CDMA_LOCAL_LENGTH:
		return IBV_WC_LOC_LEN_ERR;
	case CDMA_LOCAL_ACCESS:
		return IBV_WC_LOC_PROT_ERR;
	case CDMA_RESPONSE_LENGTH:
		return IBV_WC_BAD_RESP_ERR;
	case CDMA_REMOTE_UNSUPPORTED:
		return IBV_WC_REM_INV_REQ_ERR;
	case CDMA_REMOTE_ACCESS:
		return IBV_WC_REM_ACCESS_ERR;
	case CDMA_REMOTE_POISON:
		return IBV_WC_REM_OP_ERR;
	case CDMA_RNR_EXCEEDED:
		return IBV_WC_RNR_RETRY_EXC_ERR;
	case CDMA_ACK_TIMEOUT:
		return IBV_WC_RETRY_EXC_ERR;
	case CDMA_FLUSHED:
		return IBV_WC_WR_FLUSH_ERR;
	case CDMA_LOCAL_POISON:
	default:
		return IBV_WC_GENERAL_ERR;
	}
}

static void report(void *results, int index, const struct cdma_completion *done)
{
	struct ibv_wc *wcs = results;

	wcs[index] = (struct ibv_wc){
		.wr_id = done->wr_id,
		.status = verbs_status(done->status),
		.opcode = done->kind,
		.vendor_err = done->status,
		.byte_len = le32toh(done->cqe->length),
		.qp_num = done->jfs,
	};
}

int cdma_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wcs)
{
	return cdma_jfc_poll(&to_cq(cq)->jfc, most, wcs, report);
}

int cdma_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	cdma_jfc_arm(&to_cq(cq)->jfc, solicited_only);
	return 0;
}

void cdma_cq_event(struct ibv_cq *cq)
{
	cdma_jfc_acknowledge(&to_cq(cq)->jfc);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Queue pairs, which are all RC and have no receive queue. */
#include <sys/mman.h>
#include <sys/param.h>

#include "provider.h"

static int grant(struct cdma_qp *qp, const struct cdma_context_response *device,
		 const struct ibv_qp_cap *wanted)
{
	uint32_t each;

	if (wanted->max_send_wr > device->max_blocks / CDMA_MAX_BLOCKS ||
	    wanted->max_send_sge > device->max_sges || wanted->max_inline_data > CDMA_MAX_INLINE)
		return EINVAL;

	qp->cap.max_send_wr = MAX(wanted->max_send_wr, 1);
	qp->cap.max_send_sge = MAX(wanted->max_send_sge, 1);
	qp->cap.max_inline_data = wanted->max_inline_data;
	qp->max_read_sges = MIN(qp->cap.max_send_sge, device->max_read_sges);

	each = MAX(cdma_sqe_blocks(CDMA_OP_WRITE, qp->cap.max_send_sge), CDMA_ATOMIC_BLOCKS);
	return cdma_jfs_create(&qp->jfs, cdma_ring_entries(qp->cap.max_send_wr * each),
			       qp->cap.max_send_wr);
}

static size_t staging_size(const struct cdma_qp *qp)
{
	return (size_t)qp->cap.max_send_wr * qp->cap.max_inline_data;
}

static int create_staging(struct cdma_qp *qp, struct ibv_pd *pd)
{
	struct cdma_staging *staging = &qp->staging;

	if (!staging_size(qp))
		return 0;
	staging->slots = cdma_ring_allocate(staging_size(qp));
	if (!staging->slots)
		return errno;
	staging->mr = ibv_reg_mr(pd, staging->slots, staging_size(qp), 0);
	return staging->mr ? 0 : errno;
}

static void free_qp(struct cdma_qp *qp)
{
	if (qp->staging.mr)
		ibv_dereg_mr(qp->staging.mr);
	if (qp->staging.slots)
		munmap(qp->staging.slots, staging_size(qp));
	cdma_jfs_destroy(&qp->jfs);
	free(qp);
}

static int attach(struct cdma_qp *qp, struct ibv_pd *pd, struct ibv_cq *cq, uint64_t offset)
{
	struct cdma_context *context = to_context(pd->context);
	int error;

	qp->jfs.id = qp->verbs.qp_num;
	qp->jfs.page = cdma_page_map(pd->context->cmd_fd, offset);
	if (!qp->jfs.page)
		return errno;

	pthread_mutex_lock(&context->qp_lock);
	error = cdma_jfc_attach(&to_cq(cq)->jfc, &qp->jfs);
	pthread_mutex_unlock(&context->qp_lock);
	return error;
}

static int start(struct cdma_qp *qp, struct ibv_pd *pd, struct ibv_qp_init_attr attr)
{
	WEFT_MESSAGE(ib_uverbs_create_qp_resp, cdma_qp_response) response = {};
	WEFT_MESSAGE(ibv_create_qp, cdma_qp_request) request = {};
	int error;

	error = grant(qp, &to_context(pd->context)->device, &attr.cap);
	if (error)
		return error;
	error = create_staging(qp, pd);
	if (error)
		return error;

	attr.cap.max_send_wr = qp->cap.max_send_wr;
	attr.cap.max_inline_data = 0;
	request.driver.ring = (uintptr_t)qp->jfs.ring;
	request.driver.user_data = CDMA_USER_DATA;
	request.driver.blocks = qp->jfs.blocks;
	error = ibv_cmd_create_qp(pd, &qp->verbs, &attr, &request.core, sizeof(request),
				  &response.core, sizeof(response));
	if (error)
		return error;

	error = attach(qp, pd, attr.send_cq, response.driver.doorbell_offset);
	if (error)
		ibv_cmd_destroy_qp(&qp->verbs);
	return error;
}

struct ibv_qp *cdma_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr)
{
	struct cdma_qp *qp;
	int error;

	if (attr->qp_type != IBV_QPT_RC || attr->srq)
		return weft_refuse(EOPNOTSUPP);
	if (!attr->send_cq || !attr->recv_cq)
		return weft_refuse(EINVAL);
	qp = calloc(1, sizeof(*qp));
	if (!qp)
		return NULL;

	error = start(qp, pd, *attr);
	if (error) {
		free_qp(qp);
		return weft_refuse(error);
	}
	qp->flags = CDMA_SQE_TOKEN_VALID | (attr->sq_sig_all ? CDMA_SQE_SIGNALED : 0);
	attr->cap = qp->cap;
	return &qp->verbs;
}

int cdma_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init)
{
	struct ibv_query_qp request;
	int error = ibv_cmd_query_qp(qp, attr, mask, init, &request, sizeof(request));

	if (!error)
		attr->cap = init->cap = to_qp(qp)->cap;
	return error;
}

int cdma_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	struct ibv_modify_qp request = {};
	int error = ibv_cmd_modify_qp(qp, attr, mask, &request, sizeof(request));

	if (!error && mask & IBV_QP_STATE && attr->qp_state == IBV_QPS_RESET)
		cdma_jfc_restart(&to_cq(qp->send_cq)->jfc, &to_qp(qp)->jfs);
	return error;
}

int cdma_destroy_qp(struct ibv_qp *qp)
{
	struct cdma_context *context = to_context(qp->context);
	int error;

	pthread_mutex_lock(&context->qp_lock);
	error = ibv_cmd_destroy_qp(qp);
	if (!error)
		cdma_jfc_detach(&to_cq(qp->send_cq)->jfc, &to_qp(qp)->jfs);
	pthread_mutex_unlock(&context->qp_lock);

	if (!error)
		free_qp(to_qp(qp));
	return error;
}

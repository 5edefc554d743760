// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Creating and destroying queue pairs.
 */
#include "verbs.h"

/* Programs ask for receives even when they post none, so those are granted as 0, not refused. */
static int cdma_qp_set_cap(struct cdma_qp *qp, const struct ib_qp_cap *wanted, u32 blocks)
{
	const struct ib_device_attr *limits = &qp->ibqp.device->attrs;
	u32 each;

	if (wanted->max_inline_data) {
		ibdev_dbg(qp->ibqp.device, "the device has no inline data\n");
		return -EINVAL;
	}

	qp->cap.max_send_sge = max(wanted->max_send_sge, 1U);
	each = max_t(u32, cdma_sqe_blocks(CDMA_OP_WRITE, qp->cap.max_send_sge), CDMA_ATOMIC_BLOCKS);
	qp->cap.max_send_wr = min_t(u32, blocks / each, limits->max_qp_wr);
	if (qp->cap.max_send_wr < wanted->max_send_wr) {
		ibdev_dbg(qp->ibqp.device, "a ring of %u blocks cannot hold %u requests\n", blocks,
			  wanted->max_send_wr);
		return -EINVAL;
	}
	return 0;
}

int cdma_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct cdma_dev *dev = to_cdma_dev(ibqp->device);
	struct cdma_qp *qp = to_cdma_qp(ibqp);
	struct cdma_qp_response response = {};
	struct cdma_qp_request request;
	struct cdma_context *context;
	int err;

	if (!udata) {
		ibdev_dbg(&dev->ibdev, "the driver has no kernel QPs\n");
		return -EOPNOTSUPP;
	}
	err = weft_check_create_qp(&dev->ibdev, init, BIT(IB_QPT_RC), udata);
	if (err)
		return err;
	err = ib_copy_validate_udata_in(udata, request, reserved);
	if (err)
		return err;
	if (request.reserved) {
		ibdev_dbg(&dev->ibdev, "the QP request has reserved bits set\n");
		return -EINVAL;
	}
	err = cdma_qp_set_cap(qp, &init->cap, request.blocks);
	if (err)
		return err;
	err = cdma_jfs_create(dev, &qp->jfs, request.ring, request.blocks);
	if (err)
		return err;

	context = rdma_udata_to_drv_context(udata, struct cdma_context, ibcontext);
	qp->doorbell = cdma_doorbell_create(&context->ibcontext);
	if (IS_ERR(qp->doorbell)) {
		err = PTR_ERR(qp->doorbell);
		goto err_destroy_jfs;
	}
	response.doorbell_offset = rdma_user_mmap_get_offset(&qp->doorbell->entry);
	err = ib_respond_udata(udata, response);
	if (err)
		goto err_remove_doorbell;

	mutex_init(&qp->state_lock);
	qp->user_data = request.user_data;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->jfs.object.number = qp->doorbell->page;
	qp->jfs.object.qp = ibqp;
	ibqp->qp_num = cdma_jfs_id(&qp->jfs);
	init->cap = qp->cap;
	return 0;

err_remove_doorbell:
	rdma_user_mmap_entry_remove(&qp->doorbell->entry);
err_destroy_jfs:
	cdma_jfs_destroy(dev, &qp->jfs);
	return err;
}

int cdma_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct cdma_dev *dev = to_cdma_dev(ibqp->device);
	struct cdma_qp *qp = to_cdma_qp(ibqp);

	cdma_jfs_destroy(dev, &qp->jfs);
	cdma_ctp_destroy(dev, &qp->ctp);
	rdma_user_mmap_entry_remove(&qp->doorbell->entry);
	return 0;
}

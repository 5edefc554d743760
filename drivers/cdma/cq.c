// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Completion queues. Each is a JFC, which the provider polls and arms.
 */
#include "verbs.h"

int cdma_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		   struct uverbs_attr_bundle *attrs)
{
	struct cdma_dev *dev = to_cdma_dev(ibcq->device);
	struct cdma_cq *cq = to_cdma_cq(ibcq);
	struct cdma_cq_response response = {};
	struct cdma_jfc_config config;
	struct cdma_cq_request request;
	struct ib_udata *udata;
	int err;

	if (!attrs) {
		ibdev_dbg(&dev->ibdev, "the driver has no kernel CQs\n");
		return -EOPNOTSUPP;
	}
	err = weft_check_create_cq(&dev->ibdev, attr);
	if (err)
		return err;
	udata = &attrs->driver_udata;
	err = ib_copy_validate_udata_in(udata, request, reserved);
	if (err)
		return err;
	if (request.reserved) {
		ibdev_dbg(&dev->ibdev, "the CQ request has reserved bits set\n");
		return -EINVAL;
	}
	if (attr->cqe > request.entries) {
		ibdev_dbg(&dev->ibdev, "CQ size %u is more than its ring's %u\n", attr->cqe,
			  request.entries);
		return -EINVAL;
	}

	config = (struct cdma_jfc_config){
		.ring = request.ring,
		.doorbell = request.doorbell,
		.entries = request.entries,
		.ceq = attr->comp_vector,
		.arm_page = to_cdma_context(attrs->context)->arm_page,
		.verbs = true,
	};
	weft_notifier_init(&cq->jfc.notifier, ibcq, NULL);
	cq->jfc.object.notifier = &cq->jfc.notifier;
	err = cdma_jfc_create(dev, &cq->jfc, &config);
	if (err)
		return err;

	ibcq->cqe = request.entries;
	response.jfc = cq->jfc.object.number;
	err = ib_respond_udata(udata, response);
	if (err)
		cdma_jfc_destroy(dev, &cq->jfc);
	return err;
}

int cdma_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	cdma_jfc_destroy(to_cdma_dev(ibcq->device), &to_cdma_cq(ibcq)->jfc);
	return 0;
}

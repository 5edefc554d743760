// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finds out whether the card translates through pages of 2 MiB. An MPT has room for that size, but
 * no other driver uses it, and a card that got it wrong would write to memory that is not its own.
 *
 * A CQ is placed at the very end of a region of such pages, and a receive is flushed into it, which
 * needs no link. The entry is where we expect only if the card chose the right MTT and kept every
 * bit of the offset.
 */
#include <linux/iopoll.h>

#include "verbs.h"

#define ARBEL_HUGE_PAGE		SZ_2M
#define ARBEL_TRIAL_AREA	(2 * ARBEL_HUGE_PAGE)
#define ARBEL_TRIAL_RING	SZ_4K
#define ARBEL_TRIAL_SEND_STRIDE	128

#define ARBEL_TRIAL_POLL_US	USEC_PER_MSEC
#define ARBEL_TRIAL_TIMEOUT_US	USEC_PER_SEC

/* The verbs objects hold only what goes into a context, and ib_core knows nothing of them. */
struct arbel_trial {
	void *area;
	struct arbel_region region;
	struct arbel_pd pd;
	struct arbel_cq cq;
	struct arbel_qp qp;
};

static int arbel_trial_start_cq(struct arbel_dev *dev, struct arbel_trial *trial)
{
	u32 log_size = ilog2(ARBEL_TRIAL_RING / sizeof(struct arbel_cqe));
	struct arbel_cq *cq = &trial->cq;
	const struct arbel_cq_context context = {
		.flags = cpu_to_be32(ARBEL_RING_TRANSLATE),
		.start_lo = cpu_to_be32(ARBEL_TRIAL_AREA - ARBEL_TRIAL_RING),
		.size_uar = cpu_to_be32(FIELD_PREP(ARBEL_RING_LOG_SIZE, log_size) |
					FIELD_PREP(ARBEL_RING_UAR, dev->uar.number)),
		.error_eqn = cpu_to_be32(dev->eqs[ARBEL_EQ_ASYNC].number),
		/* It is never armed, so it takes no room there. */
		.eqn = cpu_to_be32(dev->eqs[ARBEL_EQ_FIRST_COMPLETION].number),
		.pd = cpu_to_be32(dev->pdn),
		.lkey = cpu_to_be32(trial->region.key),
		.cqn = cpu_to_be32(cq->object.number),
		.ci_dbrec = cpu_to_be32(cq->ci.index),
		.arm_dbrec = cpu_to_be32(cq->arm.index),
	};

	return arbel_cmd(dev, ARBEL_CMD(SW2HW_CQ, .in_modifier = cq->object.number,
					ARBEL_IN(&context)));
}

static int arbel_trial_flush(struct arbel_dev *dev, struct arbel_trial *trial)
{
	struct arbel_cqe *cqe = trial->area + ARBEL_HUGE_PAGE - ARBEL_TRIAL_RING;
	struct arbel_qp *qp = &trial->qp;
	struct arbel_wqe_header *wqe = arbel_queue_at(&qp->memory, 0);
	struct arbel_data_segment *end = (void *)(wqe + 1);
	const struct ib_qp_attr attr = {};
	u8 owner;
	int err;

	wqe->next_size = cpu_to_be32(arbel_recv_wqe_size(1) / ARBEL_WQE_UNIT);
	end->lkey = cpu_to_be32(ARBEL_LKEY_END);
	/* The device must not find the counter ahead of the WQE. */
	dma_wmb();
	WRITE_ONCE(qp->rq.db.record->counter, cpu_to_be32(1));

	err = arbel_transition(dev, qp, IB_QPS_INIT, IB_QPS_ERR, &attr, 0);
	if (err)
		return err;
	err = read_poll_timeout(READ_ONCE, owner, !(owner & ARBEL_OWNER_HARDWARE),
				ARBEL_TRIAL_POLL_US, ARBEL_TRIAL_TIMEOUT_US, false, cqe->owner);
	if (err)
		return err;
	/* The rest of an entry is valid only once its owner has been seen. */
	dma_rmb();
	if (be32_get_bits(cqe->qpn, ARBEL_NUMBER) != qp->object.number ||
	    cqe->error.syndrome != ARBEL_SYNDROME_FLUSHED)
		return -EIO;
	return 0;
}

static int arbel_trial_run(struct arbel_dev *dev, struct arbel_trial *trial)
{
	const struct ib_qp_attr attr = { .port_num = 1 };
	int err;

	err = arbel_trial_start_cq(dev, trial);
	if (err)
		return err;
	err = arbel_transition(dev, &trial->qp, IB_QPS_RESET, IB_QPS_INIT, &attr,
			       IB_QP_PKEY_INDEX | IB_QP_PORT | IB_QP_QKEY);
	if (err)
		goto out_stop_cq;

	err = arbel_trial_flush(dev, trial);

	arbel_cmd_release(dev, ARBEL_CMD(2RST_QP, .in_modifier = trial->qp.object.number,
					 .op_modifier = ARBEL_OPMOD_2RST_NO_OUTPUT));
out_stop_cq:
	arbel_cmd_release(dev, ARBEL_CMD(HW2SW_CQ, .in_modifier = trial->cq.object.number,
					 .out_size = sizeof(struct arbel_cq_context)));
	return err;
}

static int arbel_trial_with_records(struct arbel_dev *dev, struct arbel_trial *trial)
{
	const struct {
		struct arbel_db *db;
		enum arbel_dbrec_type type;
		u32 queue;
	} records[] = {
		{ &trial->cq.ci, ARBEL_DBREC_CQ_CI, trial->cq.object.number },
		{ &trial->cq.arm, ARBEL_DBREC_CQ_ARM, trial->cq.object.number },
		{ &trial->qp.sq.db, ARBEL_DBREC_SQ, trial->qp.object.number },
		{ &trial->qp.rq.db, ARBEL_DBREC_RQ, trial->qp.object.number },
	};
	size_t i;
	int err;

	for (i = 0; i < ARRAY_SIZE(records); i++) {
		err = arbel_db_alloc(dev, records[i].db, records[i].type, records[i].queue);
		if (err)
			goto out_release;
	}
	err = arbel_trial_run(dev, trial);

out_release:
	while (i--)
		arbel_db_release(dev, &dev->uar, records[i].db);
	return err;
}

/* A UD QP with one receive WQE, and then one send WQE that is never used. */
static void arbel_trial_describe_qp(struct arbel_dev *dev, struct arbel_trial *trial)
{
	struct arbel_qp *qp = &trial->qp;

	trial->pd.number = dev->pdn;
	qp->ibqp.pd = &trial->pd.ibpd;
	qp->ibqp.send_cq = &trial->cq.ibcq;
	qp->ibqp.recv_cq = &trial->cq.ibcq;
	qp->service = ARBEL_SERVICE_UD;
	qp->signal_all = true;
	qp->uar = &dev->uar;
	qp->rq.size = 1;
	qp->rq.stride_shift = ilog2(ARBEL_WQE_MIN_STRIDE);
	qp->sq.size = 1;
	qp->sq.stride_shift = ilog2(ARBEL_TRIAL_SEND_STRIDE);
	qp->sq.offset = ARBEL_TRIAL_SEND_STRIDE;
}

static int arbel_trial_with_area(struct arbel_dev *dev, void *area, dma_addr_t dma)
{
	struct arbel_trial *trial;
	int err;

	if (!IS_ALIGNED(dma, ARBEL_HUGE_PAGE))
		return -ENOMEM;
	trial = kzalloc_obj(*trial);
	if (!trial)
		return -ENOMEM;
	trial->area = area;
	memset(area, ARBEL_OWNER_HARDWARE, ARBEL_TRIAL_AREA);
	arbel_trial_describe_qp(dev, trial);

	err = arbel_region_trial(dev, &trial->region, dma, ilog2(ARBEL_HUGE_PAGE));
	if (err)
		goto out_free;
	err = arbel_queue_buf_alloc(dev, &trial->qp.memory.kernel, dev->pdn, 0,
				    2 * ARBEL_TRIAL_SEND_STRIDE);
	if (err)
		goto out_destroy_region;
	err = arbel_number_get(dev, &dev->cqs, ARBEL_ICM_CQC, &trial->cq.object.number);
	if (err)
		goto out_free_wqes;
	err = arbel_qpn_get(dev, &trial->qp.object.number);
	if (err)
		goto out_put_cqn;

	err = arbel_trial_with_records(dev, trial);

	arbel_qpn_put(dev, trial->qp.object.number);
out_put_cqn:
	arbel_number_put(dev, &dev->cqs, ARBEL_ICM_CQC, trial->cq.object.number);
out_free_wqes:
	arbel_queue_buf_free(dev, &trial->qp.memory.kernel);
out_destroy_region:
	arbel_region_destroy(dev, &trial->region);
out_free:
	kfree(trial);
	return err;
}

/* Whatever goes wrong here, the adapter still works with small pages. */
void arbel_try_huge_pages(struct arbel_dev *dev)
{
	struct device *device = &dev->pdev->dev;
	int err = -ENOMEM;
	dma_addr_t dma;
	void *area;

	area = dma_alloc_coherent(device, ARBEL_TRIAL_AREA, &dma, GFP_KERNEL | __GFP_NOWARN);
	if (area) {
		err = arbel_trial_with_area(dev, area, dma);
		dma_free_coherent(device, ARBEL_TRIAL_AREA, area, dma);
	}

	if (err)
		dev_notice(device, "regions will not use pages of 2 MiB: the trial gave %pe\n",
			   ERR_PTR(err));
	else
		dev->limits.page_sizes |= ARBEL_HUGE_PAGE;
}

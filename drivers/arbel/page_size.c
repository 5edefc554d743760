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

#define ARBEL_TRIAL_POLL_US	USEC_PER_MSEC
#define ARBEL_TRIAL_TIMEOUT_US	USEC_PER_SEC

/* The doorbell records of a trial's CQ and QP. */
enum {
	ARBEL_TRIAL_CI,
	ARBEL_TRIAL_ARM,
	ARBEL_TRIAL_SQ,
	ARBEL_TRIAL_RQ,
	ARBEL_TRIAL_RECORDS
};

struct arbel_trial {
	void *area;
	struct arbel_region region;
	/* One receive WQE, and then one send WQE that is never used. */
	struct arbel_queue_buf wqes;
	struct arbel_db records[ARBEL_TRIAL_RECORDS];
	u32 cqn;
	u32 qpn;
};

static int arbel_trial_start_cq(struct arbel_dev *dev, struct arbel_trial *trial)
{
	u32 log_size = ilog2(ARBEL_TRIAL_RING / sizeof(struct arbel_cqe));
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
		.cqn = cpu_to_be32(trial->cqn),
		.ci_dbrec = cpu_to_be32(trial->records[ARBEL_TRIAL_CI].index),
		.arm_dbrec = cpu_to_be32(trial->records[ARBEL_TRIAL_ARM].index),
	};

	return arbel_cmd(dev, ARBEL_CMD(SW2HW_CQ, .in_modifier = trial->cqn, ARBEL_IN(&context)));
}

static int arbel_trial_move_qp(struct arbel_dev *dev, struct arbel_trial *trial,
			       enum arbel_opcode op, u8 state)
{
	const struct arbel_icm_table *rdb = &dev->icm[ARBEL_ICM_RDB];
	u8 geometry = FIELD_PREP(ARBEL_QPC_LOG_STRIDE,
				 ilog2(ARBEL_WQE_MIN_STRIDE / ARBEL_WQE_UNIT));
	const struct arbel_qp_mailbox mailbox = {
		.context = {
			.flags = cpu_to_be32(FIELD_PREP(ARBEL_QPC_STATE, state) |
					     FIELD_PREP(ARBEL_QPC_SERVICE, ARBEL_SERVICE_UC) |
					     FIELD_PREP(ARBEL_QPC_MIGRATION,
							ARBEL_MIGRATION_MIGRATED) |
					     ARBEL_QPC_WQE_EVENTS),
			.qpn = cpu_to_be32(trial->qpn),
			.uar = cpu_to_be32(dev->uar.number),
			.pd = cpu_to_be32(dev->pdn),
			.path.port_pkey = cpu_to_be32(FIELD_PREP(ARBEL_PATH_PORT, 1)),
			.wqe_lkey = cpu_to_be32(trial->wqes.region.key),
			.rdb = cpu_to_be32(rdb->base + trial->qpn * rdb->entry_size),
			.sq_geometry = geometry,
			.sq_base = cpu_to_be32(ARBEL_WQE_MIN_STRIDE),
			.sq_dbrec = cpu_to_be32(trial->records[ARBEL_TRIAL_SQ].index),
			.send_cqn = cpu_to_be32(trial->cqn),
			.responder = cpu_to_be32(ARBEL_QPC_SIGNAL_ALL),
			.rq_geometry = geometry,
			.rq_dbrec = cpu_to_be32(trial->records[ARBEL_TRIAL_RQ].index),
			.recv_cqn = cpu_to_be32(trial->cqn),
		},
	};
	struct arbel_cmd cmd = { .op = op, .in_modifier = trial->qpn, ARBEL_IN(&mailbox) };

	return arbel_cmd(dev, &cmd);
}

static int arbel_trial_flush(struct arbel_dev *dev, struct arbel_trial *trial)
{
	struct arbel_cqe *cqe = trial->area + ARBEL_HUGE_PAGE - ARBEL_TRIAL_RING;
	struct arbel_wqe_header *wqe = weft_buf_at(&trial->wqes.buf, 0);
	struct arbel_data_segment *end = (void *)(wqe + 1);
	u8 owner;
	int err;

	wqe->next_size = cpu_to_be32(arbel_recv_wqe_size(1) / ARBEL_WQE_UNIT);
	end->lkey = cpu_to_be32(ARBEL_LKEY_END);
	/* The device must not find the counter ahead of the WQE. */
	dma_wmb();
	WRITE_ONCE(trial->records[ARBEL_TRIAL_RQ].record->counter, cpu_to_be32(1));

	err = arbel_trial_move_qp(dev, trial, ARBEL_CMD_2ERR_QP, ARBEL_QP_ERROR);
	if (err)
		return err;
	err = read_poll_timeout(READ_ONCE, owner, !(owner & ARBEL_OWNER_HARDWARE),
				ARBEL_TRIAL_POLL_US, ARBEL_TRIAL_TIMEOUT_US, false, cqe->owner);
	if (err)
		return err;
	/* The rest of an entry is valid only once its owner has been seen. */
	dma_rmb();
	if (be32_get_bits(cqe->qpn, ARBEL_NUMBER) != trial->qpn ||
	    cqe->error.syndrome != ARBEL_SYNDROME_FLUSHED)
		return -EIO;
	return 0;
}

static int arbel_trial_run(struct arbel_dev *dev, struct arbel_trial *trial)
{
	int err;

	err = arbel_trial_start_cq(dev, trial);
	if (err)
		return err;
	err = arbel_trial_move_qp(dev, trial, ARBEL_CMD_RST2INIT_QP, ARBEL_QP_INIT);
	if (err)
		goto out_stop_cq;

	err = arbel_trial_flush(dev, trial);

	arbel_cmd_release(dev, ARBEL_CMD(2RST_QP, .in_modifier = trial->qpn,
					 .op_modifier = ARBEL_OPMOD_2RST_NO_OUTPUT));
out_stop_cq:
	arbel_cmd_release(dev, ARBEL_CMD(HW2SW_CQ, .in_modifier = trial->cqn,
					 .out_size = sizeof(struct arbel_cq_context)));
	return err;
}

static int arbel_trial_with_records(struct arbel_dev *dev, struct arbel_trial *trial)
{
	static const enum arbel_dbrec_type types[] = {
		[ARBEL_TRIAL_CI] = ARBEL_DBREC_CQ_CI,
		[ARBEL_TRIAL_ARM] = ARBEL_DBREC_CQ_ARM,
		[ARBEL_TRIAL_SQ] = ARBEL_DBREC_SQ,
		[ARBEL_TRIAL_RQ] = ARBEL_DBREC_RQ,
	};
	int i, err;

	for (i = 0; i < ARBEL_TRIAL_RECORDS; i++) {
		err = arbel_db_alloc(dev, &trial->records[i], types[i],
				     i < ARBEL_TRIAL_SQ ? trial->cqn : trial->qpn);
		if (err)
			goto out_release;
	}
	err = arbel_trial_run(dev, trial);

out_release:
	while (i--)
		arbel_db_release(dev, &dev->uar, &trial->records[i]);
	return err;
}

static int arbel_trial_with_area(struct arbel_dev *dev, void *area, dma_addr_t dma)
{
	struct arbel_trial trial = { .area = area };
	int err;

	if (!IS_ALIGNED(dma, ARBEL_HUGE_PAGE))
		return -ENOMEM;
	memset(area, ARBEL_OWNER_HARDWARE, ARBEL_TRIAL_AREA);

	err = arbel_region_trial(dev, &trial.region, dma, ilog2(ARBEL_HUGE_PAGE));
	if (err)
		return err;
	err = arbel_queue_buf_alloc(dev, &trial.wqes, dev->pdn, 0, 2 * ARBEL_WQE_MIN_STRIDE);
	if (err)
		goto out_destroy_region;
	err = arbel_number_get(dev, &dev->cqs, ARBEL_ICM_CQC, &trial.cqn);
	if (err)
		goto out_free_wqes;
	err = arbel_qpn_get(dev, &trial.qpn);
	if (err)
		goto out_put_cqn;

	err = arbel_trial_with_records(dev, &trial);

	arbel_qpn_put(dev, trial.qpn);
out_put_cqn:
	arbel_number_put(dev, &dev->cqs, ARBEL_ICM_CQC, trial.cqn);
out_free_wqes:
	arbel_queue_buf_free(dev, &trial.wqes);
out_destroy_region:
	arbel_region_destroy(dev, &trial.region);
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

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The LIF's admin queue, and the notify queue that shares its vector. Commands
 * here are rare, as the verbs have a queue of their own, so one runs at a time.
 */
#include <weft/cmd.h>

#include "net.h"

#define IONIC_ADMINQ_SIZE	16
#define IONIC_NOTIFYQ_SIZE	64

/**
 * struct ionic_adminq - commands to the LIF, and events from it
 * @eq: the vector of both queues; its lock protects their completions
 * @cmdq: a single slot, whose holder owns @commands.head and finds its completion in the mailbox
 * @commands: the admin queue
 * @notices: the notify queue, or zeroes if the LIF has none
 * @last_notice: the id of the last event handled
 */
struct ionic_adminq {
	struct weft_eq eq;
	struct weft_cmdq cmdq;
	struct ionic_lif_queue commands;
	struct ionic_lif_queue notices;
	u64 last_notice;
};

/* Returns the next event if the device has written it, else NULL. */
static const struct ionic_notice *ionic_next_notice(const struct ionic_adminq *adminq)
{
	const struct ionic_lif_queue *queue = &adminq->notices;
	const struct ionic_notice *notice;

	if (!queue->size)
		return NULL;
	notice = queue->ring.cpu + PAGE_ALIGN(queue->size * IONIC_NOTIFY_DESC_SIZE);
	notice += ionic_queue_slot(queue, queue->completed);
	return le64_to_cpu(READ_ONCE(notice->id)) > adminq->last_notice ? notice : NULL;
}

static bool ionic_handle_notice(struct ionic_dev *dev)
{
	struct ionic_adminq *adminq = dev->adminq;
	const struct ionic_notice *notice = ionic_next_notice(adminq);

	if (!notice)
		return false;

	/* The rest of the event, and the link's state, are older than its id. */
	dma_rmb();
	adminq->last_notice = le64_to_cpu(notice->id);
	adminq->notices.completed++;

	switch (le16_to_cpu(notice->code)) {
	case IONIC_NOTICE_LINK:
		ionic_net_update_link(dev);
		break;
	case IONIC_NOTICE_RESET:
		ionic_expect_restart(dev);
		break;
	}
	return true;
}

static bool ionic_adminq_ready(struct weft_eq *eq)
{
	struct ionic_adminq *adminq = container_of(eq, struct ionic_adminq, eq);

	return ionic_queue_ready(&adminq->commands) || ionic_next_notice(adminq);
}

static irqreturn_t ionic_adminq_interrupt(int irq, void *data)
{
	struct ionic_adminq *adminq = container_of(data, struct ionic_adminq, eq);
	struct weft_cmd_slot *slot = &adminq->cmdq.slots[0];
	struct ionic_dev *dev = adminq->commands.dev;
	unsigned long flags;
	u32 handled = 0;

	spin_lock_irqsave(&adminq->eq.lock, flags);
	while (handled < adminq->notices.size && ionic_handle_notice(dev))
		handled++;
	/* A completion carries no token, so the waiter checks its index instead. */
	if (ionic_queue_poll(&adminq->commands, slot->out.cpu)) {
		weft_cmd_complete(&adminq->cmdq, READ_ONCE(slot->token), 0, 0);
		handled++;
	}
	adminq->eq.consumer += handled;
	ionic_vector_credit(dev, IONIC_ADMIN_VECTOR, handled,
			    IONIC_CREDITS_UNMASK | IONIC_CREDITS_RESTART);
	spin_unlock_irqrestore(&adminq->eq.lock, flags);
	return IRQ_HANDLED;
}

static const struct weft_eq_ops ionic_adminq_ops = {
	.interrupt = ionic_adminq_interrupt,
	.ready = ionic_adminq_ready,
};

static bool ionic_adminq_check(struct weft_cmdq *cmdq)
{
	struct ionic_lif_queue *queue = &container_of(cmdq, struct ionic_adminq, cmdq)->commands;

	if (!ionic_firmware_lives(queue->dev))
		return false;
	if (ionic_misses_doorbells(queue->dev))
		ionic_queue_ring(queue);
	return true;
}

static int ionic_adminq_run(struct ionic_dev *dev, const union ionic_cmd *cmd,
			    struct weft_cmd_slot *slot)
{
	struct ionic_lif_queue *queue = &dev->adminq->commands;
	const struct ionic_result *result = slot->out.cpu;
	u32 index = ionic_queue_slot(queue, queue->head);
	int err;

	if (weft_device_failed(&dev->wdev))
		return -EIO;

	memcpy(queue->ring.cpu + index * sizeof(*cmd), cmd, sizeof(*cmd));
	queue->head++;
	ionic_queue_ring(queue);

	err = weft_cmd_wait(&dev->adminq->cmdq, slot, jiffies_to_msecs(IONIC_CMD_TIMEOUT));
	if (err) {
		weft_device_fail(&dev->wdev, "a command timed out");
		return err;
	}
	if (le16_to_cpu(result->index) != index) {
		weft_device_fail(&dev->wdev, "it answered a command that was not sent");
		return -EIO;
	}
	return ionic_cmd_errno(dev, cmd, result->status);
}

int ionic_adminq_cmd(struct ionic_dev *dev, const union ionic_cmd *cmd,
		     struct ionic_result *result)
{
	struct weft_cmd_slot *slot = weft_cmd_get(&dev->adminq->cmdq);
	int err;

	if (!slot)
		return ionic_cmd_report(dev, cmd, -EIO);
	err = ionic_adminq_run(dev, cmd, slot);
	if (result)
		memcpy(result, slot->out.cpu, sizeof(*result));
	weft_cmd_put(&dev->adminq->cmdq, slot);
	return ionic_cmd_report(dev, cmd, err);
}

/* Only a reset of the LIF takes these queues back, so they last as long as the device. */
static void ionic_adminq_release(void *data)
{
	struct ionic_adminq *adminq = data;

	ionic_queue_free(&adminq->notices);
	ionic_queue_free(&adminq->commands);
	weft_cmdq_destroy(&adminq->cmdq, &adminq->eq.wdev->pdev->dev);
	kfree(adminq);
}

static int ionic_adminq_alloc(struct ionic_dev *dev)
{
	struct ionic_adminq *adminq = kzalloc_obj(*adminq);
	int err;

	if (!adminq)
		return -ENOMEM;
	weft_eq_init(&adminq->eq, &dev->wdev, &ionic_adminq_ops, IONIC_ADMIN_VECTOR);
	err = weft_cmdq_init(&adminq->cmdq, &dev->pdev->dev, 1, ionic_adminq_check);
	if (err) {
		kfree(adminq);
		return err;
	}
	err = devm_add_action_or_reset(&dev->pdev->dev, ionic_adminq_release, adminq);
	if (err)
		return err;

	dev->adminq = adminq;
	adminq->cmdq.eq = &adminq->eq;
	err = ionic_queue_alloc(&adminq->commands, dev, IONIC_QTYPE_ADMIN, 0, IONIC_ADMINQ_SIZE,
				false);
	if (err || !dev->lif_identity.eth.settings.queues[IONIC_QTYPE_NOTIFY])
		return err;
	return ionic_queue_alloc(&adminq->notices, dev, IONIC_QTYPE_NOTIFY, 0, IONIC_NOTIFYQ_SIZE,
				 false);
}

int ionic_adminq_start(struct ionic_dev *dev)
{
	int err;

	err = ionic_adminq_alloc(dev);
	if (err)
		return err;

	ionic_vector_reset(dev, IONIC_ADMIN_VECTOR);
	err = weft_eq_start(&dev->adminq->eq, "admin", 0);
	if (err)
		return err;
	err = ionic_queue_init(&dev->adminq->commands);
	if (err)
		goto err_stop;
	ionic_vector_mask(dev, IONIC_ADMIN_VECTOR, false);

	if (dev->adminq->notices.size) {
		err = ionic_queue_init(&dev->adminq->notices);
		if (err)
			goto err_stop;
	}
	return 0;

err_stop:
	ionic_adminq_stop(dev);
	return err;
}

void ionic_adminq_stop(struct ionic_dev *dev)
{
	weft_eq_stop(&dev->adminq->eq);
	ionic_vector_mask(dev, IONIC_ADMIN_VECTOR, true);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The LIF's admin queue, and the notify queue that shares its vector. Commands
 * here are rare, as the verbs have a queue of their own, so one runs at a time.
 */
#include "net.h"

#define IONIC_ADMINQ_SIZE	16
#define IONIC_NOTIFYQ_SIZE	64

/* How often a waiting command looks whether there is still anything to wait for. */
#define IONIC_ADMINQ_GLANCE	(HZ / 10)

/**
 * struct ionic_adminq - commands to the LIF, and events from it
 * @lock: protects @commands.head, and is held until the answer has been read
 * @commands: the admin queue, whose completions belong to the interrupt handler
 * @answered: the handler has filled in @result
 * @result: the last completion
 * @notices: the notify queue, or zeroes if the LIF has none
 * @last_notice: the id of the last event handled
 */
struct ionic_adminq {
	struct mutex lock; /* taken inside the RTNL and the filters' lock */
	struct ionic_lif_queue commands;
	struct completion answered;
	struct ionic_result result;
	struct ionic_lif_queue notices;
	u64 last_notice;
};

static bool ionic_handle_notice(struct ionic_dev *dev)
{
	struct ionic_adminq *adminq = dev->adminq;
	struct ionic_lif_queue *queue = &adminq->notices;
	const struct ionic_notice *notice;
	u64 id;

	notice = queue->ring.cpu + PAGE_ALIGN(queue->size * IONIC_NOTIFY_DESC_SIZE);
	notice += ionic_queue_slot(queue, queue->completed);
	id = le64_to_cpu(READ_ONCE(notice->id));
	if (id <= adminq->last_notice)
		return false;

	/* The rest of the event, and the link's state, are older than its id. */
	dma_rmb();
	adminq->last_notice = id;
	queue->completed++;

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

static irqreturn_t ionic_adminq_interrupt(int irq, void *data)
{
	struct ionic_dev *dev = data;
	struct ionic_adminq *adminq = dev->adminq;
	u32 handled = 0;

	while (handled < adminq->notices.size && ionic_handle_notice(dev))
		handled++;
	if (ionic_queue_poll(&adminq->commands, &adminq->result)) {
		complete(&adminq->answered);
		handled++;
	}
	ionic_vector_credit(dev, IONIC_ADMIN_VECTOR, handled,
			    IONIC_CREDITS_UNMASK | IONIC_CREDITS_RESTART);
	return IRQ_HANDLED;
}

/* Once a second, in case an interrupt was lost, which leaves the vector masked. */
void ionic_adminq_check(struct ionic_dev *dev)
{
	weft_irq_poll_handler(dev->pdev, IONIC_ADMIN_VECTOR, ionic_adminq_interrupt, dev);
}

static int ionic_adminq_run(struct ionic_dev *dev, const union ionic_cmd *cmd)
{
	struct ionic_adminq *adminq = dev->adminq;
	struct ionic_lif_queue *queue = &adminq->commands;
	u32 slot = ionic_queue_slot(queue, queue->head);
	unsigned long waited = 0;

	if (weft_health_failed(&dev->health))
		return -EIO;

	reinit_completion(&adminq->answered);
	memcpy(queue->ring.cpu + slot * sizeof(*cmd), cmd, sizeof(*cmd));
	queue->head++;
	ionic_queue_ring(queue);

	while (!wait_for_completion_timeout(&adminq->answered, IONIC_ADMINQ_GLANCE)) {
		if (!ionic_firmware_lives(dev))
			return -EIO;
		waited += IONIC_ADMINQ_GLANCE;
		if (waited >= IONIC_CMD_TIMEOUT) {
			weft_health_fail(&dev->health, "a command timed out");
			return -ETIMEDOUT;
		}
		if (ionic_misses_doorbells(dev))
			ionic_queue_ring(queue);
	}

	if (le16_to_cpu(adminq->result.index) != slot) {
		weft_health_fail(&dev->health, "it answered a command that was not sent");
		return -EIO;
	}
	return 0;
}

int ionic_adminq_cmd(struct ionic_dev *dev, const union ionic_cmd *cmd,
		     struct ionic_result *result)
{
	struct ionic_adminq *adminq = dev->adminq;
	int err;

	mutex_lock(&adminq->lock);
	err = ionic_adminq_run(dev, cmd);
	if (!err) {
		if (result)
			*result = adminq->result;
		err = ionic_cmd_errno(dev, cmd, adminq->result.status);
	}
	mutex_unlock(&adminq->lock);
	return ionic_cmd_report(dev, cmd, err);
}

/* Only a reset of the LIF takes these queues back, so they last until the driver lets go. */
static void ionic_adminq_release(void *data)
{
	struct ionic_adminq *adminq = data;

	ionic_queue_free(&adminq->notices);
	ionic_queue_free(&adminq->commands);
	kfree(adminq);
}

static int ionic_adminq_alloc(struct ionic_dev *dev)
{
	struct ionic_adminq *adminq = kzalloc_obj(*adminq);
	int err;

	if (!adminq)
		return -ENOMEM;
	err = devm_add_action_or_reset(&dev->pdev->dev, ionic_adminq_release, adminq);
	if (err)
		return err;

	dev->adminq = adminq;
	mutex_init(&adminq->lock);
	init_completion(&adminq->answered);
	err = ionic_queue_alloc(&adminq->commands, dev, IONIC_QTYPE_ADMIN, IONIC_ADMINQ_SIZE);
	if (err || !dev->lif_identity.eth.settings.queues[IONIC_QTYPE_NOTIFY])
		return err;
	return ionic_queue_alloc(&adminq->notices, dev, IONIC_QTYPE_NOTIFY, IONIC_NOTIFYQ_SIZE);
}

int ionic_adminq_start(struct ionic_dev *dev)
{
	int err;

	err = ionic_adminq_alloc(dev);
	if (err)
		return err;

	ionic_vector_reset(dev, IONIC_ADMIN_VECTOR);
	err = pci_request_irq(dev->pdev, IONIC_ADMIN_VECTOR, ionic_adminq_interrupt, NULL, dev,
			      KBUILD_MODNAME "-admin@%s", pci_name(dev->pdev));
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
	weft_irq_free(dev->pdev, IONIC_ADMIN_VECTOR, dev);
	ionic_vector_mask(dev, IONIC_ADMIN_VECTOR, true);
}

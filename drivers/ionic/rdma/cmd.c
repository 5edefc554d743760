// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RDMA admin queue, which carries the commands for the verbs objects.
 *
 * There is one, so commands take effect in the order posted. A caller that cannot sleep polls for
 * its answer.
 */
#include <linux/delay.h>
#include <linux/ktime.h>

#include "rdma.h"

/* Without any progress. Busy firmware can take several seconds over one command. */
#define IONIC_ADMIN_TIMEOUT		(10 * HZ)

#define IONIC_ADMIN_SPIN_STEP_US	2
#define IONIC_ADMIN_SPIN_US		(2 * USEC_PER_SEC)
#define IONIC_ADMIN_DRAIN_STEP_US	USEC_PER_MSEC

#define IONIC_ADMIN_SLOT_SIZE		BIT(IONIC_ADMIN_SLOT_SHIFT)
#define IONIC_ADMIN_MAX_SPAN		2

/* In each of the two queues. The ring always has room for the holders of all of them. */
#define IONIC_ADMIN_CMD_SLOTS		4
#define IONIC_ADMIN_RESERVED		(2 * IONIC_ADMIN_CMD_SLOTS * IONIC_ADMIN_MAX_SPAN)

static const char *const ionic_admin_names[IONIC_ADMIN_OPCODES] = {
	[IONIC_ADMIN_CREATE_CQ] = "CREATE_CQ",
	[IONIC_ADMIN_CREATE_QP] = "CREATE_QP",
	[IONIC_ADMIN_CREATE_MR] = "CREATE_MR",
	[IONIC_ADMIN_STAT_NAMES] = "STAT_NAMES",
	[IONIC_ADMIN_STAT_VALUES] = "STAT_VALUES",
	[IONIC_ADMIN_DESTROY_MR] = "DESTROY_MR",
	[IONIC_ADMIN_DESTROY_CQ] = "DESTROY_CQ",
	[IONIC_ADMIN_MODIFY_QP] = "MODIFY_QP",
	[IONIC_ADMIN_QUERY_QP] = "QUERY_QP",
	[IONIC_ADMIN_DESTROY_QP] = "DESTROY_QP",
	[IONIC_ADMIN_CREATE_AH] = "CREATE_AH",
	[IONIC_ADMIN_DESTROY_AH] = "DESTROY_AH",
	[IONIC_ADMIN_QP_STAT_NAMES] = "QP_STAT_NAMES",
	[IONIC_ADMIN_QP_STAT_VALUES] = "QP_STAT_VALUES",
};

static const char *const ionic_admin_statuses[] = {
	[IONIC_ADMIN_OK] = "no reason given",
	[IONIC_ADMIN_BAD_COMMAND] = "unknown command",
	[IONIC_ADMIN_BAD_INDEX] = "bad index",
	[IONIC_ADMIN_BAD_STATE] = "bad state",
	[IONIC_ADMIN_BAD_TYPE] = "bad type",
	[IONIC_ADMIN_BAD_ATTRIBUTE] = "bad attribute",
	[IONIC_ADMIN_TOO_BIG] = "too big",
};

static int ionic_admin_errno(struct ionic_rdma *rdma, u8 opcode, const struct ionic_cqe *cqe)
{
	u32 status = be32_to_cpu(cqe->status_length);
	const char *text = status < ARRAY_SIZE(ionic_admin_statuses) ?
			   ionic_admin_statuses[status] : "unknown status";

	if (!(cqe->owner & cpu_to_be32(IONIC_CQE_ERROR)))
		return 0;

	/* Any process can have these two refused, by asking in the wrong state. */
	if (opcode == IONIC_ADMIN_MODIFY_QP || opcode == IONIC_ADMIN_DESTROY_MR)
		dev_dbg(ionic_device(rdma), "%s failed: %s\n", ionic_admin_names[opcode], text);
	else
		ionic_err(rdma, "%s failed: %s (%u)\n", ionic_admin_names[opcode], text, status);
	return status == IONIC_ADMIN_TOO_BIG ? -ENOMEM : -EINVAL;
}

static void ionic_admin_complete(struct ionic_rdma *rdma, const struct ionic_cqe *cqe)
{
	struct ionic_admin *admin = &rdma->admin;
	u32 oldest = admin->tail & admin->ring.mask;
	const struct ionic_admin_entry *entry = &admin->entries[oldest];
	int err;

	if (admin->tail == admin->head || be16_to_cpu(cqe->admin.index) != oldest ||
	    be32_get_bits(cqe->owner, IONIC_CQE_TYPE) != IONIC_CQE_ADMIN) {
		weft_count(&rdma->wdev, WEFT_COUNT_BAD_ENTRIES);
		ionic_err(rdma, "dropped a completion for admin slot %u: not the oldest posted\n",
			  be16_to_cpu(cqe->admin.index));
		return;
	}

	err = ionic_admin_errno(rdma, entry->opcode, cqe);
	weft_report_command(&rdma->wdev, ionic_admin_names[entry->opcode], 0, err);
	if (entry->abandoned)
		weft_cmd_put(entry->cmdq, entry->slot);
	else if (entry->slot)
		weft_cmd_complete(entry->cmdq, entry->slot->token, -err, 0);
	admin->tail += entry->span;
	admin->deadline = jiffies + IONIC_ADMIN_TIMEOUT;
}

static void ionic_admin_reap(struct ionic_rdma *rdma)
{
	struct ionic_pipe_cq *cq = &rdma->admin.cq;
	u32 start = cq->consumer;
	struct ionic_cqe *cqe;

	lockdep_assert_held(&rdma->admin.lock);
	while (cq->consumer - start <= cq->ring.mask && (cqe = ionic_cqe_ready(cq, cq->consumer))) {
		ionic_admin_complete(rdma, cqe);
		cq->consumer++;
	}
	ionic_cq_report(rdma, cq, IONIC_CQ_REPORT_EVERY);
}

static void ionic_admin_event(struct weft_notifier *notifier)
{
	struct ionic_rdma *rdma = container_of(notifier, struct ionic_rdma, admin.notifier);
	struct ionic_admin *admin = &rdma->admin;
	unsigned long flags;

	spin_lock_irqsave(&admin->lock, flags);
	ionic_admin_reap(rdma);
	ionic_cq_arm(rdma, &admin->cq, false);
	spin_unlock_irqrestore(&admin->lock, flags);
}

/* Takes the completions that no interrupt has brought. Returns false if no more will come. */
static bool ionic_admin_poll(struct ionic_rdma *rdma)
{
	struct ionic_admin *admin = &rdma->admin;
	unsigned long flags;
	bool stuck;

	if (ionic_rdma_failed(rdma))
		return false;

	spin_lock_irqsave(&admin->lock, flags);
	ionic_admin_reap(rdma);
	stuck = admin->head != admin->tail && time_after(jiffies, admin->deadline);
	spin_unlock_irqrestore(&admin->lock, flags);

	if (stuck)
		ionic_rdma_fail_soon(rdma, "an RDMA admin command timed out");
	return !stuck;
}

static bool ionic_admin_check(struct weft_cmdq *cmdq)
{
	struct ionic_rdma *rdma = container_of(cmdq, struct ionic_rdma, admin.cmdq);

	ionic_admin_poll(rdma);
	return ionic_rdma_lives(rdma);
}

/* Returns the command's entry. Only one without a @slot can find no room, and gets NULL. */
static struct ionic_admin_entry *ionic_admin_post(struct ionic_rdma *rdma,
						  struct weft_cmd_slot *slot,
						  const struct ionic_command *command)
{
	struct ionic_admin *admin = &rdma->admin;
	struct {
		struct ionic_admin_header header;
		u8 body[IONIC_ADMIN_MAX_SPAN * IONIC_ADMIN_SLOT_SIZE -
			sizeof(struct ionic_admin_header)];
	} image = { { .opcode = command->opcode, .length = cpu_to_le16(command->length) } };
	u32 i, span = DIV_ROUND_UP(sizeof(image.header) + command->length, IONIC_ADMIN_SLOT_SIZE);
	struct ionic_admin_entry *entry = NULL;
	unsigned long flags;

	memcpy(image.body, command->body, command->length);
	if (command->template) {
		__le64 address = cpu_to_le64(slot->in.dma);

		memcpy(slot->in.cpu, command->template->bytes, command->template->length);
		memcpy(image.body + command->template_field, &address, sizeof(address));
	}

	spin_lock_irqsave(&admin->lock, flags);
	if (!slot && admin->head - admin->tail + span > admin->ring.mask - IONIC_ADMIN_RESERVED)
		goto out_unlock;

	for (i = 0; i < span; i++)
		memcpy(ionic_ring_at(&admin->ring, admin->head + i),
		       (void *)&image + i * IONIC_ADMIN_SLOT_SIZE, IONIC_ADMIN_SLOT_SIZE);
	entry = &admin->entries[admin->head & admin->ring.mask];
	*entry = (struct ionic_admin_entry){
		.cmdq = command->atomic ? &admin->atomic_cmdq : &admin->cmdq,
		.slot = slot,
		.opcode = command->opcode,
		.span = span,
	};
	if (admin->head == admin->tail)
		admin->deadline = jiffies + IONIC_ADMIN_TIMEOUT;
	admin->head += span;
	ionic_doorbell(rdma->dev, ionic_identity(rdma)->aq.qtype,
		       le32_to_cpu(ionic_identity(rdma)->aq.base), IONIC_DB_RING_INDEX,
		       admin->head & admin->ring.mask);
out_unlock:
	spin_unlock_irqrestore(&admin->lock, flags);
	return entry;
}

/* One turn of an atomic caller's wait. Returns false if the device has failed, or time is up. */
static bool ionic_admin_spin(struct ionic_rdma *rdma, ktime_t start)
{
	udelay(IONIC_ADMIN_SPIN_STEP_US);
	return ionic_admin_poll(rdma) && ktime_us_delta(ktime_get(), start) < IONIC_ADMIN_SPIN_US;
}

static int ionic_admin_cmd_atomic(struct ionic_rdma *rdma, const struct ionic_command *command)
{
	struct ionic_admin *admin = &rdma->admin;
	struct ionic_admin_entry *entry;
	struct weft_cmd_slot *slot;
	ktime_t start = ktime_get();
	unsigned long flags;
	int err = -ETIMEDOUT;

	while (!(slot = weft_cmd_try_get(&admin->atomic_cmdq)))
		if (!ionic_admin_spin(rdma, start))
			return ionic_rdma_failed(rdma) ? -EIO : -EBUSY;
	entry = ionic_admin_post(rdma, slot, command);
	while (!READ_ONCE(slot->completed))
		if (!ionic_admin_spin(rdma, start))
			break;

	spin_lock_irqsave(&admin->lock, flags);
	if (slot->completed) {
		err = -slot->status;
		weft_cmd_put(&admin->atomic_cmdq, slot);
	} else {
		/* The device may yet read the mailbox. */
		entry->abandoned = true;
	}
	spin_unlock_irqrestore(&admin->lock, flags);
	return err == -ETIMEDOUT && ionic_rdma_failed(rdma) ? -EIO : err;
}

static int ionic_admin_post_only(struct ionic_rdma *rdma, const struct ionic_command *command)
{
	ktime_t start = ktime_get();

	if (ionic_rdma_failed(rdma))
		return -EIO;
	while (!ionic_admin_post(rdma, NULL, command))
		if (!ionic_admin_spin(rdma, start))
			return -EBUSY;
	return 0;
}

/* As ionic_admin_cmd(), for a query whose caller holds @slot to read the answer from it. */
int ionic_admin_run(struct ionic_rdma *rdma, struct weft_cmd_slot *slot,
		    const struct ionic_command *command)
{
	if (ionic_rdma_failed(rdma))
		return -EIO;
	ionic_admin_post(rdma, slot, command);
	/* Earlier commands may each be slow, so ionic_admin_check() sets the limit. */
	if (weft_cmd_wait(&rdma->admin.cmdq, slot, UINT_MAX) || ionic_rdma_failed(rdma))
		return -EIO;
	return -slot->status;
}

/**
 * ionic_admin_cmd() - run a command
 * @rdma: the device
 * @command: from IONIC_COMMAND()
 *
 * Return: 0; -EINVAL or -ENOMEM if it was refused; -EIO if the device is dead.
 * After any of these the device is done with the memory that the command names.
 * Only an atomic command can get -EBUSY, for no free slot, or -ETIMEDOUT, after
 * which it may yet take effect.
 */
int ionic_admin_cmd(struct ionic_rdma *rdma, const struct ionic_command *command)
{
	struct weft_cmd_slot *slot;
	int err;

	if (ionic_rdma_failed(rdma))
		return -EIO;
	if (command->atomic)
		return ionic_admin_cmd_atomic(rdma, command);

	slot = weft_cmd_get(&rdma->admin.cmdq);
	if (!slot)
		return -EIO;
	err = ionic_admin_run(rdma, slot, command);
	weft_cmd_put(&rdma->admin.cmdq, slot);
	return err;
}

/**
 * ionic_admin_release() - destroy an object in the device, which cannot fail
 * @rdma: the device
 * @opcode: one of the DESTROY commands
 * @number: the object, which may be reused on return
 * @atomic: do not sleep, and do not wait for the answer; for an object without memory
 */
void ionic_admin_release(struct ionic_rdma *rdma, enum ionic_admin_opcode opcode, u32 number,
			 bool atomic)
{
	const struct ionic_admin_destroy body = { cpu_to_le32(number) };
	const struct ionic_command command = { opcode, &body, sizeof(body) };
	const char *reason = "it would not give an object back";

	if (atomic && ionic_admin_post_only(rdma, &command))
		ionic_rdma_fail_soon(rdma, reason);
	else if (!atomic && ionic_admin_cmd(rdma, &command))
		ionic_rdma_fail(rdma, reason);
}

/* Waits for the commands that nobody else does. */
void ionic_admin_drain(struct ionic_rdma *rdma)
{
	struct ionic_admin *admin = &rdma->admin;

	while (ionic_admin_check(&admin->cmdq) && READ_ONCE(admin->head) != READ_ONCE(admin->tail))
		fsleep(IONIC_ADMIN_DRAIN_STEP_US);
}

/* After a failure too, the caller must call ionic_admin_free(). */
int ionic_admin_alloc(struct ionic_rdma *rdma)
{
	struct ionic_admin *admin = &rdma->admin;
	struct device *dev = ionic_device(rdma);
	int err;

	spin_lock_init(&admin->lock);
	weft_notifier_init(&admin->notifier, NULL, ionic_admin_event);
	admin->cq.object.notifier = &admin->notifier;

	/* The two rings must each be in one piece, which one page always is. */
	static_assert(IONIC_ADMIN_DEPTH * IONIC_ADMIN_SLOT_SIZE == 1 << IONIC_MIN_RING_SHIFT);
	static_assert((IONIC_ADMIN_DEPTH + IONIC_CQ_REPORT_EVERY) << IONIC_CQE_SHIFT < PAGE_SIZE);
	err = ionic_ring_alloc(rdma, &admin->ring, IONIC_ADMIN_DEPTH - 1, IONIC_ADMIN_SLOT_SHIFT);
	if (err)
		return err;
	err = ionic_ring_alloc(rdma, &admin->cq.ring, IONIC_ADMIN_DEPTH + IONIC_CQ_REPORT_EVERY,
			       IONIC_CQE_SHIFT);
	if (err)
		return err;
	err = ionic_number_reserve(rdma, &rdma->cqs, 0, &admin->cq.object, &admin->cq.number);
	if (err)
		return err;
	err = weft_cmdq_init(&admin->cmdq, dev, IONIC_ADMIN_CMD_SLOTS, ionic_admin_check);
	if (err)
		return err;
	return weft_cmdq_init(&admin->atomic_cmdq, dev, IONIC_ADMIN_CMD_SLOTS, NULL);
}

static int ionic_admin_make_ring(struct ionic_rdma *rdma, enum ionic_opcode opcode, u32 number,
				 u32 parent, const struct ionic_ring *ring)
{
	return ionic_rdma_queue_cmd(rdma, opcode, number, parent, weft_buf_dma(&ring->buf, 0),
				    ring->depth_shift, ring->stride_shift);
}

int ionic_admin_start(struct ionic_rdma *rdma)
{
	struct ionic_admin *admin = &rdma->admin;
	struct ionic_pipe_cq *cq = &admin->cq;
	int err;

	err = ionic_eq_attach(rdma, cq, 0);
	if (err)
		return err;
	err = ionic_admin_make_ring(rdma, IONIC_CMD_RDMA_CREATE_CQ, cq->number, cq->eq->number,
				    &cq->ring);
	if (err)
		return err;
	err = ionic_admin_make_ring(rdma, IONIC_CMD_RDMA_CREATE_ADMINQ,
				    le32_to_cpu(ionic_identity(rdma)->aq.base), cq->number,
				    &admin->ring);
	if (err)
		return err;

	admin->cmdq.eq = &cq->eq->core;
	weft_notifier_publish(&admin->notifier);
	spin_lock_irq(&admin->lock);
	ionic_cq_arm(rdma, cq, false);
	spin_unlock_irq(&admin->lock);
	return 0;
}

/* The EQs are gone, and no other CQ is left. */
void ionic_admin_free(struct ionic_rdma *rdma)
{
	struct ionic_admin *admin = &rdma->admin;

	weft_cmdq_destroy(&admin->atomic_cmdq, ionic_device(rdma));
	weft_cmdq_destroy(&admin->cmdq, ionic_device(rdma));
	ionic_ring_free(rdma, &admin->ring);
	weft_table_release(&rdma->cqs.pipes[0], admin->cq.object.number);
	ionic_ring_free(rdma, &admin->cq.ring);
}

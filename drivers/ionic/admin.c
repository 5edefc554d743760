// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RDMA admin queue, which carries the commands for the verbs objects.
 *
 * There is one, so commands take effect in the order posted. Whoever waits also
 * polls: that serves callers who cannot sleep, and survives a lost interrupt.
 */
#include <linux/iopoll.h>

#include "rdma.h"

/* Without any progress. Busy firmware can take several seconds over one command. */
#define IONIC_ADMIN_TIMEOUT		(10 * HZ)
#define IONIC_ADMIN_RECHECK		(HZ / 10)

#define IONIC_ADMIN_SPIN_STEP_US	2
#define IONIC_ADMIN_SPIN_US		(2 * USEC_PER_SEC)

/* Callers who can wait leave these to those who cannot. One more is never used. */
#define IONIC_ADMIN_ATOMIC_SLOTS	16

#define IONIC_ADMIN_SLOT_SIZE		BIT(IONIC_ADMIN_SLOT_SHIFT)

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

/* Returns the errno for a completion. */
static int ionic_admin_verdict(struct ionic_rdma *rdma, u8 opcode, const struct ionic_cqe *cqe)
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
	struct ionic_admin_slot *slot = &admin->slots[oldest];
	int err;

	if (admin->tail == admin->head || be16_to_cpu(cqe->admin.index) != oldest ||
	    be32_get_bits(cqe->owner, IONIC_CQE_TYPE) != IONIC_CQE_ADMIN) {
		weft_count(&rdma->dev->wdev, WEFT_COUNT_BAD_ENTRIES);
		ionic_err(rdma, "dropped a completion for admin slot %u: not the oldest posted\n",
			  be16_to_cpu(cqe->admin.index));
		return;
	}

	err = ionic_admin_verdict(rdma, slot->opcode, cqe);
	weft_report_command(&rdma->dev->wdev, ionic_admin_names[slot->opcode], 0, err);
	if (slot->waiter) {
		slot->waiter->err = err;
		slot->waiter->done = true;
		slot->waiter = NULL;
	}
	admin->tail += slot->span;
	admin->deadline = jiffies + IONIC_ADMIN_TIMEOUT;
}

/* Returns whether there were any completions. */
static bool ionic_admin_reap(struct ionic_rdma *rdma)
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
	return cq->consumer != start;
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
	wake_up_all(&admin->progress);
}

/* Does nothing if there is no room. */
static void ionic_admin_post(struct ionic_rdma *rdma, struct ionic_command *command)
{
	struct ionic_admin *admin = &rdma->admin;
	struct {
		struct ionic_admin_header header;
		u8 body[2 * IONIC_ADMIN_SLOT_SIZE - sizeof(struct ionic_admin_header)];
	} image = { { .opcode = command->opcode, .length = cpu_to_le16(command->length) } };
	u32 span = DIV_ROUND_UP(sizeof(image.header) + command->length, IONIC_ADMIN_SLOT_SIZE);
	u32 room = admin->ring.mask - (command->atomic ? 0 : IONIC_ADMIN_ATOMIC_SLOTS);
	u32 first = admin->head & admin->ring.mask;
	u32 i;

	if (admin->head - admin->tail + span > room)
		return;

	memcpy(image.body, command->body, command->length);
	if (command->template) {
		size_t offset = first * IONIC_TEMPLATE_ROOM;
		__le64 address = cpu_to_le64(weft_buf_dma(&admin->templates, offset));

		memcpy(weft_buf_at(&admin->templates, offset), command->template->bytes,
		       command->template->length);
		memcpy(image.body + command->template_field, &address, sizeof(address));
	}
	for (i = 0; i < span; i++)
		memcpy(ionic_ring_at(&admin->ring, first + i),
		       (void *)&image + i * IONIC_ADMIN_SLOT_SIZE, IONIC_ADMIN_SLOT_SIZE);

	if (admin->head == admin->tail)
		admin->deadline = jiffies + IONIC_ADMIN_TIMEOUT;
	command->slot = &admin->slots[first];
	*command->slot = (struct ionic_admin_slot){ command, command->opcode, span };
	admin->head += span;
	ionic_doorbell(rdma->dev, ionic_identity(rdma)->aq.qtype,
		       le32_to_cpu(ionic_identity(rdma)->aq.base), IONIC_DB_RING_INDEX,
		       admin->head & admin->ring.mask);
}

enum ionic_admin_goal {
	IONIC_UNTIL_POSTED,
	IONIC_UNTIL_ANSWERED,
	IONIC_UNTIL_IDLE,
};

/* Moves things on without waiting. Returns whether the goal is reached, or never will be. */
static bool ionic_admin_step(struct ionic_rdma *rdma, struct ionic_command *command,
			     enum ionic_admin_goal goal)
{
	struct ionic_admin *admin = &rdma->admin;
	bool progress, reached, stuck;
	unsigned long flags;

	if (ionic_rdma_failed(rdma))
		return true;

	spin_lock_irqsave(&admin->lock, flags);
	progress = ionic_admin_reap(rdma);
	if (command && !command->slot)
		ionic_admin_post(rdma, command);
	if (goal == IONIC_UNTIL_IDLE)
		reached = admin->head == admin->tail;
	else
		reached = goal == IONIC_UNTIL_POSTED ? !!command->slot : command->done;
	stuck = admin->head != admin->tail && time_after(jiffies, admin->deadline);
	spin_unlock_irqrestore(&admin->lock, flags);

	if (progress)
		wake_up_all(&admin->progress);
	if (stuck)
		ionic_rdma_fail(rdma, "an RDMA admin command timed out");
	return reached || stuck;
}

static void ionic_admin_sleep(struct ionic_rdma *rdma, struct ionic_command *command,
			      enum ionic_admin_goal goal)
{
	while (!wait_event_timeout(rdma->admin.progress, ionic_admin_step(rdma, command, goal),
				   IONIC_ADMIN_RECHECK)) {
		/* During a probe or a removal nobody else looks. */
		if (!ionic_firmware_lives(rdma->dev))
			ionic_rdma_fail(rdma, "its firmware has gone");
		/* Until a lost interrupt is made up for, each command would wait this long. */
		weft_eq_check(&rdma->admin.cq.eq->core);
	}
}

static void ionic_admin_run(struct ionic_rdma *rdma, struct ionic_command *command,
			    enum ionic_admin_goal goal)
{
	unsigned long flags;
	bool over;

	if (command->atomic)
		read_poll_timeout_atomic(ionic_admin_step, over, over, IONIC_ADMIN_SPIN_STEP_US,
					 IONIC_ADMIN_SPIN_US, false, rdma, command, goal);
	else
		ionic_admin_sleep(rdma, command, goal);

	/* An answer that comes later must not find the caller's stack. */
	spin_lock_irqsave(&rdma->admin.lock, flags);
	if (command->slot && !command->done)
		command->slot->waiter = NULL;
	spin_unlock_irqrestore(&rdma->admin.lock, flags);
}

/**
 * ionic_admin_cmd() - run a command
 * @rdma: the device
 * @command: from IONIC_COMMAND()
 *
 * Return: 0; -EINVAL or -ENOMEM if it was refused; -EIO if the device is dead.
 * After any of these the device is done with the memory that the command names.
 * Only an atomic command can get -EBUSY, for no room in the ring, or -ETIMEDOUT,
 * after which it may yet take effect.
 */
int ionic_admin_cmd(struct ionic_rdma *rdma, struct ionic_command *command)
{
	ionic_admin_run(rdma, command, IONIC_UNTIL_ANSWERED);
	if (command->done)
		return command->err;
	if (ionic_rdma_failed(rdma))
		return -EIO;
	return command->slot ? -ETIMEDOUT : -EBUSY;
}

/**
 * ionic_admin_release() - take an object back from the device, which cannot fail
 * @rdma: the device
 * @opcode: one of the DESTROY commands
 * @number: the object, which may be reused on return
 * @atomic: do not sleep, and do not wait for the answer; for an object without memory
 */
void ionic_admin_release(struct ionic_rdma *rdma, enum ionic_admin_opcode opcode, u32 number,
			 bool atomic)
{
	const struct ionic_admin_destroy body = { cpu_to_le32(number) };
	struct ionic_command command = { opcode, &body, sizeof(body), .atomic = atomic };

	ionic_admin_run(rdma, &command, atomic ? IONIC_UNTIL_POSTED : IONIC_UNTIL_ANSWERED);
	if (atomic ? !command.slot : !command.done || command.err)
		ionic_rdma_fail(rdma, "it would not give an object back");
}

/* Waits for the commands that nobody else does. */
void ionic_admin_drain(struct ionic_rdma *rdma)
{
	ionic_admin_sleep(rdma, NULL, IONIC_UNTIL_IDLE);
}

/* After a failure too, the caller must call ionic_admin_free(). */
int ionic_admin_alloc(struct ionic_rdma *rdma)
{
	struct ionic_admin *admin = &rdma->admin;
	struct device *dev = ionic_device(rdma);
	int err;

	spin_lock_init(&admin->lock);
	init_waitqueue_head(&admin->progress);
	mutex_init(&admin->answer_lock);
	weft_notifier_init(&admin->notifier, NULL, ionic_admin_event);
	admin->cq.object.notifier = &admin->notifier;

	/* The two rings must each be in one piece, which one page always is. */
	static_assert(IONIC_ADMIN_SLOTS * IONIC_ADMIN_SLOT_SIZE == 1 << IONIC_MIN_RING_SHIFT);
	static_assert((IONIC_ADMIN_SLOTS + IONIC_CQ_REPORT_EVERY) << IONIC_CQE_SHIFT < PAGE_SIZE);
	err = ionic_ring_alloc(rdma, &admin->ring, IONIC_ADMIN_SLOTS - 1, IONIC_ADMIN_SLOT_SHIFT) ?:
	      ionic_ring_alloc(rdma, &admin->cq.ring, IONIC_ADMIN_SLOTS + IONIC_CQ_REPORT_EVERY,
			       IONIC_CQE_SHIFT);
	if (err)
		return err;

	return ionic_number_reserve(rdma, &rdma->cqs, 0, &admin->cq.object, &admin->cq.number) ?:
	       weft_buf_alloc(&admin->templates, dev, IONIC_ADMIN_SLOTS * IONIC_TEMPLATE_ROOM) ?:
	       weft_buf_alloc(&admin->answers, dev, 2 * IONIC_ANSWER_SIZE);
}

static int ionic_admin_hand_over(struct ionic_rdma *rdma, enum ionic_opcode opcode, u32 number,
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

	err = ionic_eq_attach(rdma, cq, 0) ?:
	      ionic_admin_hand_over(rdma, IONIC_CMD_RDMA_CREATE_CQ, cq->number, cq->eq->number,
				    &cq->ring) ?:
	      ionic_admin_hand_over(rdma, IONIC_CMD_RDMA_CREATE_ADMINQ,
				    le32_to_cpu(ionic_identity(rdma)->aq.base), cq->number,
				    &admin->ring);
	if (err)
		return err;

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

	weft_buf_free(&admin->answers, ionic_device(rdma));
	weft_buf_free(&admin->templates, ionic_device(rdma));
	ionic_ring_free(rdma, &admin->ring);
	weft_table_release(&rdma->cqs.pipes[0], admin->cq.object.number);
	ionic_ring_free(rdma, &admin->cq.ring);
}

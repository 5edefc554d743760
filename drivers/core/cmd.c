// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Matches firmware's completions to the commands that wait for them.
 */
#include <linux/bitops.h>
#include <linux/jiffies.h>
#include <linux/mm.h>
#include <weft/cmd.h>
#include <weft/eq.h>

static struct weft_fragment weft_cmdq_page(struct weft_cmdq *cmdq, unsigned int page)
{
	return (struct weft_fragment){
		.cpu = weft_buf_at(&cmdq->mailboxes, page * PAGE_SIZE),
		.dma = weft_buf_dma(&cmdq->mailboxes, page * PAGE_SIZE),
	};
}

/**
 * weft_cmdq_init() - set up command slots, and allocate their mailboxes
 * @cmdq: need not be zeroed; weft_cmdq_destroy() undoes this
 * @dev: the device that reads and writes the mailboxes
 * @depth: how many commands the device takes at once; capped at %WEFT_CMD_MAX_SLOTS
 * @check: see &struct weft_cmdq; may sleep, and must work throughout probe and removal
 *
 * Context: May sleep.
 * Return: 0 or -ENOMEM.
 */
int weft_cmdq_init(struct weft_cmdq *cmdq, struct device *dev, unsigned int depth,
		   bool (*check)(struct weft_cmdq *cmdq))
{
	unsigned int i;
	int err;

	depth = min_t(unsigned int, depth, WEFT_CMD_MAX_SLOTS);
	*cmdq = (struct weft_cmdq){ .check = check };
	sema_init(&cmdq->free_slots, depth);
	spin_lock_init(&cmdq->lock);

	err = weft_buf_alloc(&cmdq->mailboxes, dev, 2 * depth * PAGE_SIZE);
	if (err)
		return err;

	for (i = 0; i < depth; i++) {
		struct weft_cmd_slot *slot = &cmdq->slots[i];

		slot->in = weft_cmdq_page(cmdq, 2 * i);
		slot->out = weft_cmdq_page(cmdq, 2 * i + 1);
		slot->token = i;
		init_completion(&slot->done);
	}
	return 0;
}
EXPORT_SYMBOL_GPL(weft_cmdq_init);

/**
 * weft_cmdq_destroy() - free the mailboxes
 * @cmdq: a queue whose device has completed every command, or has been stopped
 * @dev: the device given to weft_cmdq_init()
 */
void weft_cmdq_destroy(struct weft_cmdq *cmdq, struct device *dev)
{
	weft_buf_free(&cmdq->mailboxes, dev);
}
EXPORT_SYMBOL_GPL(weft_cmdq_destroy);

/**
 * weft_cmdq_abort() - fail every waiting and future command at once
 * @cmdq: stays aborted until it is destroyed; aborting it again is harmless
 *
 * Context: Any.
 */
void weft_cmdq_abort(struct weft_cmdq *cmdq)
{
	unsigned long flags;
	unsigned int i;

	spin_lock_irqsave(&cmdq->lock, flags);
	cmdq->aborted = true;
	for_each_set_bit(i, &cmdq->busy, WEFT_CMD_MAX_SLOTS)
		complete(&cmdq->slots[i].done);
	spin_unlock_irqrestore(&cmdq->lock, flags);
}
EXPORT_SYMBOL_GPL(weft_cmdq_abort);

/* The caller has taken one of @free_slots. */
static struct weft_cmd_slot *weft_cmd_claim(struct weft_cmdq *cmdq)
{
	struct weft_cmd_slot *slot = NULL;
	unsigned long flags;

	spin_lock_irqsave(&cmdq->lock, flags);
	if (!cmdq->aborted) {
		unsigned long index = ffz(cmdq->busy);

		__set_bit(index, &cmdq->busy);
		slot = &cmdq->slots[index];
		/* The low bits keep the index; the rest tell a late completion from ours. */
		slot->token += WEFT_CMD_MAX_SLOTS;
		slot->completed = false;
		reinit_completion(&slot->done);
	}
	spin_unlock_irqrestore(&cmdq->lock, flags);

	if (!slot)
		up(&cmdq->free_slots);
	return slot;
}

/**
 * weft_cmd_get() - take a command slot, waiting until one is free
 * @cmdq: the queue of the device that will run the command
 *
 * The mailboxes still hold the slot's last command.
 *
 * Context: Sleeps uninterruptibly.
 * Return: a slot with a fresh token, for weft_cmd_put(); or NULL if the queue has been aborted.
 */
struct weft_cmd_slot *weft_cmd_get(struct weft_cmdq *cmdq)
{
	down(&cmdq->free_slots);
	return weft_cmd_claim(cmdq);
}
EXPORT_SYMBOL_GPL(weft_cmd_get);

/**
 * weft_cmd_try_get() - take a command slot if one is free
 * @cmdq: a queue that only atomic callers use, since a caller that spins could keep a sleeping
 *	holder from running
 *
 * Context: Any.
 * Return: as weft_cmd_get(), or NULL if every slot is busy.
 */
struct weft_cmd_slot *weft_cmd_try_get(struct weft_cmdq *cmdq)
{
	return down_trylock(&cmdq->free_slots) ? NULL : weft_cmd_claim(cmdq);
}
EXPORT_SYMBOL_GPL(weft_cmd_try_get);

/**
 * weft_cmd_put() - free a command slot
 * @cmdq: the queue that it came from
 * @slot: from weft_cmd_get(); copy the output out of it first
 *
 * If a command that uses the mailboxes timed out, abort the queue first: the
 * device may yet write them.
 *
 * Context: Any.
 */
void weft_cmd_put(struct weft_cmdq *cmdq, struct weft_cmd_slot *slot)
{
	unsigned long flags;

	spin_lock_irqsave(&cmdq->lock, flags);
	__clear_bit(slot - cmdq->slots, &cmdq->busy);
	spin_unlock_irqrestore(&cmdq->lock, flags);
	up(&cmdq->free_slots);
}
EXPORT_SYMBOL_GPL(weft_cmd_put);

/**
 * weft_cmd_wait() - wait for the device to complete a command
 * @cmdq: the queue that it came from
 * @slot: the slot whose token was posted
 * @timeout_ms: the longest wait
 *
 * Nobody else watches a device during its probe and its removal, so the wait itself notices a
 * dead device and a lost interrupt.
 *
 * Context: Sleeps uninterruptibly.
 * Return: 0 if it completed, whatever the status in @slot; -ETIMEDOUT; or -EIO after an abort.
 */
int weft_cmd_wait(struct weft_cmdq *cmdq, struct weft_cmd_slot *slot, unsigned int timeout_ms)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(timeout_ms);
	long longest = msecs_to_jiffies(WEFT_CMD_CHECK_MS);
	bool expired = !timeout_ms;

	for (;;) {
		long step = clamp_t(long, deadline - jiffies, 0, longest);

		if (wait_for_completion_timeout(&slot->done, step))
			break;
		if (expired)
			return -ETIMEDOUT;
		/* Only the interrupt may have been lost, so one more check follows the deadline. */
		expired = time_after_eq(jiffies, deadline);

		if (!cmdq->check(cmdq))
			weft_cmdq_abort(cmdq);
		else if (cmdq->eq)
			weft_eq_check(cmdq->eq);
	}
	return slot->completed ? 0 : -EIO;
}
EXPORT_SYMBOL_GPL(weft_cmd_wait);

/**
 * weft_cmd_complete() - record a command's completion, and wake its waiter
 * @cmdq: the queue of the device that reports it
 * @token: as the device reports it, so it need not be valid
 * @status: is stored in the slot, and not interpreted
 * @result: the immediate result, stored likewise
 *
 * Context: Any.
 * Return: false if no command is waiting for @token, as after a timeout or an abort.
 */
bool weft_cmd_complete(struct weft_cmdq *cmdq, u16 token, u8 status, u64 result)
{
	unsigned int index = token % WEFT_CMD_MAX_SLOTS;
	struct weft_cmd_slot *slot = &cmdq->slots[index];
	unsigned long flags;
	bool pending;

	spin_lock_irqsave(&cmdq->lock, flags);
	pending = !cmdq->aborted && test_bit(index, &cmdq->busy) && slot->token == token &&
		  !slot->completed;
	if (pending) {
		slot->status = status;
		slot->result = result;
		slot->completed = true;
		complete(&slot->done);
	}
	spin_unlock_irqrestore(&cmdq->lock, flags);
	return pending;
}
EXPORT_SYMBOL_GPL(weft_cmd_complete);

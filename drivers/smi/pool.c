// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A client's blocks. They are one array that lasts until it closes, so any pointer
 * can be checked, and a stale one still names a block whose state is known.
 */
#include "smi.h"

int smi_pool_init(struct weft_smi *smi)
{
	smi->slots = kvzalloc_objs(*smi->slots, smi->config.blocks);
	if (!smi->slots)
		return -ENOMEM;
	for (unsigned int i = 0; i < smi->config.blocks; i++)
		list_add_tail(&smi->slots[i].node, &smi->free);
	smi->in_state[SMI_FREE] = smi->config.blocks;
	return 0;
}

void smi_slot_clear(struct smi_slot *slot)
{
	const struct weft_smi_block fresh = {
		.opa_smp = &slot->packet,
		.timeout_ms = WEFT_SMI_TIMEOUT_MS,
		.retries = WEFT_SMI_RETRIES,
	};

	/* The packet's address is constant to clients, which rules an assignment out. */
	memcpy(&slot->block, &fresh, sizeof(fresh));
	memset(&slot->packet, 0, sizeof(slot->packet));
}

/* Links the slots' blocks as a client sees them. */
struct weft_smi_block *smi_chain(struct list_head *slots)
{
	struct weft_smi_block *list = NULL;
	struct smi_slot *slot;

	list_for_each_entry_reverse(slot, slots, node) {
		slot->block.next = list;
		list = &slot->block;
	}
	return list;
}

static void smi_set_state(struct weft_smi *smi, struct smi_slot *slot, enum smi_slot_state state)
{
	lockdep_assert_held(&smi->lock);
	smi->in_state[slot->state]--;
	smi->in_state[state]++;
	slot->state = state;
}

unsigned int smi_move_all(struct weft_smi *smi, struct list_head *from, enum smi_slot_state state,
			  struct list_head *to)
{
	unsigned int count = 0;
	struct smi_slot *slot;

	list_for_each_entry(slot, from, node) {
		smi_set_state(smi, slot, state);
		count++;
	}
	list_splice_tail_init(from, to);
	return count;
}

/* Returns NULL for a block that the client owns, and otherwise what it is. */
static const char *smi_not_owned(struct weft_smi *smi, struct weft_smi_block *block)
{
	static const char *const states[SMI_SLOT_STATES] = {
		[SMI_FREE] = "already in the pool",
		[SMI_CHECKED] = "in the list twice",
		[SMI_POSTED] = "posted",
		[SMI_WAITING] = "waiting to be received",
	};
	unsigned long offset = (unsigned long)block - (unsigned long)&smi->slots->block;

	if (offset % sizeof(*smi->slots) || offset / sizeof(*smi->slots) >= smi->config.blocks)
		return "not from this client's pool";
	return states[container_of(block, struct smi_slot, block)->state];
}

/* Takes all of a client's list or none of it. Returns its length, or -EPERM. */
int smi_take_list(struct weft_smi *smi, struct weft_smi_block *list, enum smi_slot_state state,
		  struct list_head *to, unsigned long caller)
{
	LIST_HEAD(checked);
	LIST_HEAD(returned);

	for (struct weft_smi_block *block = list; block; block = block->next) {
		struct smi_slot *slot = container_of(block, struct smi_slot, block);
		const char *problem = smi_not_owned(smi, block);

		if (problem) {
			smi_move_all(smi, &checked, SMI_OWNED, &returned);
			pr_err_ratelimited("weft_smi: %pS gave up a block that is %s\n",
					   (void *)caller, problem);
			return -EPERM;
		}
		smi_set_state(smi, slot, SMI_CHECKED);
		list_add_tail(&slot->node, &checked);
	}
	return smi_move_all(smi, &checked, state, to);
}

static unsigned int smi_unreserved(const struct weft_smi *smi)
{
	return smi->in_state[SMI_FREE] - smi->reserved;
}

/* The block that has been free longest goes first, so that a double put is seen for longest. */
static struct smi_slot *smi_take_free(struct weft_smi *smi, enum smi_slot_state state)
{
	struct smi_slot *slot = list_first_entry(&smi->free, struct smi_slot, node);

	list_del(&slot->node);
	smi_set_state(smi, slot, state);
	return slot;
}

struct smi_slot *smi_take_for_recv(struct smi_port *port)
{
	struct weft_smi *smi = port->adapter->smi;

	if (port->reserved) {
		port->reserved--;
		smi->reserved--;
	}
	return smi_unreserved(smi) ? smi_take_free(smi, SMI_WAITING) : NULL;
}

unsigned int smi_reserve(struct smi_port *port, unsigned int count)
{
	struct weft_smi *smi = port->adapter->smi;

	spin_lock_irq(&smi->lock);
	smi->reserved -= port->reserved;
	count = min(count, smi_unreserved(smi));
	port->reserved = count;
	smi->reserved += count;
	spin_unlock_irq(&smi->lock);
	return count;
}

/**
 * weft_smi_get() - take blocks from the pool
 * @smi: a client from weft_smi_open()
 * @count: how many are wanted; is set to how many there were
 *
 * The blocks serve any adapter. They are zeroed, but for %WEFT_SMI_TIMEOUT_MS
 * and %WEFT_SMI_RETRIES.
 *
 * Context: Any.
 * Return: A list of @count blocks, which is NULL if there were none.
 */
struct weft_smi_block *weft_smi_get(struct weft_smi *smi, unsigned int *count)
{
	struct smi_slot *slot;
	unsigned long flags;
	LIST_HEAD(taken);

	spin_lock_irqsave(&smi->lock, flags);
	*count = min(*count, smi_unreserved(smi));
	for (unsigned int i = 0; i < *count; i++)
		list_add_tail(&smi_take_free(smi, SMI_OWNED)->node, &taken);
	spin_unlock_irqrestore(&smi->lock, flags);

	list_for_each_entry(slot, &taken, node)
		smi_slot_clear(slot);
	return smi_chain(&taken);
}
EXPORT_SYMBOL_GPL(weft_smi_get);

/**
 * weft_smi_put() - give blocks back to the pool
 * @smi: a client from weft_smi_open()
 * @list: blocks that it took or received, or NULL
 *
 * Context: Any.
 * Return: 0, or -EPERM if the client does not own them all.
 */
int weft_smi_put(struct weft_smi *smi, struct weft_smi_block *list)
{
	unsigned long flags;
	int count;

	spin_lock_irqsave(&smi->lock, flags);
	count = smi_take_list(smi, list, SMI_FREE, &smi->free, _RET_IP_);
	spin_unlock_irqrestore(&smi->lock, flags);
	return min(count, 0);
}
EXPORT_SYMBOL_GPL(weft_smi_put);

/**
 * weft_smi_stats() - count a client's blocks, all at one moment
 * @smi: a client from weft_smi_open()
 * @stats: is filled in
 *
 * Context: Any.
 */
void weft_smi_stats(struct weft_smi *smi, struct weft_smi_stats *stats)
{
	unsigned long flags;

	spin_lock_irqsave(&smi->lock, flags);
	*stats = (struct weft_smi_stats){
		.free = smi->in_state[SMI_FREE],
		.reserved = smi->reserved,
		.owned = smi->in_state[SMI_OWNED],
		.posted = smi->in_state[SMI_POSTED],
		.waiting = smi->in_state[SMI_WAITING],
		.dropped = smi->dropped,
		.malformed = smi->malformed,
	};
	spin_unlock_irqrestore(&smi->lock, flags);
}
EXPORT_SYMBOL_GPL(weft_smi_stats);

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Counters of the port and of sets of QPs. The driver's own come first, and firmware
 * says which others there are.
 *
 * The RDMA core adds a set's counter number n to the port's counter number n, as
 * if they counted the same thing. Here they do not, so the QPs' counters are
 * numbered after the port's, and each view hides the other's.
 */
#include <linux/ctype.h>
#include <rdma/rdma_counter.h>

#include "verbs.h"

#define IONIC_MAX_STATS		(IONIC_ANSWER_SIZE / sizeof(struct ionic_stat_name))

struct ionic_stat {
	char name[sizeof_field(struct ionic_stat_name, text) + 1];
	u8 format;
	u16 offset;
};

/**
 * struct ionic_stats - the counters that a device has
 * @all: the port's, then a QP's
 * @descs: the same, for the RDMA core
 * @port_count: how many are the port's
 * @count: how many in all
 * @lock: protects @bindings, and the values of the sets that they count in
 * @bindings: the QPs that are in a set
 * @ids: the sets' numbers
 */
struct ionic_stats {
	struct ionic_stat all[WEFT_COUNTERS + 2 * IONIC_MAX_STATS];
	struct rdma_stat_desc descs[WEFT_COUNTERS + 2 * IONIC_MAX_STATS];
	u32 port_count;
	u32 count;
	struct mutex lock; /* held across commands */
	struct list_head bindings;
	struct ida ids;
};

/**
 * struct ionic_binding - a QP's membership of a set
 * @link: in the list of all
 * @counter: the set
 * @qpn: the QP
 * @seen: its counters when they were last added to the set's
 */
struct ionic_binding {
	struct list_head link;
	struct rdma_counter *counter;
	u32 qpn;
	u64 seen[];
};

static const u8 ionic_stat_sizes[] = {
	[IONIC_STAT_U8] = 1,
	[IONIC_STAT_LE16] = 2, [IONIC_STAT_LE32] = 4, [IONIC_STAT_LE64] = 8,
	[IONIC_STAT_BE16] = 2, [IONIC_STAT_BE32] = 4, [IONIC_STAT_BE64] = 8,
};

static u64 ionic_stat_value(const struct ionic_stat *stat, const u8 *answer)
{
	u32 size = ionic_stat_sizes[stat->format];
	bool big = stat->format >= IONIC_STAT_BE16;
	u64 value = 0;
	u32 i;

	for (i = 0; i < size; i++)
		value = value << BITS_PER_BYTE | answer[stat->offset + (big ? i : size - 1 - i)];
	return value;
}

/* Returns a slot with the answer in its output mailbox, for weft_cmd_put(); or an error pointer. */
static struct weft_cmd_slot *ionic_stats_ask(struct ionic_rdma *rdma,
					     enum ionic_admin_opcode opcode, u32 qpn)
{
	struct weft_cmd_slot *slot = weft_cmd_get(&rdma->admin.cmdq);
	struct ionic_admin_stats body = {
		.length = cpu_to_le32(IONIC_ANSWER_SIZE),
		.qpn = cpu_to_le32(qpn),
	};
	const struct ionic_command command = { opcode, &body, sizeof(body) };
	int err;

	if (!slot)
		return ERR_PTR(-EIO);
	body.answer = cpu_to_le64(slot->out.dma);
	memset(slot->out.cpu, 0, IONIC_ANSWER_SIZE);
	err = ionic_admin_run(rdma, slot, &command);
	if (err) {
		weft_cmd_put(&rdma->admin.cmdq, slot);
		return ERR_PTR(err);
	}
	return slot;
}

static struct rdma_hw_stats *ionic_alloc_values(const struct ionic_stats *stats)
{
	return rdma_alloc_hw_stats_struct(stats->descs, stats->count,
					  RDMA_HW_STATS_DEFAULT_LIFESPAN);
}

static struct rdma_hw_stats *ionic_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	const struct ionic_stats *stats = to_ionic_rdma(ibdev)->stats;
	struct rdma_hw_stats *values = ionic_alloc_values(stats);

	/* The core keeps past sets' totals in one of these too, so it has room for them. */
	if (values)
		values->num_counters = stats->port_count;
	return values;
}

static int ionic_get_port_stats(struct ib_device *ibdev, struct rdma_hw_stats *values, u32 port_num,
				int index)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibdev);
	const struct ionic_stats *stats = rdma->stats;
	u32 i = weft_get_hw_stats(&rdma->wdev, values);
	struct weft_cmd_slot *slot;

	/* The core asks for all at once only as the device registers, which need not fail here. */
	if (i == stats->port_count || index == stats->port_count)
		return stats->port_count;

	slot = ionic_stats_ask(rdma, IONIC_ADMIN_STAT_VALUES, 0);
	if (IS_ERR(slot))
		return PTR_ERR(slot);
	for (; i < stats->port_count; i++)
		values->value[i] = ionic_stat_value(&stats->all[i], slot->out.cpu);
	weft_cmd_put(&rdma->admin.cmdq, slot);
	return stats->port_count;
}

/* Adds what a QP has counted since the last time to @totals, unless that is NULL. */
static int ionic_binding_collect(struct ionic_rdma *rdma, struct ionic_binding *binding,
				 u64 *totals)
{
	const struct ionic_stats *stats = rdma->stats;
	struct weft_cmd_slot *slot;
	u32 i;

	slot = ionic_stats_ask(rdma, IONIC_ADMIN_QP_STAT_VALUES, binding->qpn);
	if (IS_ERR(slot))
		return PTR_ERR(slot);
	for (i = stats->port_count; i < stats->count; i++) {
		const struct ionic_stat *stat = &stats->all[i];
		u64 now = ionic_stat_value(stat, slot->out.cpu);
		u32 bits = ionic_stat_sizes[stat->format] * BITS_PER_BYTE;
		u64 *seen = &binding->seen[i - stats->port_count];

		/* A narrow counter may have wrapped. */
		if (totals)
			totals[i] += (now - *seen) & GENMASK_ULL(bits - 1, 0);
		*seen = now;
	}
	weft_cmd_put(&rdma->admin.cmdq, slot);
	return 0;
}

static struct rdma_hw_stats *ionic_counter_alloc_stats(struct rdma_counter *counter)
{
	const struct ionic_stats *stats = to_ionic_rdma(counter->device)->stats;
	struct rdma_hw_stats *values = ionic_alloc_values(stats);

	if (values)
		bitmap_set(values->is_disabled, 0, stats->port_count);
	return values;
}

static int ionic_counter_dealloc(struct rdma_counter *counter)
{
	ida_free(&to_ionic_rdma(counter->device)->stats->ids, counter->id);
	return 0;
}

static int ionic_counter_bind_qp(struct rdma_counter *counter, struct ib_qp *ibqp, u32 port_num)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibqp->device);
	struct ionic_stats *stats = rdma->stats;
	struct ionic_binding *binding;
	int ret;

	binding = kzalloc(struct_size(binding, seen, stats->count - stats->port_count), GFP_KERNEL);
	if (!binding)
		return -ENOMEM;
	binding->counter = counter;
	binding->qpn = ibqp->qp_num;

	/* The number comes last: the core deallocates no set whose first binding failed. */
	ret = ionic_binding_collect(rdma, binding, NULL) ?: (int)counter->id ?:
	      ida_alloc_min(&stats->ids, 1, GFP_KERNEL);
	if (ret < 0) {
		kfree(binding);
		return ret;
	}
	counter->id = ret;
	ibqp->counter = counter;
	to_ionic_qp(ibqp)->binding = binding;

	mutex_lock(&stats->lock);
	list_add_tail(&binding->link, &stats->bindings);
	mutex_unlock(&stats->lock);
	return 0;
}

static int ionic_counter_unbind_qp(struct ib_qp *ibqp, u32 port_num)
{
	struct ionic_binding *binding = to_ionic_qp(ibqp)->binding;
	struct ionic_rdma *rdma = to_ionic_rdma(ibqp->device);

	mutex_lock(&rdma->stats->lock);
	/* A dead device has taken the last counts with it, which is no reason to stay bound. */
	ionic_binding_collect(rdma, binding, binding->counter->stats->value);
	list_del(&binding->link);
	mutex_unlock(&rdma->stats->lock);

	kfree(binding);
	ibqp->counter = NULL;
	return 0;
}

static int ionic_counter_update_stats(struct rdma_counter *counter)
{
	struct ionic_rdma *rdma = to_ionic_rdma(counter->device);
	struct ionic_binding *binding;
	int err = 0;

	mutex_lock(&rdma->stats->lock);
	list_for_each_entry(binding, &rdma->stats->bindings, link)
		if (!err && binding->counter == counter)
			err = ionic_binding_collect(rdma, binding, counter->stats->value);
	mutex_unlock(&rdma->stats->lock);
	return err;
}

WEFT_ADAPT_COUNTER_BINDING(ionic_counter_bind_qp, ionic_counter_unbind_qp)

static const struct ib_device_ops ionic_port_stats_ops = {
	.alloc_hw_port_stats = ionic_alloc_port_stats,
	.get_hw_stats = ionic_get_port_stats,
};

static const struct ib_device_ops ionic_qp_stats_ops = {
	WEFT_PLAIN_COUNTERS
	.counter_alloc_stats = ionic_counter_alloc_stats,
	.counter_dealloc = ionic_counter_dealloc,
	.counter_bind_qp = WEFT_ADAPTED(ionic_counter_bind_qp),
	.counter_unbind_qp = WEFT_ADAPTED(ionic_counter_unbind_qp),
	.counter_update_stats = ionic_counter_update_stats,
};

/* A name becomes a file in sysfs, so it must be fit for one, and differ from those from @first. */
static void ionic_stats_learn(struct ionic_stats *stats, u32 first, struct ionic_stat_name entry)
{
	u32 format = be32_get_bits(entry.place, IONIC_STAT_FORMAT);
	u32 offset = be32_get_bits(entry.place, IONIC_STAT_OFFSET);
	struct ionic_stat *stat = &stats->all[stats->count];
	u32 i;

	if (format >= ARRAY_SIZE(ionic_stat_sizes) ||
	    offset + ionic_stat_sizes[format] > IONIC_ANSWER_SIZE)
		return;

	*stat = (struct ionic_stat){ .format = format, .offset = offset };
	for (i = 0; i < sizeof(entry.text) && entry.text[i]; i++) {
		char letter = entry.text[i];

		stat->name[i] = isascii(letter) && isalnum(letter) ? letter : '_';
	}
	if (!stat->name[0] || !strcmp(stat->name, "lifespan"))
		return;
	for (i = first; i < stats->count; i++)
		if (!strcmp(stats->descs[i].name, stat->name))
			return;
	stats->descs[stats->count++].name = stat->name;
}

static int ionic_stats_list(struct ionic_rdma *rdma, enum ionic_admin_opcode opcode)
{
	struct weft_cmd_slot *slot = ionic_stats_ask(rdma, opcode, 0);
	u32 i, first = rdma->stats->port_count;
	const struct ionic_stat_name *names;

	/* Traffic does not need the counters, so only a dead device is worth failing for. */
	if (IS_ERR(slot))
		return PTR_ERR(slot) == -EIO ? -EIO : 0;

	names = slot->out.cpu;
	for (i = 0; i < IONIC_MAX_STATS; i++) {
		struct ionic_stat_name entry = names[i];

		if (be32_get_bits(entry.place, IONIC_STAT_FORMAT) == IONIC_STAT_END)
			break;
		ionic_stats_learn(rdma->stats, first, entry);
	}
	weft_cmd_put(&rdma->admin.cmdq, slot);
	return 0;
}

int ionic_stats_init(struct ionic_rdma *rdma)
{
	const struct ionic_rdma_identity *identity = ionic_identity(rdma);
	u16 kinds = le16_to_cpu(identity->counters);
	struct ionic_stats *stats;
	int err = 0;

	stats = kzalloc_obj(*stats);
	if (!stats)
		return -ENOMEM;
	rdma->stats = stats;
	mutex_init(&stats->lock);
	INIT_LIST_HEAD(&stats->bindings);
	ida_init(&stats->ids);

	memcpy(stats->descs, weft_counter_descs, sizeof(weft_counter_descs));
	stats->count = WEFT_COUNTERS;
	if (kinds & IONIC_RDMA_DEVICE_COUNTERS)
		err = ionic_stats_list(rdma, IONIC_ADMIN_STAT_NAMES);
	stats->port_count = stats->count;
	if (stats->port_count > WEFT_COUNTERS && (kinds & IONIC_RDMA_QP_COUNTERS) &&
	    identity->admin_opcodes > IONIC_ADMIN_QP_STAT_VALUES)
		err = ionic_stats_list(rdma, IONIC_ADMIN_QP_STAT_NAMES);
	if (err) {
		ionic_stats_destroy(rdma);
		return err;
	}

	ib_set_device_ops(&rdma->ibdev, &ionic_port_stats_ops);
	if (stats->count > stats->port_count)
		ib_set_device_ops(&rdma->ibdev, &ionic_qp_stats_ops);
	return 0;
}

void ionic_stats_destroy(struct ionic_rdma *rdma)
{
	ida_destroy(&rdma->stats->ids);
	kfree(rdma->stats);
}

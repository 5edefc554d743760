// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Giving out the adapters' contexts, telling their users of events, and taking them back. */
#include <linux/cred.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/sched/mm.h>
#include <linux/vmalloc.h>

#include "internal.h"

/**
 * struct hfi_user - the user layer's part of an adapter
 * @dev: the adapter
 * @link: in hfi_units
 * @groups: those that have one of its contexts
 * @misc: /dev/ipathN
 * @name: that name
 */
struct hfi_user {
	struct hfi_dev *dev;
	struct list_head link;
	struct list_head groups;
	struct miscdevice misc;
	char name[16];
};

/* Protects hfi_units, and is held to make, join, leave or revoke a group. */
static DEFINE_MUTEX(hfi_units_lock);
static LIST_HEAD(hfi_units);

/*
 * Protects the files' notices. The way to them (dev->user, its groups and their
 * files) changes under both locks, so that either is enough to follow it.
 */
static DEFINE_SPINLOCK(hfi_notice_lock);

/* Like uverbs it is open to all, as a context reaches nothing but its user's own memory. */
static struct miscdevice hfi_any_unit = {
	.name = "ipath",
	.fops = &hfi_user_fops,
	.mode = 0666,
};

/* For use in open(), while the misc core keeps the device registered. */
int hfi_unit_of(struct file *filp)
{
	struct miscdevice *misc = filp->private_data;

	if (misc == &hfi_any_unit)
		return HFI_ANY_UNIT;
	return container_of(misc, struct hfi_user, misc)->dev->unit;
}

static bool hfi_is_active(const struct hfi_port *port)
{
	return READ_ONCE(port->state) == IB_PORT_ACTIVE;
}

static void hfi_set_status(struct hfi_notices *notices, u64 status)
{
	/* PSM looks for the adapter's bits in the first word, and for the port's in either. */
	WRITE_ONCE(notices->status[0], status);
	WRITE_ONCE(notices->status[1], status);
}

/* Returns the notice that the change calls for, if any. */
static u64 hfi_follow_link(struct hfi_notices *notices, const struct hfi_port *port)
{
	u64 old = notices->status[0];
	u64 status = HFI_STATUS_INITIALIZED | HFI_STATUS_PRESENT | HFI_STATUS_CONFIGURED;

	if (old & HFI_STATUS_FAILED)
		return 0;
	if (hfi_is_active(port))
		status |= HFI_STATUS_ACTIVE;
	hfi_set_status(notices, status);
	return old & ~status & HFI_STATUS_ACTIVE ? HFI_NOTICE_LINK_DOWN : 0;
}

static void hfi_notify(struct hfi_file *file, u64 events)
{
	struct hfi_notices *notices = &file->pages->notices;

	lockdep_assert_held(&hfi_notice_lock);
	WRITE_ONCE(notices->events, notices->events | events);
	wake_up_interruptible(&file->wait);
}

void hfi_notices_clear(struct hfi_file *file, u64 events)
{
	struct hfi_notices *notices = &file->pages->notices;

	spin_lock_irq(&hfi_notice_lock);
	WRITE_ONCE(notices->events, notices->events & ~events);
	spin_unlock_irq(&hfi_notice_lock);
}

static void hfi_group_report(struct hfi_group *group, enum hfi_port_event event)
{
	static const u64 events[HFI_EVENT_FATAL + 1] = {
		[HFI_EVENT_LID] = HFI_NOTICE_LID,
		[HFI_EVENT_LMC] = HFI_NOTICE_LMC,
		[HFI_EVENT_SL2VL] = HFI_NOTICE_SL_TO_VL,
	};
	struct hfi_file *file;

	list_for_each_entry(file, &group->files, link) {
		struct hfi_notices *notices = &file->pages->notices;

		if (event == HFI_EVENT_FATAL)
			hfi_set_status(notices, HFI_STATUS_FAILED);
		hfi_notify(file, events[event] | hfi_follow_link(notices, group->port));
	}
}

void hfi_user_port_event(struct hfi_port *port, enum hfi_port_event event)
{
	struct hfi_group *group;

	spin_lock_irq(&hfi_notice_lock);
	if (port->dev->user)
		list_for_each_entry(group, &port->dev->user->groups, link)
			if (group->port == port)
				hfi_group_report(group, event);
	spin_unlock_irq(&hfi_notice_lock);
}

static void hfi_group_interrupt(struct hfi_group *group, bool packet, u64 events)
{
	struct hfi_file *file;

	spin_lock(&hfi_notice_lock);
	list_for_each_entry(file, &group->files, link) {
		if (packet)
			set_bit(0, &file->urgent);
		hfi_notify(file, events);
	}
	spin_unlock(&hfi_notice_lock);
}

void hfi_user_receive(struct hfi_ctxt *ctxt)
{
	hfi_group_interrupt(ctxt->owner, true, 0);
}

void hfi_user_send_error(struct hfi_ctxt *ctxt)
{
	hfi_group_interrupt(ctxt->owner, false, HFI_NOTICE_SEND_ERROR);
}

static struct hfi_ctxt *hfi_group_ctxt(struct hfi_group *group)
{
	return rcu_dereference_protected(group->ctxt, lockdep_is_held(&hfi_units_lock));
}

static bool hfi_may_use(const struct hfi_file *file, const struct hfi_context_request *request,
			const struct hfi_port *port)
{
	return (file->unit == HFI_ANY_UNIT || file->unit == port->dev->unit) &&
	       (!request->port || request->port == port->num);
}

/* Sharers read each other's packets, so a key of 16 bits cannot be all that admits one. */
static struct hfi_group *hfi_group_find(const struct hfi_file *file,
					const struct hfi_context_request *request)
{
	struct hfi_group *group;
	struct hfi_user *user;

	list_for_each_entry(user, &hfi_units, link)
		list_for_each_entry(group, &user->groups, link)
			if (group->joined < group->sharers && group->sharers == request->sharers &&
			    group->key == request->share_key &&
			    uid_eq(group->owner, current_euid()) &&
			    hfi_may_use(file, request, group->port))
				return group;
	return NULL;
}

static unsigned int hfi_port_load(const struct hfi_port *port)
{
	const struct hfi_group *group;
	unsigned int load = 0;

	list_for_each_entry(group, &port->dev->user->groups, link)
		load += group->port == port;
	return load;
}

static bool hfi_is_better(struct hfi_port *port, struct hfi_port *best, u32 policy)
{
	if (port->dev == best->dev)
		return hfi_port_load(port) < hfi_port_load(best);
	return policy != HFI_POLICY_PACK && hfi_ctxts_free(port->dev) > hfi_ctxts_free(best->dev);
}

static struct hfi_port *hfi_choose_port(const struct hfi_file *file,
					const struct hfi_context_request *request)
{
	struct hfi_port *port, *best = NULL;
	struct hfi_user *user;
	int err = -ENODEV;

	list_for_each_entry(user, &hfi_units, link) {
		for (port = user->dev->ports; port; port = hfi_next_port(port)) {
			if (!hfi_may_use(file, request, port))
				continue;
			if (!hfi_is_active(port))
				err = err == -EBUSY ? err : -ENETDOWN;
			else if (!hfi_ctxts_free(user->dev))
				err = -EBUSY;
			else if (!best || hfi_is_better(port, best, request->policy))
				best = port;
		}
	}
	return best ?: ERR_PTR(err);
}

static void hfi_group_free(struct hfi_group *group)
{
	vfree(group->shared);
	cleanup_srcu_struct(&group->srcu);
	kvfree(group);
}

static struct hfi_group *hfi_group_create(const struct hfi_file *file,
					  const struct hfi_context_request *request, bool large)
{
	struct hfi_port *port = hfi_choose_port(file, request);
	struct hfi_group *group;
	struct hfi_ctxt *ctxt;
	int err;

	if (IS_ERR(port))
		return ERR_CAST(port);
	group = kvzalloc(sizeof(*group), GFP_KERNEL_ACCOUNT);
	if (!group)
		return ERR_PTR(-ENOMEM);
	err = init_srcu_struct(&group->srcu);
	if (err) {
		kvfree(group);
		return ERR_PTR(err);
	}
	mutex_init(&group->lock);
	INIT_LIST_HEAD(&group->files);
	group->port = port;
	group->owner = current_euid();
	group->key = request->share_key;
	group->sharers = request->sharers;

	ctxt = hfi_ctxt_open(port, group->sharers ?: 1, large, group);
	if (IS_ERR(ctxt)) {
		err = PTR_ERR(ctxt);
		goto err_free;
	}
	RCU_INIT_POINTER(group->ctxt, ctxt);
	group->eager_size = (size_t)ctxt->eager_count * HFI_EAGER_SIZE;

	if (group->sharers) {
		group->shared = __vmalloc(hfi_shared_size(group), GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!group->shared) {
			err = -ENOMEM;
			goto err_close;
		}
	}

	spin_lock_irq(&hfi_notice_lock);
	list_add(&group->link, &port->dev->user->groups);
	spin_unlock_irq(&hfi_notice_lock);
	return group;

err_close:
	hfi_ctxt_close(ctxt);
err_free:
	hfi_group_free(group);
	return ERR_PTR(err);
}

static struct hfi_share hfi_share_of(const struct hfi_context_info *info, u32 total)
{
	u32 parts = info->sharers ?: 1;
	u32 first = total * info->sharer / parts;

	return (struct hfi_share){ first, total * (info->sharer + 1) / parts - first };
}

static void hfi_group_join(struct hfi_group *group, struct hfi_file *file)
{
	struct hfi_ctxt *ctxt = hfi_group_ctxt(group);
	struct hfi_port *port = group->port;
	struct hfi_user *user;

	file->info = (struct hfi_context_info){
		.unit = port->dev->unit,
		.port = port->num,
		.context = ctxt->index,
		.sharer = group->joined++,
		.user_contexts = port->dev->user_ctxts,
		.sharers = group->sharers,
		.cpu = HFI_NO_CPU,
	};
	list_for_each_entry(user, &hfi_units, link)
		file->info.units++;
	file->buffers = hfi_share_of(&file->info, ctxt->buffer_count);
	file->buffer_stride = ctxt->buffer_stride;
	file->tids = hfi_share_of(&file->info, HFI_CTXT_TIDS);
	file->mm = current->mm;
	mmgrab(file->mm);

	spin_lock_irq(&hfi_notice_lock);
	list_add(&file->link, &group->files);
	hfi_follow_link(&file->pages->notices, port);
	spin_unlock_irq(&hfi_notice_lock);

	/* Other threads use the file without a lock as soon as they see its group. */
	smp_store_release(&file->group, group);
}

int hfi_group_assign(struct hfi_file *file, const struct hfi_context_request *request, bool large)
{
	struct hfi_group *group;

	if (request->version >> 16 != HFI_ABI_MAJOR)
		return -EPROTONOSUPPORT;
	if (request->sharers > (large ? 0 : HFI_MAX_SHARERS))
		return -EINVAL;

	if (mutex_lock_killable(&hfi_units_lock))
		return -EINTR;
	group = file->group ? ERR_PTR(-EINVAL) : hfi_group_find(file, request);
	if (!group)
		group = hfi_group_create(file, request, large);
	if (!IS_ERR(group))
		hfi_group_join(group, file);
	mutex_unlock(&hfi_units_lock);
	return PTR_ERR_OR_ZERO(group);
}

/* The file has no mapping left, as each would hold it open. */
void hfi_group_leave(struct hfi_file *file)
{
	struct hfi_group *group = file->group;
	struct hfi_ctxt *ctxt;
	bool last;

	mutex_lock(&hfi_units_lock);
	spin_lock_irq(&hfi_notice_lock);
	list_del(&file->link);
	last = list_empty(&group->files);
	if (last)
		list_del(&group->link);
	spin_unlock_irq(&hfi_notice_lock);

	ctxt = hfi_group_ctxt(group);
	if (ctxt) {
		hfi_tids_free_all(file, ctxt);
		if (last)
			hfi_ctxt_close(ctxt);
	}
	mutex_unlock(&hfi_units_lock);

	if (last)
		hfi_group_free(group);
	mmdrop(file->mm);
}

/* Takes the context from a group whose files are still open. */
static void hfi_group_revoke(struct hfi_group *group)
{
	struct hfi_ctxt *ctxt = hfi_group_ctxt(group);
	struct hfi_file *file;

	spin_lock_irq(&hfi_notice_lock);
	hfi_group_report(group, HFI_EVENT_FATAL);
	list_del_init(&group->link);
	spin_unlock_irq(&hfi_notice_lock);

	RCU_INIT_POINTER(group->ctxt, NULL);
	synchronize_srcu(&group->srcu);

	list_for_each_entry(file, &group->files, link) {
		/* Other adapters' users of the same name lose their pages too, and fault again. */
		unmap_mapping_range(file->mapping, 0, 0, 1);
		hfi_tids_free_all(file, ctxt);
	}
	hfi_ctxt_close(ctxt);
}

/* /dev/ipath exists only with an adapter, so that ib_qib can have the name otherwise. */
static int hfi_add_unit(struct hfi_user *user)
{
	int err = misc_register(&user->misc);

	if (err)
		return err;
	if (list_empty(&hfi_units)) {
		hfi_any_unit.minor = MISC_DYNAMIC_MINOR;
		err = misc_register(&hfi_any_unit);
		if (err) {
			misc_deregister(&user->misc);
			return err;
		}
	}

	list_add_tail(&user->link, &hfi_units);
	spin_lock_irq(&hfi_notice_lock);
	user->dev->user = user;
	spin_unlock_irq(&hfi_notice_lock);
	return 0;
}

int hfi_user_register(struct hfi_dev *dev)
{
	struct hfi_user *user = kzalloc_obj(*user);
	int err;

	if (!user)
		return -ENOMEM;
	user->dev = dev;
	INIT_LIST_HEAD(&user->groups);
	snprintf(user->name, sizeof(user->name), "%s%d", hfi_any_unit.name, dev->unit);
	user->misc = (struct miscdevice){
		.minor = MISC_DYNAMIC_MINOR,
		.name = user->name,
		.fops = &hfi_user_fops,
		.parent = &dev->pdev->dev,
		.mode = hfi_any_unit.mode,
	};

	mutex_lock(&hfi_units_lock);
	err = hfi_add_unit(user);
	mutex_unlock(&hfi_units_lock);
	if (err)
		kfree(user);
	return err;
}

void hfi_user_unregister(struct hfi_dev *dev)
{
	struct hfi_user *user = dev->user;
	struct hfi_group *group, *next;

	mutex_lock(&hfi_units_lock);
	list_del(&user->link);
	misc_deregister(&user->misc);
	if (list_empty(&hfi_units))
		misc_deregister(&hfi_any_unit);

	list_for_each_entry_safe(group, next, &user->groups, link)
		hfi_group_revoke(group);

	spin_lock_irq(&hfi_notice_lock);
	dev->user = NULL;
	spin_unlock_irq(&hfi_notice_lock);
	mutex_unlock(&hfi_units_lock);
	kfree(user);
}

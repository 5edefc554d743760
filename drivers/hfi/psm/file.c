// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The file operations of /dev/ipath: write() gives a command, and writev() sends by DMA. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/uio.h>
#include <rdma/ib.h>
#include <weft/hw/hfi_queue.h>

#include "internal.h"

static_assert(sizeof(struct hfi_command) == 40);
static_assert(sizeof(struct hfi_context_layout) == 176);

static int hfi_user_open(struct inode *inode, struct file *filp)
{
	struct hfi_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	file->pages = alloc_pages_exact(sizeof(*file->pages), GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!file->pages) {
		kfree(file);
		return -ENOMEM;
	}

	refcount_set(&file->refs, 1);
	file->unit = hfi_unit_of(filp);
	file->mapping = filp->f_mapping;
	init_waitqueue_head(&file->wait);
	mutex_init(&file->send_lock);
	filp->private_data = file;
	return stream_open(inode, filp);
}

void hfi_file_put(struct hfi_file *file)
{
	if (refcount_dec_and_test(&file->refs))
		kfree(file);
}

/* Messages in flight finish by themselves, so a stalled link cannot hold up an exit. */
static int hfi_user_release(struct inode *inode, struct file *filp)
{
	struct hfi_file *file = filp->private_data;

	if (file->group)
		hfi_group_leave(file);
	free_pages_exact(file->pages, sizeof(*file->pages));
	hfi_file_put(file);
	return 0;
}

static int hfi_user_describe(struct hfi_file *file, struct hfi_ctxt *ctxt, void __user *to)
{
	const struct hfi_group *group = file->group;
	struct hfi_dev *dev = ctxt->port->dev;
	struct hfi_context_layout layout = {
		.chip_revision = lower_32_bits(dev->revision),
		.version = HFI_ABI_VERSION,
		.flags = HFI_FLAG_PCIE | HFI_FLAG_SEQUENCED | HFI_FLAG_SDMA | HFI_FLAG_FLOWS |
			 HFI_FLAG_CONTEXT_IN_QPN,
		.unit = file->info.unit,
		.port = file->info.port,
		.context = file->info.context,
		.sharer = file->info.sharer,
		.chip_contexts = dev->first_user_ctxt + dev->user_ctxts,
		.qpn = HFI_PSM_QP,
		.max_packet = ib_mtu_enum_to_int(READ_ONCE(ctxt->port->config.mtu)) +
			      HFI_PACKET_OVERHEAD,
		.first_buffer = ctxt->first_buffer + file->buffers.first,
		.buffer_count = file->buffers.count,
		.buffer_size = ctxt->buffer_size - HFI_PBC_SIZE,
		.buffer_stride = ctxt->buffer_stride,
		.header_count = HFI_HDRQ_ENTRIES,
		.header_dwords = HFI_HDRQ_ENTRY_SIZE / 4,
		.header_flags_dword = (HFI_HDRQ_ENTRY_SIZE - HFI_RHF_SIZE) / 4,
		.eager_count = ctxt->eager_count,
		.eager_size = HFI_EAGER_SIZE,
		.eager_per_chunk = HFI_EAGER_CHUNK_SIZE / HFI_EAGER_SIZE,
		.eager_chunk_size = HFI_EAGER_CHUNK_SIZE,
		.eager_total_size = group->eager_size,
		.tid_count = file->tids.count,
		.tid_size = PAGE_SIZE,
		.registers_map = HFI_REGION_MAP(HFI_REGION_REGISTERS),
		.buffers_map = HFI_REGION_MAP(HFI_REGION_BUFFERS),
		.availability_map = HFI_REGION_MAP(HFI_REGION_AVAILABILITY),
		.headers_map = HFI_REGION_MAP(HFI_REGION_HEADERS),
		.eager_map = HFI_REGION_MAP(HFI_REGION_EAGER),
		.events_map = HFI_REGION_MAP(HFI_REGION_NOTICES),
		.status_map = HFI_REGION_MAP(HFI_REGION_NOTICES) +
			      offsetof(struct hfi_notices, status),
	};

	if (dev->special_trigger)
		layout.flags |= HFI_FLAG_SPECIAL_TRIGGER;
	if (group->sharers) {
		layout.flags |= file->info.sharer ? 0 : HFI_FLAG_FIRST_SHARER;
		layout.shared_registers_map = HFI_REGION_MAP(HFI_REGION_SHARED_REGISTERS);
		layout.shared_headers_map = HFI_REGION_MAP(HFI_REGION_SHARED_HEADERS);
		layout.shared_eager_map = HFI_REGION_MAP(HFI_REGION_SHARED_EAGER);
	}
	return copy_to_user(to, &layout, sizeof(layout)) ? -EFAULT : 0;
}

/* Enabling empties the queues, so a second sharer's start must not repeat it. */
static void hfi_user_set_receiving(struct hfi_group *group, struct hfi_ctxt *ctxt, bool enable)
{
	mutex_lock(&group->lock);
	if (group->receiving != enable)
		hfi_ctxt_enable(ctxt, enable);
	group->receiving = enable;
	mutex_unlock(&group->lock);
}

static int hfi_user_start(struct hfi_file *file, struct hfi_ctxt *ctxt,
			  const struct hfi_context_request *request)
{
	int err;

	if (request->layout_size < sizeof(struct hfi_context_layout))
		return -EINVAL;
	err = hfi_user_describe(file, ctxt, u64_to_user_ptr(request->layout));
	if (!err)
		hfi_user_set_receiving(file->group, ctxt, true);
	return err;
}

static void hfi_user_acknowledge(struct hfi_file *file, struct hfi_ctxt *ctxt, u64 events)
{
	/* First, so that an error after the disarming leaves its notice standing. */
	hfi_notices_clear(file, events);

	if (events & HFI_NOTICE_SEND_ERROR) {
		mutex_lock(&file->group->lock);
		hfi_ctxt_disarm(ctxt);
		mutex_unlock(&file->group->lock);
	}
}

static int hfi_user_command(struct hfi_file *file, struct hfi_ctxt *ctxt,
			    const struct hfi_command *command)
{
	void __user *result = u64_to_user_ptr(command->address);

	switch (command->type) {
	case HFI_CMD_START:
		return hfi_user_start(file, ctxt, &command->context);
	case HFI_CMD_INFO:
		return copy_to_user(result, &file->info, sizeof(file->info)) ? -EFAULT : 0;
	case HFI_CMD_RECEIVE:
		if (file->info.sharer)
			return -EPERM;
		hfi_user_set_receiving(file->group, ctxt, command->enable);
		return 0;
	case HFI_CMD_PIN_TIDS:
		return hfi_tids_pin(file, ctxt, &command->tids);
	case HFI_CMD_FREE_TIDS:
		return hfi_tids_free(file, ctxt, &command->tids);
	case HFI_CMD_PKEY:
		/* Which partitions a port is in is for the subnet manager to say. */
		return hfi_user_has_pkey(ctxt->port, command->pkey) ? 0 : -EPERM;
	case HFI_CMD_REFRESH:
		hfi_pio_refresh(ctxt->port->dev);
		return 0;
	case HFI_CMD_POLL_TYPE:
		if (command->poll_type > HFI_POLL_URGENT)
			return -EINVAL;
		WRITE_ONCE(file->poll_type, command->poll_type);
		return 0;
	case HFI_CMD_ARMLAUNCH:
		/* The chip has one switch for all, and the others depend on these errors. */
		return command->enable ? 0 : -EPERM;
	case HFI_CMD_SDMA_QUEUED:
		return put_user(READ_ONCE(file->queued), (u32 __user *)result);
	case HFI_CMD_SDMA_DONE:
		return put_user(atomic_read(&file->done) - 1, (u32 __user *)result);
	case HFI_CMD_DISARM:
		hfi_user_acknowledge(file, ctxt, HFI_NOTICE_SEND_ERROR);
		return 0;
	case HFI_CMD_ACKNOWLEDGE:
		hfi_user_acknowledge(file, ctxt, command->events);
		return 0;
	default:
		return -EINVAL;
	}
}

static ssize_t hfi_user_write(struct file *filp, const char __user *data, size_t count,
			      loff_t *position)
{
	struct hfi_file *file = filp->private_data;
	struct hfi_group *group = hfi_file_group(file);
	struct hfi_command command;
	struct hfi_ctxt *ctxt;
	int index, err;

	/* Commands hold pointers, so a privileged program must not be tricked into writing one. */
	if (!ib_safe_file_access(filp))
		return -EACCES;
	if (count != sizeof(command))
		return -EINVAL;
	if (copy_from_user(&command, data, sizeof(command)))
		return -EFAULT;

	if (command.type == HFI_CMD_ASSIGN || command.type == HFI_CMD_ASSIGN_LARGE) {
		err = hfi_group_assign(file, &command.context, command.type != HFI_CMD_ASSIGN);
	} else if (group) {
		index = srcu_read_lock(&group->srcu);
		ctxt = srcu_dereference(group->ctxt, &group->srcu);
		err = ctxt ? hfi_user_command(file, ctxt, &command) : -EIO;
		srcu_read_unlock(&group->srcu, index);
	} else {
		err = -EINVAL;
	}
	return err ?: count;
}

static ssize_t hfi_user_write_iter(struct kiocb *iocb, struct iov_iter *from)
{
	struct hfi_file *file = iocb->ki_filp->private_data;
	struct hfi_group *group = hfi_file_group(file);
	struct hfi_ctxt *ctxt;
	ssize_t result;
	int index;

	if (!ib_safe_file_access(iocb->ki_filp))
		return -EACCES;
	if (!group || !user_backed_iter(from))
		return -EINVAL;

	index = srcu_read_lock(&group->srcu);
	ctxt = srcu_dereference(group->ctxt, &group->srcu);
	result = ctxt ? hfi_user_send(file, ctxt->port, from) : -EIO;
	srcu_read_unlock(&group->srcu, index);
	return result;
}

static bool hfi_user_readable(struct hfi_file *file, struct hfi_ctxt *ctxt)
{
	bool pending;

	if (READ_ONCE(file->poll_type) == HFI_POLL_URGENT)
		return test_and_clear_bit(0, &file->urgent);

	mutex_lock(&file->group->lock);
	pending = hfi_ctxt_pending(ctxt);
	if (!pending) {
		hfi_ctxt_arm(ctxt);
		/* A packet that came just before the arming raises no interrupt. */
		pending = hfi_ctxt_pending(ctxt);
	}
	mutex_unlock(&file->group->lock);
	return pending;
}

static __poll_t hfi_user_poll(struct file *filp, poll_table *table)
{
	struct hfi_file *file = filp->private_data;
	struct hfi_group *group = hfi_file_group(file);
	const struct hfi_notices *notices = &file->pages->notices;
	struct hfi_ctxt *ctxt;
	__poll_t events = 0;
	int index;

	poll_wait(filp, &file->wait, table);
	if (!group)
		return EPOLLERR;

	index = srcu_read_lock(&group->srcu);
	ctxt = srcu_dereference(group->ctxt, &group->srcu);
	if (!ctxt || READ_ONCE(notices->status[0]) & HFI_STATUS_FAILED)
		events = EPOLLERR | EPOLLHUP;
	else if (hfi_user_readable(file, ctxt))
		events = EPOLLIN | EPOLLRDNORM;
	srcu_read_unlock(&group->srcu, index);

	return READ_ONCE(notices->events) ? events | EPOLLPRI : events;
}

const struct file_operations hfi_user_fops = {
	.owner = THIS_MODULE,
	.open = hfi_user_open,
	.release = hfi_user_release,
	.write = hfi_user_write,
	.write_iter = hfi_user_write_iter,
	.poll = hfi_user_poll,
	.mmap = hfi_user_mmap,
};

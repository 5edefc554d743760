// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The native commands: their arguments, handles, and the context and its segments.
 */
#include <linux/file.h>
#include <linux/nospec.h>
#include <linux/pagemap.h>
#include <linux/uaccess.h>
#include <uapi/weft/cdma-layout.h>

#include "native.h"

#define CDMA_ARM_OFFSET		CDMA_ABI_MAP(CDMA_ABI_MAP_JFC, 0)

static_assert(CDMA_MAX_EIDS <= CDMA_ABI_MAX_ENDPOINTS);

struct cdma_segment {
	struct cdma_handle handle;
	struct cdma_region region;
	struct cdma_grant *grant;
};

/* Takes over a finished object, and destroys it if that fails. */
int cdma_handle_add(struct cdma_file *file, struct cdma_handle *handle)
{
	/* Commands name a queue in 32 bits. */
	int ret = xa_alloc_cyclic(&file->handles, &handle->number, handle, xa_limit_31b,
				  &file->next_handle, GFP_KERNEL_ACCOUNT);

	if (ret >= 0)
		return 0;
	handle->destroy(file, handle);
	return ret;
}

struct cdma_handle *cdma_handle_find(struct cdma_file *file, u64 number, enum cdma_kind kind)
{
	struct cdma_handle *handle = xa_load(&file->handles, number);

	return handle && handle->kind == kind ? handle : NULL;
}

void cdma_handle_destroy(struct cdma_file *file, struct cdma_handle *handle)
{
	xa_erase(&file->handles, handle->number);
	handle->destroy(file, handle);
}

static int cdma_native_query(struct cdma_call *call)
{
	struct cdma_abi_query_device *args = call->args;
	struct cdma_abi_device *device = &args->out.device;
	const struct cdma_dev *dev = call->file->dev;
	const struct cdma_caps *caps = &dev->caps;
	u32 i;

	device->endpoint_count = caps->endpoint_count;
	for (i = 0; i < caps->endpoint_count; i++) {
		device->endpoints[i].index = i;
		device->endpoints[i].eid[0] = caps->endpoints[i].eid;
		device->endpoints[i].upi = caps->endpoints[i].upi;
	}
	device->endpoint = device->endpoints[0];
	device->eid[0] = caps->endpoints[0].eid;

	device->caps = (struct cdma_abi_caps){
		.max_jfc = weft_table_capacity(&dev->jfcs),
		.max_jfs = weft_table_capacity(&dev->jfs_pages),
		.max_jfc_depth = caps->max_cqes,
		.max_jfs_depth = caps->max_blocks / CDMA_MAX_BLOCKS,
		.max_sges = caps->sges,
		.max_remote_sges = 1,
		.max_message = CDMA_MAX_MESSAGE,
		.max_atomic = CDMA_MAX_ATOMIC_SIZE,
		.transport_modes = caps->transport_modes,
		.ceqs = caps->ceqs,
		.max_eids = caps->endpoint_count,
		.page_sizes = caps->page_sizes,
	};
	return 0;
}

static int cdma_create_context(struct cdma_call *call)
{
	struct cdma_abi_create_context *args = call->args;
	struct cdma_file *file = call->file;
	struct cdma_dev *dev = file->dev;
	struct cdma_events *events;
	int err;

	if (file->events)
		return -EEXIST;
	events = cdma_events_create();
	if (!events)
		return -ENOMEM;
	err = weft_table_reserve(&dev->domains, &file->domain);
	if (err)
		goto err_end_events;
	err = weft_table_reserve(&dev->arm_pages, &file->arm_page);
	if (err)
		goto err_release_domain;
	err = cdma_mmap_insert(file, CDMA_ARM_OFFSET, CDMA_BAR_ARM, file->arm_page);
	if (err)
		goto err_release_page;
	file->async = cdma_channel_open_async(call, events);
	if (IS_ERR(file->async)) {
		err = PTR_ERR(file->async);
		goto err_remove_mmap;
	}

	file->events = events;
	args->out.cqe_size = dev->caps.cqe_size;
	args->out.direct_sqe = dev->caps.direct_sqe;
	args->out.async_fd = call->fd;
	return 0;

err_remove_mmap:
	cdma_mmap_remove(file, CDMA_ARM_OFFSET);
err_release_page:
	weft_table_release(&dev->arm_pages, file->arm_page);
err_release_domain:
	weft_table_release(&dev->domains, file->domain);
err_end_events:
	cdma_events_end(events, false);
	return err;
}

/* Destroys the context with all that it holds. The file is locked. */
void cdma_native_close_context(struct cdma_file *file, bool device_gone)
{
	struct cdma_handle *handle;
	enum cdma_kind kind;
	unsigned long index;

	for (kind = 0; kind < CDMA_NUM_KINDS; kind++)
		xa_for_each(&file->handles, index, handle)
			if (handle->kind == kind)
				cdma_handle_destroy(file, handle);

	cdma_mmap_remove(file, CDMA_ARM_OFFSET);
	weft_table_release(&file->dev->arm_pages, file->arm_page);
	weft_table_release(&file->dev->domains, file->domain);
	cdma_channel_put(file->async);
	/* Last, so that a program which hears of it knows that its memory is its own again. */
	cdma_events_end(file->events, device_gone);
	file->events = NULL;
}

static int cdma_delete_context(struct cdma_call *call)
{
	if (!call->file->events)
		return -ENOENT;
	if (!xa_empty(&call->file->handles))
		return -EBUSY;
	cdma_native_close_context(call->file, false);
	return 0;
}

static void cdma_segment_destroy(struct cdma_file *file, struct cdma_handle *handle)
{
	struct cdma_segment *segment = container_of(handle, struct cdma_segment, handle);

	cdma_region_destroy(file->dev, &segment->region);
	cdma_grant_unclaim(segment->grant);
	kfree(segment);
}

/* The command has neither TID nor token. Without a grant to give them, it only pins. */
static int cdma_register_segment(struct cdma_call *call)
{
	struct cdma_abi_register_segment *args = call->args;
	struct cdma_file *file = call->file;
	struct cdma_protection protection = { .iova = args->in.address, .domain = file->domain };
	struct cdma_segment *segment = kzalloc(sizeof(*segment), GFP_KERNEL_ACCOUNT);
	int err;

	if (!segment)
		return -ENOMEM;
	segment->grant = cdma_grant_claim(args->in.address, args->in.length, &protection);
	err = cdma_region_create(file->dev, &segment->region, args->in.address, args->in.length,
				 &protection);
	if (err) {
		cdma_grant_unclaim(segment->grant);
		kfree(segment);
		return err;
	}

	segment->handle.kind = CDMA_KIND_SEGMENT;
	segment->handle.destroy = cdma_segment_destroy;
	err = cdma_handle_add(file, &segment->handle);
	if (!err)
		args->out.handle = segment->handle.number;
	return err;
}

static int cdma_unregister_segment(struct cdma_call *call)
{
	struct cdma_abi_unregister_segment *args = call->args;
	struct cdma_handle *handle;

	handle = cdma_handle_find(call->file, args->in.handle, CDMA_KIND_SEGMENT);
	if (!handle)
		return -EINVAL;
	cdma_handle_destroy(call->file, handle);
	return 0;
}

/**
 * struct cdma_command - how a command is called
 * @run: carries it out
 * @size: of its arguments
 * @out: where their output starts
 * @out_size: and its size; 0 if there is none
 * @extensible: the caller's buffer may be longer
 * @no_context: it may run before a context is created
 */
struct cdma_command {
	int (*run)(struct cdma_call *call);
	u16 size;
	u16 out;
	u16 out_size;
	bool extensible;
	bool no_context;
};

#define CDMA_IN(type)	.size = sizeof(struct type)
#define CDMA_INOUT(type)	CDMA_IN(type), .out = offsetof(struct type, out), \
				.out_size = sizeof_field(struct type, out)

static const struct cdma_command cdma_commands[] = {
	[CDMA_ABI_QUERY_DEVICE] = { cdma_native_query, CDMA_INOUT(cdma_abi_query_device),
				    .extensible = true, .no_context = true },
	[CDMA_ABI_CREATE_CONTEXT] = { cdma_create_context, CDMA_INOUT(cdma_abi_create_context),
				      .extensible = true, .no_context = true },
	[CDMA_ABI_DELETE_CONTEXT] = { cdma_delete_context, .extensible = true, .no_context = true },
	[CDMA_ABI_CREATE_CTP] = { cdma_create_ctp, CDMA_INOUT(cdma_abi_create_ctp),
				  .extensible = true },
	[CDMA_ABI_DELETE_CTP] = { cdma_delete_ctp, CDMA_IN(cdma_abi_delete), .extensible = true },
	[CDMA_ABI_CREATE_JFS] = { cdma_create_jfs, CDMA_INOUT(cdma_abi_create_jfs) },
	[CDMA_ABI_DELETE_JFS] = { cdma_delete_jfs, CDMA_IN(cdma_abi_delete) },
	[CDMA_ABI_REGISTER_SEGMENT] = { cdma_register_segment,
					CDMA_INOUT(cdma_abi_register_segment) },
	[CDMA_ABI_UNREGISTER_SEGMENT] = { cdma_unregister_segment,
					  CDMA_IN(cdma_abi_unregister_segment) },
	[CDMA_ABI_CREATE_QUEUE] = { cdma_create_queue, CDMA_INOUT(cdma_abi_create_queue) },
	[CDMA_ABI_DELETE_QUEUE] = { cdma_delete_queue, CDMA_IN(cdma_abi_delete_queue) },
	[CDMA_ABI_CREATE_JFC] = { cdma_create_jfc, CDMA_INOUT(cdma_abi_create_jfc) },
	[CDMA_ABI_DELETE_JFC] = { cdma_delete_jfc, CDMA_INOUT(cdma_abi_delete_jfc) },
	[CDMA_ABI_CREATE_JFCE] = { cdma_create_jfce, CDMA_INOUT(cdma_abi_create_jfce) },
};

static int cdma_run_locked(const struct cdma_command *command, struct cdma_call *call)
{
	struct cdma_file *file = call->file;
	int err;

	if (!file->dev || cdma_failed(file->dev))
		return -ENODEV;
	if (!command->no_context && !file->events)
		return -EINVAL;
	err = command->run(call);
	return err && cdma_failed(file->dev) ? -ENODEV : err;
}

static int cdma_run(const struct cdma_command *command, struct cdma_call *call, void __user *user)
{
	void __user *user_out = user + command->out;
	void *out = call->args + command->out;
	int err;

	/*
	 * A command whose answer could not be given is not run. If the caller unmaps the
	 * buffer meanwhile, it is left with an object that it has no handle for until it closes.
	 */
	if (copy_from_user(call->args, user, command->size) ||
	    fault_in_safe_writeable(user_out, command->out_size))
		return -EFAULT;
	memset(out, 0, command->out_size);

	err = mutex_lock_killable(&call->file->lock);
	if (err)
		return err;
	err = cdma_run_locked(command, call);
	mutex_unlock(&call->file->lock);
	if (err)
		return err;
	return copy_to_user(user_out, out, command->out_size) ? -EFAULT : 0;
}

long cdma_native_ioctl(struct file *filp, unsigned int request, unsigned long argument)
{
	struct cdma_call call = { .file = filp->private_data };
	const struct cdma_command *command;
	struct cdma_abi_call header;
	int err;

	if (request != CDMA_ABI_SYNC)
		return -ENOTTY;
	if (copy_from_user(&header, (void __user *)argument, sizeof(header)))
		return -EFAULT;
	if (header.length > CDMA_ABI_MAX_LENGTH)
		return -EINVAL;
	if (header.command >= ARRAY_SIZE(cdma_commands))
		return -ENOTTY;
	command = &cdma_commands[array_index_nospec(header.command, ARRAY_SIZE(cdma_commands))];
	if (header.length < command->size ||
	    (header.length > command->size && !command->extensible))
		return -EINVAL;

	call.args = kmalloc(command->size, GFP_KERNEL);
	if (!call.args)
		return -ENOMEM;
	err = cdma_run(command, &call, command->size ? u64_to_user_ptr(header.address) : NULL);
	kfree(call.args);

	if (call.event_file && err) {
		fput(call.event_file);
		put_unused_fd(call.fd);
	} else if (call.event_file) {
		fd_install(call.fd, call.event_file);
	}
	return err;
}

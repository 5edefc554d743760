// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Native queues, each of which holds at most one CTP, one JFC and one JFS.
 *
 * A JFS is given the JFC and the CTP of its own queue and no other: the numbers in its
 * command are only compared with those.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "native.h"

#define CDMA_JFS_FLAGS		(CDMA_ABI_JFS_SUSPEND_ON_ERROR | CDMA_ABI_JFS_UNORDERED)

/* While a JFS drains, the pause between two queries doubles from the first to the second. */
#define CDMA_DRAIN_MIN_POLL_US	500
#define CDMA_DRAIN_MAX_POLL_US	32000

/* The members are in use, and have handles, while they have a @destroy. */
struct cdma_queue {
	struct cdma_handle handle;
	u32 id;

	struct cdma_handle ctp_handle;
	struct cdma_ctp ctp;

	struct cdma_handle jfc_handle;
	struct cdma_jfc jfc;
	struct cdma_source completions;
	struct cdma_source jfc_errors;

	struct cdma_handle jfs_handle;
	struct cdma_jfs jfs;
	struct cdma_source jfs_errors;
	u32 drain_ms;
};

static bool cdma_in_use(const struct cdma_handle *member)
{
	return member->destroy;
}

static struct cdma_queue *cdma_queue_find(struct cdma_file *file, u64 number)
{
	struct cdma_handle *handle = cdma_handle_find(file, number, CDMA_KIND_QUEUE);

	return handle ? container_of(handle, struct cdma_queue, handle) : NULL;
}

/* Returns the queue that @in names, if the handle there is that queue's member of this kind. */
static struct cdma_queue *cdma_queue_of(struct cdma_file *file,
					const struct cdma_abi_member *in, enum cdma_kind kind)
{
	struct cdma_handle *member = cdma_handle_find(file, in->handle, kind);
	struct cdma_queue *queue = cdma_queue_find(file, in->queue);

	if (queue && (member == &queue->ctp_handle || member == &queue->jfc_handle ||
		      member == &queue->jfs_handle))
		return queue;
	return NULL;
}

static int cdma_copy_ring(void *ring, size_t size, const struct cdma_abi_private *private)
{
	if (private->in_length != size)
		return -EINVAL;
	return copy_from_user(ring, u64_to_user_ptr(private->in_address), size) ? -EFAULT : 0;
}

static void cdma_queue_destroy(struct cdma_file *file, struct cdma_handle *handle)
{
	struct cdma_queue *queue = container_of(handle, struct cdma_queue, handle);

	weft_table_release(&file->node->queue_ids, queue->id);
	kfree(queue);
}

/* What the command says of the queue is said again for its members, where it is used. */
int cdma_create_queue(struct cdma_call *call)
{
	struct cdma_queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL_ACCOUNT);
	struct cdma_abi_create_queue *args = call->args;
	struct cdma_file *file = call->file;
	int err;

	if (!queue)
		return -ENOMEM;
	err = weft_table_reserve(&file->node->queue_ids, &queue->id);
	if (err) {
		kfree(queue);
		return err;
	}

	queue->handle.kind = CDMA_KIND_QUEUE;
	queue->handle.destroy = cdma_queue_destroy;
	err = cdma_handle_add(file, &queue->handle);
	if (err)
		return err;
	args->out.id = queue->id;
	args->out.handle = queue->handle.number;
	return 0;
}

int cdma_delete_queue(struct cdma_call *call)
{
	struct cdma_abi_delete_queue *args = call->args;
	struct cdma_queue *queue = cdma_queue_find(call->file, args->in.handle);

	if (!queue)
		return -EINVAL;
	/* A JFS implies both. */
	if (cdma_in_use(&queue->ctp_handle) || cdma_in_use(&queue->jfc_handle))
		return -EBUSY;
	cdma_handle_destroy(call->file, &queue->handle);
	return 0;
}

static void cdma_queue_free_ctp(struct cdma_file *file, struct cdma_handle *handle)
{
	cdma_ctp_destroy(file->dev, &container_of(handle, struct cdma_queue, ctp_handle)->ctp);
	handle->destroy = NULL;
}

/* libcdma leaves the EID's index and the UPI at 0 whatever the source, so they are ignored. */
int cdma_create_ctp(struct cdma_call *call)
{
	struct cdma_abi_create_ctp *args = call->args;
	struct cdma_queue *queue = cdma_queue_find(call->file, args->in.queue);
	int err;

	if (!queue)
		return -EINVAL;
	if (cdma_in_use(&queue->ctp_handle))
		return -EEXIST;
	queue->ctp = (struct cdma_ctp){
		.source = args->in.source_eid,
		.destination = args->in.destination_eid,
		.source_cna = args->in.source_cna,
		.destination_cna = args->in.destination_cna,
	};
	err = cdma_ctp_create(call->file->dev, &queue->ctp);
	if (err)
		return err;

	queue->ctp_handle.kind = CDMA_KIND_CTP;
	queue->ctp_handle.destroy = cdma_queue_free_ctp;
	err = cdma_handle_add(call->file, &queue->ctp_handle);
	args->out.tpn = queue->ctp.tpn;
	args->out.handle = queue->ctp_handle.number;
	return err;
}

int cdma_delete_ctp(struct cdma_call *call)
{
	struct cdma_abi_delete *args = call->args;
	struct cdma_queue *queue = cdma_queue_of(call->file, &args->in, CDMA_KIND_CTP);

	if (!queue)
		return -EINVAL;
	if (cdma_in_use(&queue->jfs_handle))
		return -EBUSY;
	cdma_handle_destroy(call->file, &queue->ctp_handle);
	return 0;
}

static void cdma_queue_completed(struct weft_notifier *notifier)
{
	cdma_source_raise(&container_of(notifier, struct cdma_queue, jfc.notifier)->completions);
}

static void cdma_queue_jfc_failed(struct weft_object *object)
{
	cdma_source_raise(&container_of(object, struct cdma_queue, jfc.object)->jfc_errors);
}

static void cdma_queue_detach_jfc(struct cdma_queue *queue)
{
	cdma_source_detach(&queue->jfc_errors);
	cdma_source_detach(&queue->completions);
}

static void cdma_queue_free_jfc(struct cdma_file *file, struct cdma_handle *handle)
{
	struct cdma_queue *queue = container_of(handle, struct cdma_queue, jfc_handle);

	cdma_jfc_destroy(file->dev, &queue->jfc);
	cdma_queue_detach_jfc(queue);
	handle->destroy = NULL;
}

static int cdma_jfc_config_of(struct cdma_file *file, const struct cdma_abi_create_jfc *args,
			      struct cdma_jfc_config *config)
{
	u32 stride = file->dev->caps.cqe_size;
	struct cdma_abi_jfc_ring ring;
	int err;

	err = cdma_copy_ring(&ring, sizeof(ring), &args->ring);
	if (err)
		return err;
	if (ring.mode || ring.length % stride || !args->in.depth ||
	    args->in.depth > ring.length / stride)
		return -EINVAL;

	*config = (struct cdma_jfc_config){
		.ring = ring.address,
		.doorbell = ring.doorbell,
		.entries = ring.length / stride,
		.ceq = args->in.ceq,
		.arm_page = file->arm_page,
	};
	return 0;
}

int cdma_create_jfc(struct cdma_call *call)
{
	struct cdma_abi_create_jfc *args = call->args;
	struct cdma_file *file = call->file;
	struct cdma_queue *queue = cdma_queue_find(file, args->in.queue);
	struct cdma_jfc_config config;
	struct cdma_channel *jfce;
	int err;

	if (!queue)
		return -EINVAL;
	if (cdma_in_use(&queue->jfc_handle))
		return -EEXIST;
	err = cdma_jfc_config_of(file, args, &config);
	if (err)
		return err;
	jfce = cdma_channel_find(file->events, args->in.jfce_fd, args->in.jfce_id);
	if (!jfce)
		return -EINVAL;
	cdma_source_attach(&queue->completions, jfce, queue->id, 0);
	cdma_source_attach(&queue->jfc_errors, file->async, queue->id, CDMA_ABI_EVENT_JFC_ERROR);
	cdma_channel_put(jfce);

	weft_notifier_init(&queue->jfc.notifier, NULL, cdma_queue_completed);
	queue->jfc.object.handler = cdma_queue_jfc_failed;
	err = cdma_jfc_create(file->dev, &queue->jfc, &config);
	if (err) {
		cdma_queue_detach_jfc(queue);
		return err;
	}

	queue->jfc_handle.kind = CDMA_KIND_JFC;
	queue->jfc_handle.destroy = cdma_queue_free_jfc;
	err = cdma_handle_add(file, &queue->jfc_handle);
	args->out.id = queue->jfc.object.number;
	args->out.depth = args->in.depth;
	args->out.handle = queue->jfc_handle.number;
	return err;
}

int cdma_delete_jfc(struct cdma_call *call)
{
	struct cdma_abi_delete_jfc *args = call->args;
	struct cdma_queue *queue = cdma_queue_of(call->file, &args->in, CDMA_KIND_JFC);

	if (!queue)
		return -EINVAL;
	if (cdma_in_use(&queue->jfs_handle))
		return -EBUSY;
	cdma_handle_destroy(call->file, &queue->jfc_handle);
	args->out.completion_events = queue->completions.delivered;
	args->out.async_events = queue->jfc_errors.delivered;
	return 0;
}

static void cdma_queue_jfs_failed(struct weft_object *object)
{
	cdma_source_raise(&container_of(object, struct cdma_queue, jfs.object)->jfs_errors);
}

static pgoff_t cdma_jfs_offset(const struct cdma_jfs *jfs)
{
	return CDMA_ABI_MAP(CDMA_ABI_MAP_JFS, cdma_jfs_id(jfs));
}

/* The JFS need not have been started, nor have an mmap entry. */
static void cdma_queue_free_jfs(struct cdma_file *file, struct cdma_handle *handle)
{
	struct cdma_queue *queue = container_of(handle, struct cdma_queue, jfs_handle);

	cdma_mmap_remove(file, cdma_jfs_offset(&queue->jfs));
	cdma_jfs_destroy(file->dev, &queue->jfs);
	cdma_source_detach(&queue->jfs_errors);
	/* Only now may another process have the id, and with it the page. */
	weft_table_release(&file->dev->jfs_pages, queue->jfs.object.number);
	handle->destroy = NULL;
}

static bool cdma_jfs_args_ok(const struct cdma_caps *caps, const struct cdma_queue *queue,
			     const struct cdma_abi_create_jfs *args,
			     const struct cdma_abi_jfs_ring *ring)
{
	if (!cdma_in_use(&queue->jfc_handle) || args->in.jfc != queue->jfc.object.number ||
	    !cdma_in_use(&queue->ctp_handle) || args->in.tpn != queue->ctp.tpn ||
	    args->in.remote_eid != queue->ctp.destination ||
	    args->in.eid_index >= caps->endpoint_count ||
	    caps->endpoints[args->in.eid_index].eid != queue->ctp.source)
		return false;

	return args->in.depth && args->in.depth <= caps->max_blocks / CDMA_MAX_BLOCKS &&
	       args->in.depth <= ring->length / CDMA_BLOCK_SIZE &&
	       !(ring->length % CDMA_BLOCK_SIZE) && ring->user_data &&
	       !(args->in.flags & ~CDMA_JFS_FLAGS) && args->in.max_sges <= caps->sges &&
	       args->in.max_remote_sges <= 1 && args->in.rnr_retries <= CDMA_MAX_RNR_RETRIES &&
	       args->in.timeout <= CDMA_LONGEST_TIMEOUT &&
	       args->in.remote_tid <= FIELD_MAX(CDMA_TID);
}

static int cdma_queue_start(struct cdma_file *file, struct cdma_queue *queue,
			    const struct cdma_abi_create_jfs *args, u64 user_data)
{
	const struct cdma_jfs_config config = {
		.jfc = &queue->jfc,
		.ctp = &queue->ctp,
		.state = CDMA_JFS_READY,
		.type = args->in.transport_mode == CDMA_ABI_MODE_ROL ? CDMA_JFS_ROL : CDMA_JFS_ROI,
		.user_data = user_data,
		.domain = file->domain,
		.eid_index = args->in.eid_index,
		.remote_tid = args->in.remote_tid,
		.priority = args->in.priority,
		.timeout = args->in.timeout,
		.rnr_retries = args->in.rnr_retries,
		.suspend_on_error = args->in.flags & CDMA_ABI_JFS_SUSPEND_ON_ERROR,
		.unordered = args->in.flags & CDMA_ABI_JFS_UNORDERED,
	};

	queue->jfs.object.handler = cdma_queue_jfs_failed;
	queue->drain_ms = CDMA_TIMEOUT_MS(config.timeout);
	return cdma_jfs_start(file->dev, &queue->jfs, &config);
}

int cdma_create_jfs(struct cdma_call *call)
{
	struct cdma_abi_create_jfs *args = call->args;
	struct cdma_file *file = call->file;
	struct cdma_queue *queue = cdma_queue_find(file, args->in.queue);
	struct cdma_dev *dev = file->dev;
	struct cdma_abi_jfs_ring ring;
	struct cdma_jfs *jfs;
	int err;

	if (!queue)
		return -EINVAL;
	if (cdma_in_use(&queue->jfs_handle))
		return -EEXIST;
	err = cdma_copy_ring(&ring, sizeof(ring), &args->ring);
	if (err)
		return err;
	if (!cdma_jfs_args_ok(&dev->caps, queue, args, &ring))
		return -EINVAL;

	jfs = &queue->jfs;
	err = cdma_jfs_create(dev, jfs, ring.address, ring.length / CDMA_BLOCK_SIZE);
	if (err)
		return err;
	err = weft_table_reserve(&dev->jfs_pages, &jfs->object.number);
	if (err) {
		cdma_jfs_destroy(dev, jfs);
		return err;
	}
	cdma_source_attach(&queue->jfs_errors, file->async, queue->id, CDMA_ABI_EVENT_JFS_ERROR);
	err = cdma_queue_start(file, queue, args, ring.user_data);
	if (!err)
		err = cdma_mmap_insert(file, cdma_jfs_offset(jfs), CDMA_BAR_JFS,
				       jfs->object.number);
	if (err) {
		cdma_queue_free_jfs(file, &queue->jfs_handle);
		return err;
	}

	queue->jfs_handle.kind = CDMA_KIND_JFS;
	queue->jfs_handle.destroy = cdma_queue_free_jfs;
	err = cdma_handle_add(file, &queue->jfs_handle);
	args->out.id = cdma_jfs_id(jfs);
	args->out.depth = args->in.depth;
	args->out.max_sges = args->in.max_sges;
	args->out.max_remote_sges = args->in.max_remote_sges;
	args->out.handle = queue->jfs_handle.number;
	return err;
}

/*
 * Programs post and then delete without polling, and expect their requests to be carried out. As
 * in openEuler's driver, they get as long as the JFS's timeout. That may be a minute, for which
 * a removal must not wait.
 */
static void cdma_queue_drain(struct cdma_file *file, struct cdma_queue *queue)
{
	unsigned long deadline = jiffies + msecs_to_jiffies(queue->drain_ms);
	u32 pause_us = CDMA_DRAIN_MIN_POLL_US;
	struct cdma_jfs_status status;

	while (!cdma_jfs_query(file->dev, &queue->jfs, &status)) {
		if (status.state != CDMA_JFS_READY || status.idle || time_after(jiffies, deadline))
			return;
		if (!READ_ONCE(file->node->dev) || fatal_signal_pending(current))
			return;
		fsleep(pause_us);
		pause_us = min_t(u32, 2 * pause_us, CDMA_DRAIN_MAX_POLL_US);
	}
}

int cdma_delete_jfs(struct cdma_call *call)
{
	struct cdma_abi_delete *args = call->args;
	struct cdma_queue *queue = cdma_queue_of(call->file, &args->in, CDMA_KIND_JFS);

	if (!queue)
		return -EINVAL;
	cdma_queue_drain(call->file, queue);
	/* Only for the completions that it makes: destruction is safe without. */
	cdma_jfs_flush(call->file->dev, &queue->jfs);
	cdma_handle_destroy(call->file, &queue->jfs_handle);
	return 0;
}

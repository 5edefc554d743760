// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Contexts, and their asynchronous events. */
#include <fcntl.h>
#include <poll.h>

#include <ummu_api.h>

#include "native.h"

#define LONGEST_EVENT_WAIT_MS 10000

static void context_free(struct context *context)
{
	cdma_page_unmap(context->arm_page);
	if (context->public.async_fd >= 0) {
		close(context->public.async_fd);
		command_of_size(context->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0);
	}
	if (context->fd >= 0)
		close(context->fd);
	if (context->public.tid)
		ummu_free_tid(context->public.tid);
	free(context);
}

static int context_start(struct context *context, const struct dma_device *device)
{
	struct ummu_tid_attr space = { .mode = MAPT_MODE_TABLE };
	struct cdma_abi_create_context args = {};
	int error;

	context->fd = fcntl(device->fd, F_DUPFD_CLOEXEC, 0);
	if (context->fd < 0)
		return errno;
	error = -ummu_allocate_tid(&space, &context->public.tid);
	if (error)
		return error;
	error = command(context->fd, CDMA_ABI_CREATE_CONTEXT, &args);
	if (error)
		return error;

	context->public.async_fd = args.out.async_fd;
	context->cqe_size = args.out.cqe_size;
	/* Of two threads that find it readable, the slower must not sleep beyond its time. */
	if (fcntl(args.out.async_fd, F_SETFL, O_NONBLOCK))
		return errno;
	context->arm_page = map_doorbells(context, CDMA_ABI_MAP_JFC, 0);
	return context->arm_page ? 0 : errno;
}

struct dma_context *dma_create_context(struct dma_device *device)
{
	struct context *context;
	int error;

	if (!device)
		return refuse(EINVAL);
	context = calloc(1, sizeof(*context));
	if (!context)
		return NULL;

	context->public.dma_dev = device;
	context->public.async_fd = -1;
	context->source = device->attr.eu;
	context->caps = device->attr.dev_cap;
	pthread_mutex_init(&context->lock, NULL);
	error = context_start(context, device);
	if (!error)
		return &context->public;
	context_free(context);
	return refuse(error);
}

void dma_delete_context(struct dma_context *public)
{
	struct context *context = to_context(public);

	if (!context)
		return;
	/* The kernel would keep the context, and peers their access, while any of these is left. */
	while (!LIST_EMPTY(&context->queues))
		dma_free_queue(&LIST_FIRST(&context->queues)->public);
	while (!LIST_EMPTY(&context->segments))
		dma_unregister_seg(public, &LIST_FIRST(&context->segments)->public);
	context_free(context);
}

int dma_wait_ae(struct dma_context *context, struct dma_aeqe *event)
{
	struct cdma_abi_event got = {};
	struct pollfd watch;
	int ready;

	if (!context || !event || event->duration < 0 || event->duration > LONGEST_EVENT_WAIT_MS)
		return -EINVAL;

	watch = (struct pollfd){ .fd = context->async_fd, .events = POLLIN };
	ready = poll(&watch, 1, event->duration);
	if (ready <= 0)
		return ready;
	if (ioctl(context->async_fd, CDMA_ABI_GET_EVENT, &got))
		return errno == EAGAIN ? 0 : -1;

	*event = (struct dma_aeqe){
		.ctx = context,
		.queue_id = got.queue_id,
		.event_type = got.type < DMA_AEQE_TYPE_UNKNOWN ? got.type : DMA_AEQE_TYPE_UNKNOWN,
		.duration = event->duration,
	};
	return 1;
}

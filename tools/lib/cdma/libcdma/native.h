/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What libcdma keeps behind its public structures. Errors here are positive errno values. */
#ifndef WEFT_CDMA_NATIVE_H
#define WEFT_CDMA_NATIVE_H

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <unistd.h>

#include <cdma_u_lib.h>
#include <uapi/weft/cdma.h>

#include "cdma/common/queues.h"

#pragma GCC visibility push(hidden)

/* Each of these begins with its public part, so a pointer to that is a pointer to it. */
struct segment {
	struct dma_seg public;
	struct context *context;
	/* As registered: a program may narrow the public range to use a part of it. */
	void *memory;
	size_t length;

	LIST_ENTRY(segment) link;
};

/* The kernel's handle of a part of a queue, once that exists. Any value is a valid one. */
struct handle {
	uint64_t value;
	bool valid;
};

struct queue {
	struct dma_queue public;
	struct cdma_jfs jfs;
	struct cdma_jfc jfc;
	/* For every request. */
	uint32_t flags;
	uint32_t tpn;
	uint32_t remote_eid;

	int jfce;
	/* The JFC raises one event for each arming, so one thread at a time may sleep on it. */
	pthread_mutex_t sleeper;
	struct handle handle, ctp_handle, jfc_handle, jfs_handle;

	LIST_ENTRY(queue) link;
};

struct context {
	struct dma_context public;
	/* These are copies, so the context does not depend on the list of devices. */
	int fd;
	struct eu_info source;
	struct cdma_device_cap caps;

	uint32_t cqe_size;
	void *arm_page;

	/* For the two lists. */
	pthread_mutex_t lock;

	LIST_HEAD(, queue) queues;
	LIST_HEAD(, segment) segments;
};

static inline struct context *to_context(struct dma_context *context)
{
	return (struct context *)context;
}

static inline struct queue *to_queue(struct dma_queue *queue)
{
	return (struct queue *)queue;
}

static inline void *refuse(int error)
{
	errno = error;
	return NULL;
}

static inline int command_of_size(int fd, enum cdma_abi_command number, void *args, size_t size)
{
	struct cdma_abi_call call = { number, size, (uintptr_t)args };
	int failed;

	/* An interrupted command has done nothing, and a deletion has no way to report it. */
	do {
		failed = ioctl(fd, CDMA_ABI_SYNC, &call);
	} while (failed && errno == EINTR);
	return failed ? errno : 0;
}

#define command(fd, number, args) command_of_size(fd, number, args, sizeof(*(args)))

static inline void *map_doorbells(const struct context *context, uint32_t type, uint32_t index)
{
	return cdma_page_map(context->fd, CDMA_ABI_MAP(type, index) * getpagesize());
}

#pragma GCC visibility pop

#endif

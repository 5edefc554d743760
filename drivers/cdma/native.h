/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The native front end, /dev/cdma/dev.N.
 *
 * Locks are taken in this order: the node's, a file's, the process's mmap_lock, the
 * file's map_lock. Events have a spinlock of their own, which needs none of these.
 */
#ifndef CDMA_NATIVE_H
#define CDMA_NATIVE_H

#include <linux/cdev.h>
#include <linux/kref.h>
#include <uapi/weft/cdma.h>

#include "cdma.h"

struct cdma_channel;
struct cdma_events;
struct cdma_grant;

/**
 * struct cdma_node - the character device, which open files keep beyond its removal
 * @device: counts the references
 * @cdev: /dev/cdma/dev.N
 * @queue_ids: what events call queues by, unique on the device
 * @lock: protects the next two
 * @dev: NULL once the device is dead or gone
 * @files: those that are open
 */
struct cdma_node {
	struct device device;
	struct cdev cdev;
	struct weft_table queue_ids;
	struct mutex lock; /* before any file's */
	struct cdma_dev *dev;
	struct list_head files;
};

/**
 * struct cdma_file - an open of the node, and the one context that it may have
 * @node: what was opened
 * @link: in the node's files
 * @mapping: through which its doorbells are unmapped
 * @lock: serialises commands, and protects all but the last three
 * @dev: NULL once the device is dead or gone
 * @handles: every object of the context; an object is found nowhere else
 * @next_handle: so that a freed handle is reused as late as possible
 * @events: not NULL exactly while there is a context
 * @async: the context's asynchronous events
 * @domain: keeps its JFSs to its own segments
 * @arm_page: its JFCs' doorbell
 * @map_lock: protects the next three; apart from @lock, which is held around page faults
 * @disconnected: the file is losing its device, or has lost it
 * @pages: the mmap entries: the PFN of each offset that may be mapped
 * @dummy: is mapped in place of a page that is no longer in @pages
 */
struct cdma_file {
	struct cdma_node *node;
	struct list_head link;
	struct address_space *mapping;

	struct mutex lock; /* before mmap_lock */
	struct cdma_dev *dev;
	struct xarray handles;
	u32 next_handle;
	struct cdma_events *events;
	struct cdma_channel *async;
	u32 domain;
	u32 arm_page;

	struct mutex map_lock; /* after mmap_lock */
	bool disconnected;
	struct xarray pages;
	struct page *dummy;
};

/* In the order in which a context is taken apart: each may depend on those after it. */
enum cdma_kind {
	CDMA_KIND_JFS,
	CDMA_KIND_CTP,
	CDMA_KIND_JFC,
	CDMA_KIND_QUEUE,
	CDMA_KIND_SEGMENT,
	CDMA_NUM_KINDS
};

/**
 * struct cdma_handle - the head of each object of a context
 * @number: the handle
 * @kind: which structure this is part of
 * @destroy: undoes all but the handle, and frees the object
 */
struct cdma_handle {
	u32 number;
	enum cdma_kind kind;
	void (*destroy)(struct cdma_file *file, struct cdma_handle *handle);
};

/**
 * struct cdma_call - one CDMA_ABI_SYNC command
 * @file: locked, with a device, and with a context if the command needs one
 * @args: the caller's, with the output cleared
 * @event_file: made by the command, and installed only once the caller has its number
 * @fd: that number
 */
struct cdma_call {
	struct cdma_file *file;
	void *args;
	struct file *event_file;
	int fd;
};

/**
 * struct cdma_source - the events of one kind from one object, of which only a count is kept
 * @channel: where they go; holds a reference
 * @event: what each of them says
 * @link: in the channel's list, while @pending is not 0
 * @pending: raised and not yet read
 * @delivered: read
 */
struct cdma_source {
	struct cdma_channel *channel;
	struct cdma_abi_event event;
	struct list_head link;
	u32 pending;
	u32 delivered;
};

/* native.c */
long cdma_native_ioctl(struct file *filp, unsigned int request, unsigned long argument);
void cdma_native_close_context(struct cdma_file *file, bool device_gone);
int cdma_handle_add(struct cdma_file *file, struct cdma_handle *handle);
struct cdma_handle *cdma_handle_find(struct cdma_file *file, u64 number, enum cdma_kind kind);
void cdma_handle_destroy(struct cdma_file *file, struct cdma_handle *handle);

/* native_event.c */
struct cdma_events *cdma_events_create(void);
void cdma_events_end(struct cdma_events *events, bool device_gone);
struct cdma_channel *cdma_channel_open_async(struct cdma_call *call, struct cdma_events *events);
struct cdma_channel *cdma_channel_find(struct cdma_events *events, int fd, int id);
void cdma_channel_put(struct cdma_channel *channel);
int cdma_create_jfce(struct cdma_call *call);
void cdma_source_attach(struct cdma_source *source, struct cdma_channel *channel, u32 queue_id,
			u32 type);
void cdma_source_detach(struct cdma_source *source);
void cdma_source_raise(struct cdma_source *source);

/* native_mmap.c */
int cdma_native_mmap(struct file *filp, struct vm_area_struct *vma);
int cdma_mmap_insert(struct cdma_file *file, pgoff_t offset, int bar, u32 page);
void cdma_mmap_remove(struct cdma_file *file, pgoff_t offset);

/* native_queue.c */
int cdma_create_queue(struct cdma_call *call);
int cdma_delete_queue(struct cdma_call *call);
int cdma_create_ctp(struct cdma_call *call);
int cdma_delete_ctp(struct cdma_call *call);
int cdma_create_jfc(struct cdma_call *call);
int cdma_delete_jfc(struct cdma_call *call);
int cdma_create_jfs(struct cdma_call *call);
int cdma_delete_jfs(struct cdma_call *call);

/* ummu.c */
struct cdma_grant *cdma_grant_claim(u64 address, u64 length, struct cdma_protection *protection);
void cdma_grant_unclaim(struct cdma_grant *grant);

#endif

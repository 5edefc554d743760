/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * User contexts: processes that send and receive without the kernel.
 *
 * A file joins one group, and stays in it until it is closed. A group holds a
 * context of the chip, until its last file is closed or the device is removed.
 */
#ifndef HFI_PSM_INTERNAL_H
#define HFI_PSM_INTERNAL_H

#include <linux/refcount.h>
#include <linux/srcu.h>
#include <uapi/weft/hfi-abi.h>

#include "psm.h"

#define HFI_ANY_UNIT	(-1)

enum hfi_region {
	/* No region has offset 0, which PSM takes to mean "absent". */
	HFI_REGION_REGISTERS = 1,
	HFI_REGION_BUFFERS,
	HFI_REGION_AVAILABILITY,
	HFI_REGION_HEADERS,
	HFI_REGION_EAGER,
	HFI_REGION_NOTICES,
	HFI_REGION_SHARED_REGISTERS,
	HFI_REGION_SHARED_HEADERS,
	HFI_REGION_SHARED_EAGER,
};

/* Each region has this many bits of a file's offsets. */
#define HFI_REGION_SHIFT	27
#define HFI_REGION_MAP(region)	((u64)(region) << HFI_REGION_SHIFT)

/**
 * struct hfi_group - the files that share a context, of which there is usually one
 * @ctxt: NULL once the device is gone
 * @srcu: keeps @ctxt from closing. Page faults enter it, also those inside a command.
 * @lock: orders calls to the chip layer, and protects @receiving and @tids
 * @link: in its adapter's list, while it has @ctxt
 * @port: that of @ctxt, for those who came by @link
 * @files: those that are open
 * @owner: the only user who may join
 * @key: what they must ask for
 * @sharers: how many may; 0 if it is not shared
 * @joined: how many have. A place is not given out twice, as its queues are left in any state.
 * @receiving: the context is enabled
 * @eager_size: that of all its eager buffers, in bytes
 * @shared: the three regions that sharers have in common
 * @tids: the page of each expected TID that is in use
 */
struct hfi_group {
	struct hfi_ctxt __rcu *ctxt;
	struct srcu_struct srcu;
	struct mutex lock; /* never held across a fault or a copy from or to the user */
	struct list_head link;
	struct hfi_port *port;
	struct list_head files;
	kuid_t owner;
	u16 key;
	u16 sharers;
	u16 joined;
	bool receiving;
	size_t eager_size;
	void *shared;
	struct hfi_tid {
		struct page *page;
		dma_addr_t dma;
	} tids[HFI_CTXT_TIDS];
};

/* A file's part of something that its group divides. */
struct hfi_share {
	u32 first;
	u32 count;
};

/**
 * struct hfi_file_pages - what can stay mapped after the device has gone
 * @notices: always mapped
 * @sink: takes the place of the chip's registers and send buffers
 * @blank: takes the place of the memory that the chip wrote
 */
struct hfi_file_pages {
	struct hfi_notices notices __aligned(PAGE_SIZE);
	u8 sink[PAGE_SIZE] __aligned(PAGE_SIZE);
	u8 blank[PAGE_SIZE];
};

/**
 * struct hfi_file - an open /dev/ipath
 * @refs: one while it is open, and one for each message in flight
 * @unit: the adapter that its name asked for, or %HFI_ANY_UNIT
 * @mapping: holds its mappings, among those of the other files of that name
 * @pages: see there
 * @group: published when all that follows is set
 * @link: in the group's files
 * @info: as at that moment
 * @mm: is charged for its TIDs
 * @buffers: its send buffers, counted from the context's first
 * @buffer_stride: their distance in bytes
 * @tids: its expected TIDs
 * @next_tid: where in @tids the search for a free one starts
 * @wait: woken by packets and notices
 * @urgent: bit 0 is set by a receive interrupt, and cleared by the poll that reports it
 * @poll_type: HFI_POLL_*
 * @send_lock: keeps the packets of its messages in order, and protects @queued
 * @queued: the number of messages that writev() has taken
 * @done: how many of those the chip has finished with
 */
struct hfi_file {
	refcount_t refs;
	int unit;
	struct address_space *mapping;
	struct hfi_file_pages *pages;
	struct hfi_group *group;
	struct list_head link;
	struct hfi_context_info info;
	struct mm_struct *mm;
	struct hfi_share buffers;
	u32 buffer_stride;
	struct hfi_share tids;
	u32 next_tid;
	wait_queue_head_t wait;
	unsigned long urgent;
	u16 poll_type;
	struct mutex send_lock; /* outside mmap_lock */
	u32 queued;
	atomic_t done;
};

/* Returns NULL until the file has been assigned a context. */
static inline struct hfi_group *hfi_file_group(struct hfi_file *file)
{
	/* Pairs with the release in hfi_group_join(). */
	return smp_load_acquire(&file->group);
}

/* file.c */
extern const struct file_operations hfi_user_fops;
void hfi_file_put(struct hfi_file *file);

/* context.c */
int hfi_unit_of(struct file *filp);
int hfi_group_assign(struct hfi_file *file, const struct hfi_context_request *request, bool large);
void hfi_group_leave(struct hfi_file *file);
void hfi_notices_clear(struct hfi_file *file, u64 events);

/* mmap.c */
size_t hfi_shared_size(const struct hfi_group *group);
int hfi_user_mmap(struct file *filp, struct vm_area_struct *vma);

/* sdma.c */
bool hfi_user_has_pkey(const struct hfi_port *port, u16 pkey);
ssize_t hfi_user_send(struct hfi_file *file, struct hfi_port *port, struct iov_iter *from);

/* tid.c */
int hfi_tids_pin(struct hfi_file *file, struct hfi_ctxt *ctxt,
		 const struct hfi_tid_request *request);
int hfi_tids_free(struct hfi_file *file, struct hfi_ctxt *ctxt,
		  const struct hfi_tid_request *request);
void hfi_tids_free_all(struct hfi_file *file, struct hfi_ctxt *ctxt);

#endif

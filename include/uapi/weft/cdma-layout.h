/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * Pins every size, offset and number of the native ABI. The driver and the library
 * both include this, so that neither builds with a compiler that disagrees.
 */
#ifndef WEFT_UAPI_CDMA_LAYOUT_H
#define WEFT_UAPI_CDMA_LAYOUT_H

#ifdef __KERNEL__
#include <linux/build_bug.h>
#else
#include <assert.h>
#include <stddef.h>
#endif

#include "cdma.h"

#define CDMA_ABI_IS(what, value)		static_assert((what) == (value), #what)
#define CDMA_ABI_SIZE(type, size)		CDMA_ABI_IS(sizeof(struct type), size)
#define CDMA_ABI_AT(type, member, offset)	CDMA_ABI_IS(offsetof(struct type, member), offset)
/* For the members that are not of four bytes. */
#define CDMA_ABI_WIDE(type, member, size) \
	CDMA_ABI_IS(sizeof(((struct type *)0)[0].member), size)

/* The kernel's _IOC_TYPECHECK() names a variable, which clang does not allow here. */
#if !defined(__KERNEL__) || !defined(__clang__)
CDMA_ABI_IS(CDMA_ABI_SYNC, 0xc0104300);
CDMA_ABI_IS(CDMA_ABI_WAIT_JFC, 0xc2504600);
CDMA_ABI_IS(CDMA_ABI_GET_EVENT, 0xc0104600);
#endif
CDMA_ABI_IS(CDMA_ABI_MAP(CDMA_ABI_MAP_JFC, 0), 0);
CDMA_ABI_IS(CDMA_ABI_MAP(CDMA_ABI_MAP_JFS, 0xabcdef), 0xabcdef01);

CDMA_ABI_SIZE(cdma_abi_call, 16);
CDMA_ABI_AT(cdma_abi_call, command, 0);
CDMA_ABI_AT(cdma_abi_call, length, 4);
CDMA_ABI_AT(cdma_abi_call, address, 8);
CDMA_ABI_WIDE(cdma_abi_call, address, 8);

CDMA_ABI_SIZE(cdma_abi_spare, 20);

CDMA_ABI_SIZE(cdma_abi_wait, 592);
CDMA_ABI_AT(cdma_abi_wait, in.max_events, 0);
CDMA_ABI_AT(cdma_abi_wait, in.timeout_ms, 4);
CDMA_ABI_AT(cdma_abi_wait, out.count, 8);
CDMA_ABI_AT(cdma_abi_wait, out.queue_ids, 16);
CDMA_ABI_WIDE(cdma_abi_wait, out.queue_ids, 576);

CDMA_ABI_SIZE(cdma_abi_event, 16);
CDMA_ABI_AT(cdma_abi_event, queue_id, 0);
CDMA_ABI_WIDE(cdma_abi_event, queue_id, 8);
CDMA_ABI_AT(cdma_abi_event, type, 8);

CDMA_ABI_SIZE(cdma_abi_endpoint, 24);
CDMA_ABI_AT(cdma_abi_endpoint, index, 0);
CDMA_ABI_AT(cdma_abi_endpoint, eid, 4);
CDMA_ABI_WIDE(cdma_abi_endpoint, eid, 16);
CDMA_ABI_AT(cdma_abi_endpoint, upi, 20);

CDMA_ABI_SIZE(cdma_abi_caps, 64);
CDMA_ABI_AT(cdma_abi_caps, max_jfc, 0);
CDMA_ABI_AT(cdma_abi_caps, max_jfs, 4);
CDMA_ABI_AT(cdma_abi_caps, max_jfc_depth, 8);
CDMA_ABI_AT(cdma_abi_caps, max_jfs_depth, 12);
CDMA_ABI_AT(cdma_abi_caps, max_inline, 16);
CDMA_ABI_AT(cdma_abi_caps, max_sges, 20);
CDMA_ABI_AT(cdma_abi_caps, max_remote_sges, 24);
CDMA_ABI_AT(cdma_abi_caps, max_message, 32);
CDMA_ABI_WIDE(cdma_abi_caps, max_message, 8);
CDMA_ABI_AT(cdma_abi_caps, max_atomic, 40);
CDMA_ABI_AT(cdma_abi_caps, transport_modes, 44);
CDMA_ABI_WIDE(cdma_abi_caps, transport_modes, 2);
CDMA_ABI_AT(cdma_abi_caps, ceqs, 48);
CDMA_ABI_AT(cdma_abi_caps, max_eids, 52);
CDMA_ABI_AT(cdma_abi_caps, page_sizes, 56);
CDMA_ABI_WIDE(cdma_abi_caps, page_sizes, 8);

CDMA_ABI_SIZE(cdma_abi_query_device, 1696);
CDMA_ABI_AT(cdma_abi_query_device, out.device.endpoint_count, 24);
CDMA_ABI_WIDE(cdma_abi_query_device, out.device.endpoint_count, 1);
CDMA_ABI_AT(cdma_abi_query_device, out.device.eid, 28);
CDMA_ABI_WIDE(cdma_abi_query_device, out.device.eid, 16);
CDMA_ABI_AT(cdma_abi_query_device, out.device.endpoint, 44);
CDMA_ABI_WIDE(cdma_abi_query_device, out.device.endpoint, 24);
CDMA_ABI_AT(cdma_abi_query_device, out.device.endpoints, 68);
CDMA_ABI_WIDE(cdma_abi_query_device, out.device.endpoints, 1536);
CDMA_ABI_AT(cdma_abi_query_device, out.device.caps, 1608);
CDMA_ABI_WIDE(cdma_abi_query_device, out.device.caps, 64);

CDMA_ABI_SIZE(cdma_abi_create_context, 48);
CDMA_ABI_AT(cdma_abi_create_context, out.cqe_size, 20);
CDMA_ABI_WIDE(cdma_abi_create_context, out.cqe_size, 1);
CDMA_ABI_AT(cdma_abi_create_context, out.direct_sqe, 21);
CDMA_ABI_WIDE(cdma_abi_create_context, out.direct_sqe, 1);
CDMA_ABI_AT(cdma_abi_create_context, out.async_fd, 24);
CDMA_ABI_AT(cdma_abi_create_context, out.spare, 28);
CDMA_ABI_WIDE(cdma_abi_create_context, out.spare, 20);

CDMA_ABI_SIZE(cdma_abi_create_ctp, 96);
CDMA_ABI_AT(cdma_abi_create_ctp, in.source_cna, 0);
CDMA_ABI_AT(cdma_abi_create_ctp, in.destination_cna, 4);
CDMA_ABI_AT(cdma_abi_create_ctp, in.eid_index, 8);
CDMA_ABI_AT(cdma_abi_create_ctp, in.upi, 12);
CDMA_ABI_AT(cdma_abi_create_ctp, in.cookie, 16);
CDMA_ABI_WIDE(cdma_abi_create_ctp, in.cookie, 8);
CDMA_ABI_AT(cdma_abi_create_ctp, in.source_eid, 24);
CDMA_ABI_AT(cdma_abi_create_ctp, in.destination_eid, 28);
CDMA_ABI_AT(cdma_abi_create_ctp, in.queue, 32);
CDMA_ABI_AT(cdma_abi_create_ctp, out.tpn, 56);
CDMA_ABI_AT(cdma_abi_create_ctp, out.handle, 64);
CDMA_ABI_WIDE(cdma_abi_create_ctp, out.handle, 8);

CDMA_ABI_SIZE(cdma_abi_delete, 64);
CDMA_ABI_AT(cdma_abi_delete, in.number, 0);
CDMA_ABI_AT(cdma_abi_delete, in.handle, 8);
CDMA_ABI_WIDE(cdma_abi_delete, in.handle, 8);
CDMA_ABI_AT(cdma_abi_delete, in.queue, 16);

CDMA_ABI_SIZE(cdma_abi_private, 32);
CDMA_ABI_AT(cdma_abi_private, in_address, 0);
CDMA_ABI_WIDE(cdma_abi_private, in_address, 8);
CDMA_ABI_AT(cdma_abi_private, in_length, 8);
CDMA_ABI_AT(cdma_abi_private, out_address, 16);
CDMA_ABI_WIDE(cdma_abi_private, out_address, 8);
CDMA_ABI_AT(cdma_abi_private, out_length, 24);

CDMA_ABI_SIZE(cdma_abi_jfs_ring, 72);
CDMA_ABI_AT(cdma_abi_jfs_ring, address, 0);
CDMA_ABI_WIDE(cdma_abi_jfs_ring, address, 8);
CDMA_ABI_AT(cdma_abi_jfs_ring, length, 8);
CDMA_ABI_AT(cdma_abi_jfs_ring, doorbell, 16);
CDMA_ABI_WIDE(cdma_abi_jfs_ring, doorbell, 8);
CDMA_ABI_AT(cdma_abi_jfs_ring, index_address, 24);
CDMA_ABI_WIDE(cdma_abi_jfs_ring, index_address, 8);
CDMA_ABI_AT(cdma_abi_jfs_ring, index_length, 32);
CDMA_ABI_AT(cdma_abi_jfs_ring, user_data, 40);
CDMA_ABI_WIDE(cdma_abi_jfs_ring, user_data, 8);
CDMA_ABI_AT(cdma_abi_jfs_ring, request_blocks, 48);
CDMA_ABI_AT(cdma_abi_jfs_ring, jetty_type, 52);
CDMA_ABI_AT(cdma_abi_jfs_ring, unpinned, 56);
CDMA_ABI_AT(cdma_abi_jfs_ring, jfs, 60);
CDMA_ABI_AT(cdma_abi_jfs_ring, queue, 64);
CDMA_ABI_AT(cdma_abi_jfs_ring, tid, 68);

CDMA_ABI_SIZE(cdma_abi_create_jfs, 152);
CDMA_ABI_AT(cdma_abi_create_jfs, in.depth, 0);
CDMA_ABI_AT(cdma_abi_create_jfs, in.flags, 4);
CDMA_ABI_AT(cdma_abi_create_jfs, in.eid_index, 8);
CDMA_ABI_AT(cdma_abi_create_jfs, in.priority, 12);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.priority, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, in.max_sges, 13);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.max_sges, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, in.max_remote_sges, 14);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.max_remote_sges, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, in.retries, 15);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.retries, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, in.rnr_retries, 16);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.rnr_retries, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, in.timeout, 17);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.timeout, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, in.jfc, 20);
CDMA_ABI_AT(cdma_abi_create_jfs, in.queue, 24);
CDMA_ABI_AT(cdma_abi_create_jfs, in.remote_eid, 28);
CDMA_ABI_AT(cdma_abi_create_jfs, in.remote_tid, 32);
CDMA_ABI_AT(cdma_abi_create_jfs, in.tpn, 36);
CDMA_ABI_AT(cdma_abi_create_jfs, in.cookie, 40);
CDMA_ABI_WIDE(cdma_abi_create_jfs, in.cookie, 8);
CDMA_ABI_AT(cdma_abi_create_jfs, in.transport_mode, 48);
CDMA_ABI_AT(cdma_abi_create_jfs, out.id, 72);
CDMA_ABI_AT(cdma_abi_create_jfs, out.depth, 76);
CDMA_ABI_AT(cdma_abi_create_jfs, out.max_sges, 80);
CDMA_ABI_WIDE(cdma_abi_create_jfs, out.max_sges, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, out.max_remote_sges, 81);
CDMA_ABI_WIDE(cdma_abi_create_jfs, out.max_remote_sges, 1);
CDMA_ABI_AT(cdma_abi_create_jfs, out.handle, 88);
CDMA_ABI_WIDE(cdma_abi_create_jfs, out.handle, 8);
CDMA_ABI_AT(cdma_abi_create_jfs, ring, 120);
CDMA_ABI_WIDE(cdma_abi_create_jfs, ring, 32);

CDMA_ABI_SIZE(cdma_abi_register_segment, 72);
CDMA_ABI_AT(cdma_abi_register_segment, in.address, 0);
CDMA_ABI_WIDE(cdma_abi_register_segment, in.address, 8);
CDMA_ABI_AT(cdma_abi_register_segment, in.length, 8);
CDMA_ABI_WIDE(cdma_abi_register_segment, in.length, 8);
CDMA_ABI_AT(cdma_abi_register_segment, out.handle, 40);
CDMA_ABI_WIDE(cdma_abi_register_segment, out.handle, 8);

CDMA_ABI_SIZE(cdma_abi_unregister_segment, 56);
CDMA_ABI_AT(cdma_abi_unregister_segment, in.handle, 0);
CDMA_ABI_WIDE(cdma_abi_unregister_segment, in.handle, 8);

CDMA_ABI_SIZE(cdma_abi_create_queue, 88);
CDMA_ABI_AT(cdma_abi_create_queue, in.depth, 0);
CDMA_ABI_AT(cdma_abi_create_queue, in.destination_cna, 4);
CDMA_ABI_AT(cdma_abi_create_queue, in.remote_eid, 8);
CDMA_ABI_AT(cdma_abi_create_queue, in.priority, 12);
CDMA_ABI_WIDE(cdma_abi_create_queue, in.priority, 1);
CDMA_ABI_AT(cdma_abi_create_queue, in.user_context, 16);
CDMA_ABI_WIDE(cdma_abi_create_queue, in.user_context, 8);
CDMA_ABI_AT(cdma_abi_create_queue, in.transport_mode, 24);
CDMA_ABI_AT(cdma_abi_create_queue, out.id, 48);
CDMA_ABI_AT(cdma_abi_create_queue, out.handle, 56);
CDMA_ABI_WIDE(cdma_abi_create_queue, out.handle, 8);

CDMA_ABI_SIZE(cdma_abi_delete_queue, 64);
CDMA_ABI_AT(cdma_abi_delete_queue, in.id, 0);
CDMA_ABI_AT(cdma_abi_delete_queue, in.handle, 8);
CDMA_ABI_WIDE(cdma_abi_delete_queue, in.handle, 8);

CDMA_ABI_SIZE(cdma_abi_jfc_ring, 32);
CDMA_ABI_AT(cdma_abi_jfc_ring, address, 0);
CDMA_ABI_WIDE(cdma_abi_jfc_ring, address, 8);
CDMA_ABI_AT(cdma_abi_jfc_ring, length, 8);
CDMA_ABI_AT(cdma_abi_jfc_ring, doorbell, 16);
CDMA_ABI_WIDE(cdma_abi_jfc_ring, doorbell, 8);
CDMA_ABI_AT(cdma_abi_jfc_ring, mode, 24);
CDMA_ABI_AT(cdma_abi_jfc_ring, tid, 28);

CDMA_ABI_SIZE(cdma_abi_create_jfc, 112);
CDMA_ABI_AT(cdma_abi_create_jfc, in.depth, 0);
CDMA_ABI_AT(cdma_abi_create_jfc, in.jfce_fd, 4);
CDMA_ABI_AT(cdma_abi_create_jfc, in.jfce_id, 8);
CDMA_ABI_AT(cdma_abi_create_jfc, in.ceq, 12);
CDMA_ABI_AT(cdma_abi_create_jfc, in.queue, 16);
CDMA_ABI_AT(cdma_abi_create_jfc, out.id, 40);
CDMA_ABI_AT(cdma_abi_create_jfc, out.depth, 44);
CDMA_ABI_AT(cdma_abi_create_jfc, out.handle, 48);
CDMA_ABI_WIDE(cdma_abi_create_jfc, out.handle, 8);
CDMA_ABI_AT(cdma_abi_create_jfc, ring, 80);
CDMA_ABI_WIDE(cdma_abi_create_jfc, ring, 32);

CDMA_ABI_SIZE(cdma_abi_delete_jfc, 72);
CDMA_ABI_AT(cdma_abi_delete_jfc, in.number, 0);
CDMA_ABI_AT(cdma_abi_delete_jfc, in.handle, 8);
CDMA_ABI_WIDE(cdma_abi_delete_jfc, in.handle, 8);
CDMA_ABI_AT(cdma_abi_delete_jfc, in.queue, 16);
CDMA_ABI_AT(cdma_abi_delete_jfc, out.completion_events, 40);
CDMA_ABI_AT(cdma_abi_delete_jfc, out.async_events, 44);

CDMA_ABI_SIZE(cdma_abi_create_jfce, 48);
CDMA_ABI_AT(cdma_abi_create_jfce, out.fd, 20);
CDMA_ABI_AT(cdma_abi_create_jfce, out.id, 24);

#endif

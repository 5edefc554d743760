// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Pins the public structures to those that programs built for openEuler's libcdma have. */
#include <uapi/weft/cdma-layout.h>

#include "native.h"

#define SAME(ours, member, kernel, counterpart) \
	CDMA_ABI_IS(offsetof(struct ours, member), offsetof(struct kernel, counterpart))

/* The kernel's description of a device is copied whole. */
CDMA_ABI_SIZE(cdma_device_attr, sizeof(struct cdma_abi_device));
SAME(cdma_device_attr, eid, cdma_abi_device, eid);
SAME(cdma_device_attr, eu.eid, cdma_abi_device, endpoint.eid);
SAME(cdma_device_attr, eus[1].upi, cdma_abi_device, endpoints[1].upi);
SAME(cdma_device_attr, dev_cap.max_jfs_rsge, cdma_abi_device, caps.max_remote_sges);
SAME(cdma_device_attr, dev_cap.max_msg_size, cdma_abi_device, caps.max_message);
SAME(cdma_device_attr, dev_cap.ceq_cnt, cdma_abi_device, caps.ceqs);
SAME(cdma_device_attr, dev_cap.page_size_cap, cdma_abi_device, caps.page_sizes);

CDMA_ABI_IS((int)DMA_AEQE_TYPE_JFC, CDMA_ABI_EVENT_JFC_ERROR);
CDMA_ABI_IS((int)DMA_AEQE_TYPE_JFS, CDMA_ABI_EVENT_JFS_ERROR);
CDMA_ABI_IS((int)DMA_AEQE_TYPE_INVALID, CDMA_ABI_EVENT_DEVICE_GONE);

#ifdef __LP64__
CDMA_ABI_SIZE(dma_device, 1976);
CDMA_ABI_AT(dma_device, fd, 300);
CDMA_ABI_AT(dma_device, attr, 304);

CDMA_ABI_SIZE(dma_context, 40);
CDMA_ABI_AT(dma_context, tid, 8);
CDMA_ABI_AT(dma_context, async_fd, 12);

CDMA_ABI_SIZE(queue_cfg, 64);
CDMA_ABI_AT(queue_cfg, priority, 4);
CDMA_ABI_AT(queue_cfg, user_ctx, 8);
CDMA_ABI_AT(queue_cfg, dcna, 16);
CDMA_ABI_AT(queue_cfg, rmt_eid, 20);
CDMA_ABI_AT(queue_cfg, event_mode, 36);
CDMA_ABI_AT(queue_cfg, trans_mode, 40);

CDMA_ABI_SIZE(dma_queue, 96);
CDMA_ABI_AT(dma_queue, cfg, 8);
CDMA_ABI_AT(dma_queue, queue_id, 72);

CDMA_ABI_SIZE(dma_aeqe, 40);
CDMA_ABI_AT(dma_aeqe, queue_id, 8);
CDMA_ABI_AT(dma_aeqe, event_type, 12);
CDMA_ABI_AT(dma_aeqe, duration, 16);

CDMA_ABI_SIZE(dma_seg_cfg, 48);
CDMA_ABI_AT(dma_seg_cfg, len, 8);
CDMA_ABI_AT(dma_seg_cfg, token_value, 16);
CDMA_ABI_AT(dma_seg_cfg, tid, 20);
CDMA_ABI_AT(dma_seg_cfg, token_value_valid, 24);

CDMA_ABI_SIZE(dma_seg, 56);
CDMA_ABI_AT(dma_seg, sva, 8);
CDMA_ABI_AT(dma_seg, len, 16);
CDMA_ABI_AT(dma_seg, tid, 24);
CDMA_ABI_AT(dma_seg, token_value, 28);
CDMA_ABI_AT(dma_seg, token_value_valid, 32);

CDMA_ABI_SIZE(dma_cr, 64);
CDMA_ABI_AT(dma_cr, user_ctx, 8);
CDMA_ABI_AT(dma_cr, opcode, 16);
CDMA_ABI_AT(dma_cr, flag, 20);
CDMA_ABI_AT(dma_cr, completion_len, 24);
CDMA_ABI_AT(dma_cr, local_id, 28);
CDMA_ABI_AT(dma_cr, remote_id, 32);
CDMA_ABI_AT(dma_cr, tpn, 36);
#endif

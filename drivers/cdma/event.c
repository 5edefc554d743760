// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers each event to the object that it names, from the interrupt handler.
 */
#include <weft/trace.h>

#include "cdma.h"

static void cdma_jfs_event(struct cdma_dev *dev, u32 id, enum ib_event_type type)
{
	weft_object_event(weft_table_get(&dev->jfs_pages, cdma_jfs_page(id)), type);
}

/* Returns whether the event made sense. */
static bool cdma_async_event(struct cdma_dev *dev, const struct cdma_eqe *eqe, u32 flags)
{
	u32 number = le32_get_bits(eqe->number, CDMA_AEQE_NUMBER);
	u32 type = FIELD_GET(CDMA_AEQE_TYPE, flags);

	if (type == CDMA_AEQE_MAILBOX)
		return weft_cmd_complete(&dev->mailbox, le16_to_cpu(eqe->mailbox.sequence),
					 eqe->mailbox.status, 0);
	if (type != CDMA_AEQE_QUEUE_ERROR)
		return false;

	switch (FIELD_GET(CDMA_AEQE_SUBTYPE, flags)) {
	case CDMA_QUEUE_ERROR_JFS:
		cdma_jfs_event(dev, number, IB_EVENT_QP_FATAL);
		return true;
	case CDMA_QUEUE_ERROR_REQUEST:
		cdma_jfs_event(dev, number, IB_EVENT_QP_REQ_ERR);
		return true;
	case CDMA_QUEUE_ERROR_ACCESS:
		cdma_jfs_event(dev, number, IB_EVENT_QP_ACCESS_ERR);
		return true;
	case CDMA_QUEUE_ERROR_JFC:
		weft_object_event(weft_table_get(&dev->jfcs, number), IB_EVENT_CQ_ERR);
		return true;
	default:
		return false;
	}
}

void cdma_handle_event(struct cdma_eq *eq, const struct cdma_eqe *eqe)
{
	u32 flags = le32_to_cpu(READ_ONCE(eqe->flags));
	struct cdma_dev *dev = eq->dev;

	trace_weft_event(dev->pdev, eq->core.vector, flags, le32_to_cpu(eqe->number));
	if (eq->type == CDMA_EQ_COMPLETION) {
		weft_eq_completion(&eq->core, FIELD_GET(CDMA_CEQE_JFC, flags));
	} else if (!cdma_async_event(dev, eqe, flags)) {
		weft_count(&dev->wdev, WEFT_COUNT_BAD_ENTRIES);
		dev_warn_ratelimited(&dev->pdev->dev, "unexpected event %#010x\n", flags);
	}
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Delivers each event to the object that it names, from the interrupt handler.
 */
#include <weft/trace.h>

#include "cdma.h"

/* An object may have been destroyed since its event was written. */
static void cdma_jfc_event(struct cdma_dev *dev, u32 number, bool error)
{
	struct weft_object *object = weft_table_get(&dev->jfcs, number);
	struct cdma_jfc *jfc;

	if (!object)
		return;
	jfc = container_of(object, struct cdma_jfc, object);
	if (error)
		jfc->failed(jfc);
	else
		jfc->completed(jfc);
	weft_object_put(object);
}

static void cdma_jfs_event(struct cdma_dev *dev, u32 id, enum cdma_queue_error kind)
{
	struct weft_object *object = weft_table_get(&dev->jfs_pages, cdma_jfs_page(id));
	struct cdma_jfs *jfs;

	if (!object)
		return;
	jfs = container_of(object, struct cdma_jfs, object);
	jfs->failed(jfs, kind);
	weft_object_put(object);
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
	case CDMA_QUEUE_ERROR_REQUEST:
	case CDMA_QUEUE_ERROR_ACCESS:
		cdma_jfs_event(dev, number, FIELD_GET(CDMA_AEQE_SUBTYPE, flags));
		return true;
	case CDMA_QUEUE_ERROR_JFC:
		cdma_jfc_event(dev, number, true);
		return true;
	default:
		return false;
	}
}

void cdma_handle_event(struct cdma_eq *eq, const struct cdma_eqe *eqe)
{
	u32 flags = le32_to_cpu(READ_ONCE(eqe->flags));
	struct cdma_dev *dev = eq->dev;

	trace_weft_event(dev->pdev, eq->vector, flags, le32_to_cpu(eqe->number));
	if (eq->type == CDMA_EQ_COMPLETION) {
		cdma_jfc_event(dev, FIELD_GET(CDMA_CEQE_JFC, flags), false);
	} else if (!cdma_async_event(dev, eqe, flags)) {
		weft_count(&dev->health, WEFT_COUNT_BAD_ENTRIES);
		dev_warn_ratelimited(&dev->pdev->dev, "unexpected event %#010x\n", flags);
	}
}

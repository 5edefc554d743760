// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Controller memory: BAR 4 shows it once plainly, then once for each size of express WQE. */
#include "models/ionic/rdma.h"

/* What an express doorbell must ask for, beside ring 0. */
#define EXPRESS_ACTION (IONIC_EXPRESS_SET_INDEX | IONIC_EXPRESS_SCHEDULE)

void ionic_rdma_cmb_layout(const struct ionic *ionic, struct ionic_cmb_layout *layout)
{
	layout->count = htole32(IONIC_NUM_CMB_VIEWS);
	layout->flags = htole32(IONIC_CMB_HAS_EXPRESS);
	for (u8 view = 0; view < IONIC_NUM_CMB_VIEWS; view++)
		layout->regions[view] = (struct ionic_cmb_extent){
			.bar = IONIC_BAR_CMB,
			.view = view,
			.offset = htole32(view * RDMA_CMB_SIZE / IONIC_CMB_UNIT),
			.length = htole32(RDMA_CMB_SIZE / IONIC_CMB_UNIT),
		};
}

static struct rdma_wq **owners_of(const struct rdma_wq *wq, u32 *count)
{
	*count = DIV_ROUND_UP(rdma_ring_bytes(&wq->ring), IONIC_SIM_PAGE_SIZE);
	return &wq->qp->object.rdma->cmb_owners[wq->ring.pages.start / IONIC_SIM_PAGE_SIZE];
}

/* Makes a ring's address an offset in controller memory. */
bool rdma_cmb_claim(struct rdma_wq *wq)
{
	struct ionic_rdma *rdma = wq->qp->object.rdma;
	struct rdma_wq **owners;
	u32 count;

	if (!rdma->cmb || wq->ring.pages.list ||
	    !range_fits(wq->ring.pages.start, rdma_ring_bytes(&wq->ring), RDMA_CMB_SIZE))
		return refuse(rdma->ionic, false, "controller-memory",
			      "a queue of QP %#x is outside it", wq->qp->object.number);

	owners = owners_of(wq, &count);
	if (!all_zero(owners, count * sizeof(*owners)))
		return refuse(rdma->ionic, false, "controller-memory",
			      "a queue of QP %#x shares a page with another",
			      wq->qp->object.number);

	while (count--)
		owners[count] = wq;
	wq->in_cmb = true;
	return true;
}

void rdma_cmb_release(struct rdma_wq *wq)
{
	u32 count;
	struct rdma_wq **owners = owners_of(wq, &count);

	memset(owners, 0, count * sizeof(*owners));
}

/* Only the kernel can reach the part of the BAR that no view covers. */
static u8 *locate(struct ionic *ionic, u64 offset, size_t len)
{
	if (offset / RDMA_CMB_SIZE >= IONIC_NUM_CMB_VIEWS ||
	    !range_fits(offset % RDMA_CMB_SIZE, len, RDMA_CMB_SIZE))
		return refuse(ionic, NULL, "controller-memory", "there is none at %#" PRIx64,
			      offset);
	return ionic->rdma->cmb + offset % RDMA_CMB_SIZE;
}

void ionic_rdma_cmb_read(struct ionic *ionic, u64 offset, void *buf, size_t len)
{
	const u8 *bytes = locate(ionic, offset, len);

	if (bytes)
		memcpy(buf, bytes, len);
	else
		memset(buf, 0xff, len);
}

/* There is no doorbell page to say who rings, so a slot may ring only for its own queue. */
static void ring_express(struct ionic_rdma *rdma, u64 slot_end, u8 stride_shift)
{
	struct rdma_wq *wq = rdma->cmb_owners[(slot_end - 1) / IONIC_SIM_PAGE_SIZE];
	u64 value;

	memcpy(&value, rdma->cmb + slot_end - IONIC_EXPRESS_BYTES, sizeof(value));
	value = le64toh(value);
	if (!wq || wq->ring.stride_shift != stride_shift ||
	    (value & (IONIC_DB_RING | EXPRESS_ACTION)) != EXPRESS_ACTION ||
	    FIELD_GET(IONIC_DB_QTYPE, value) != wq->qtype ||
	    FIELD_GET(IONIC_DB_QID, value) != wq->qp->object.number) {
		rdma->counters[RDMA_IGNORED_DOORBELLS]++;
		return;
	}
	rdma->counters[RDMA_EXPRESS_DOORBELLS]++;
	rdma_wq_doorbell(wq, FIELD_GET(IONIC_DB_INDEX, value));
}

void ionic_rdma_cmb_write(struct ionic *ionic, u64 offset, const void *buf, size_t len)
{
	u64 view = offset / RDMA_CMB_SIZE, start = offset % RDMA_CMB_SIZE, stride;
	u8 *bytes = locate(ionic, offset, len);

	if (!bytes)
		return;
	memcpy(bytes, buf, len);
	if (view == IONIC_CMB_PLAIN)
		return;

	/* A slot rings when its last byte arrives. */
	stride = BIT_ULL(IONIC_CMB_LOG_WQE_SIZE(view));
	for (u64 end = ALIGN(start + 1, stride); end <= start + len; end += stride)
		ring_express(ionic->rdma, end, IONIC_CMB_LOG_WQE_SIZE(view));
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RDMA half as the rest of the adapter sees it: identity, bring-up, doorbells and reset. */
#include "models/ionic/rdma.h"

#define LOG_CACHE_LINE 6
#define LOG_READ_SLOT 5

void ionic_rdma_create(struct ionic *ionic)
{
	struct ionic_rdma *rdma = xzalloc(sizeof(*rdma));

	rdma->ionic = ionic;
	for (int kind = 0; kind < RDMA_NUM_KINDS; kind++)
		sparse_init(&rdma->objects[kind], sizeof(struct rdma_object *),
			    rdma_ranges[kind].base + rdma_ranges[kind].count);
	if (ionic->profile->cmb_bar_size)
		rdma->cmb = xzalloc(RDMA_CMB_SIZE);
	ionic->rdma = rdma;
}

static struct ionic_queue_range range_of(const struct ionic *ionic, enum rdma_qtype qtype,
					 enum rdma_kind kind)
{
	return (struct ionic_queue_range){
		.qtype = qtype,
		.count = htole32(device_queues(&ionic->device, rdma_ranges[kind].count)),
		.base = htole32(rdma_ranges[kind].base),
	};
}

void ionic_rdma_identify(const struct ionic *ionic, struct ionic_rdma_identity *identity)
{
	const struct ionic_profile *profile = ionic->profile;

	*identity = (struct ionic_rdma_identity){
		.version = profile->rdma_version,
		.minor_version = profile->rdma_minor_version,
		.qp_opcodes = IONIC_V1_OPCODES,
		.admin_opcodes = IONIC_ADMIN_OPCODES,
		.page_table_entries = htole32(RDMA_PAGE_TABLE_ENTRIES),
		.mrs = htole32(device_regions(&ionic->device, rdma_ranges[RDMA_MR].count)),
		.ahs = htole32(device_queues(&ionic->device, rdma_ranges[RDMA_AH].count)),
		.log_max_stride = RDMA_MAX_STRIDE_SHIFT,
		.log_cache_line = LOG_CACHE_LINE,
		.log_pte_size = __builtin_ctz(sizeof(__le64)),
		.log_rrq_stride = LOG_READ_SLOT,
		.log_rsq_stride = LOG_READ_SLOT,
		.udma_shift = profile->udma_shift,
		.page_sizes = htole64(profile->rdma_version < 2 ? 0 : rdma_page_sizes(ionic)),
		.aq = range_of(ionic, RDMA_QTYPE_AQ, RDMA_AQ),
		.sq = range_of(ionic, RDMA_QTYPE_SQ, RDMA_QP),
		.rq = range_of(ionic, RDMA_QTYPE_RQ, RDMA_QP),
		.cq = range_of(ionic, RDMA_QTYPE_CQ, RDMA_CQ),
		.eq = range_of(ionic, RDMA_QTYPE_EQ, RDMA_EQ),
		.counters = htole16(IONIC_RDMA_DEVICE_COUNTERS | IONIC_RDMA_QP_COUNTERS),
	};
}

static void for_each(struct ionic_rdma *rdma, enum rdma_kind kind,
		     void (*fn)(struct rdma_object *object))
{
	struct rdma_object **slot;

	for (u64 number = 0; (slot = sparse_next(&rdma->objects[kind], &number)); number++)
		fn(*slot);
}

u64 ionic_rdma_count_objects(const struct ionic *ionic)
{
	u64 count = 0;

	for (int kind = 0; kind < RDMA_NUM_KINDS; kind++)
		count += sparse_count(&ionic->rdma->objects[kind]);
	return count;
}

static void unbind(struct rdma_object *object)
{
	rdma_mr_clear((struct rdma_mr *)object);
}

void ionic_rdma_reset(struct ionic *ionic)
{
	static void (*const destroy[RDMA_NUM_KINDS])(struct rdma_object *object) = {
		[RDMA_QP] = rdma_qp_destroy, [RDMA_AH] = rdma_free,
		[RDMA_MR] = rdma_mr_destroy, [RDMA_AQ] = rdma_aq_destroy,
		[RDMA_CQ] = rdma_cq_destroy, [RDMA_EQ] = rdma_free,
	};
	struct ionic_rdma *rdma = ionic->rdma;

	/* A window may come after its region. */
	for_each(rdma, RDMA_MR, unbind);
	for (int kind = 0; kind < RDMA_NUM_KINDS; kind++) {
		for_each(rdma, kind, destroy[kind]);
		sparse_clear(&rdma->objects[kind]);
	}
	memset(rdma->counters, 0, sizeof(rdma->counters));
	rdma->has_adminq = false;
	rdma->wedged = false;
	rdma->misbehaved = false;
}

void ionic_rdma_wedge(struct ionic *ionic)
{
	ionic->rdma->wedged = true;
}

void ionic_rdma_resume(struct ionic *ionic)
{
	for_each(ionic->rdma, RDMA_AQ, rdma_aq_resume);
}

/* While the device behaves, an object that is left is one that the driver has lost track of. */
static void report_leftovers(struct ionic_rdma *rdma)
{
	for (int kind = 0; kind < RDMA_NUM_KINDS; kind++) {
		struct rdma_object **slot;

		for (u64 number = 0; (slot = sparse_next(&rdma->objects[kind], &number));
		     number++) {
			if ((*slot)->permanent)
				continue;
			violation(&rdma->ionic->device, "left-at-rdma-reset", "%s %#x, for one",
				  rdma_ranges[kind].name, (*slot)->number);
			return;
		}
	}
}

enum ionic_status ionic_rdma_command(struct ionic *ionic, const union ionic_cmd *cmd)
{
	switch (cmd->header.opcode) {
	case IONIC_CMD_RDMA_CREATE_EQ:
		return rdma_eq_create(ionic->rdma, &cmd->rdma_queue);
	case IONIC_CMD_RDMA_CREATE_CQ:
		return rdma_cq_create_admin(ionic->rdma, &cmd->rdma_queue);
	case IONIC_CMD_RDMA_CREATE_ADMINQ:
		return rdma_aq_create(ionic->rdma, &cmd->rdma_queue);
	default:
		if (!ionic->rdma->misbehaved)
			report_leftovers(ionic->rdma);
		ionic_rdma_reset(ionic);
		return IONIC_STATUS_OK;
	}
}

/* The ring that a doorbell names, or NULL. */
static struct rdma_ring *find_ring(struct ionic_rdma *rdma, u32 qtype, u32 qid)
{
	struct rdma_aq *aq;
	struct rdma_cq *cq;
	struct rdma_qp *qp;

	switch (qtype) {
	case RDMA_QTYPE_AQ:
		aq = rdma_find(rdma, RDMA_AQ, qid);
		return aq ? &aq->ring : NULL;
	case RDMA_QTYPE_CQ:
		cq = rdma_find(rdma, RDMA_CQ, qid);
		return cq ? &cq->ring : NULL;
	case RDMA_QTYPE_SQ:
	case RDMA_QTYPE_RQ:
		qp = rdma_find(rdma, RDMA_QP, qid);
		if (!qp)
			return NULL;
		return qtype == RDMA_QTYPE_SQ ? &qp->sq.ring : &qp->rq.ring;
	default:
		return NULL;
	}
}

/* A driver may well ring for a queue that a reset has just taken away. */
void ionic_rdma_doorbell(struct ionic *ionic, u32 page, u32 qtype, u64 value)
{
	u32 qid = FIELD_GET(IONIC_DB_QID, value), which = FIELD_GET(IONIC_DB_RING, value);
	u32 last = qtype == RDMA_QTYPE_CQ ? IONIC_DB_RING_ARM_SOLICITED : IONIC_DB_RING_INDEX;
	struct rdma_ring *ring = find_ring(ionic->rdma, qtype, qid);
	u16 index = FIELD_GET(IONIC_DB_INDEX, value);

	if (!ring || ring->doorbell_page != page || which > last) {
		if (ring && page == IONIC_DB_KERNEL_PAGE)
			violation(&ionic->device, "rdma-doorbell",
				  "the kernel has no ring %u of queue %#x of type %u", which, qid,
				  qtype);
		ionic->rdma->counters[RDMA_IGNORED_DOORBELLS]++;
		return;
	}

	ionic->rdma->counters[RDMA_DOORBELLS]++;
	if (qtype == RDMA_QTYPE_AQ)
		rdma_aq_doorbell(container_of(ring, struct rdma_aq, ring), index);
	else if (qtype == RDMA_QTYPE_CQ)
		rdma_cq_doorbell(container_of(ring, struct rdma_cq, ring), which, index);
	else
		rdma_wq_doorbell(container_of(ring, struct rdma_wq, ring), index);
}

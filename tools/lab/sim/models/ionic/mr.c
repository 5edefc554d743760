// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Regions and windows: making them, and reaching memory through their keys. */
#include "models/ionic/rdma.h"

#define FAST_REGION (IONIC_MR_OWN_TAG | IONIC_MR_INVALIDATES)
#define WINDOW_1 (IONIC_MR_OWN_TAG | IONIC_MR_WINDOW)
#define WINDOW_2 (IONIC_MR_OWN_TAG | IONIC_MR_WINDOW | IONIC_MR_INVALIDATES)

static bool is_remote(enum tp_access access)
{
	return access & (TP_REMOTE_READ | TP_REMOTE_WRITE | TP_REMOTE_ATOMIC | TP_ATOMIC_FETCH);
}

static u16 rights_for(enum tp_access access)
{
	return (access & (TP_LOCAL_WRITE | TP_RECEIVE) ? IONIC_MR_LOCAL_WRITE : 0) |
	       (access & TP_REMOTE_READ ? IONIC_MR_REMOTE_READ : 0) |
	       (access & TP_REMOTE_WRITE ? IONIC_MR_REMOTE_WRITE : 0) |
	       (access & (TP_REMOTE_ATOMIC | TP_ATOMIC_FETCH) ? IONIC_MR_REMOTE_ATOMIC : 0);
}

/* What the QP's protection domain has at a key's index, whatever its tag and state; or NULL. */
struct rdma_mr *rdma_mr_indexed(const struct rdma_qp *qp, u32 key)
{
	struct rdma_mr *mr = rdma_find(qp->object.rdma, RDMA_MR, FIELD_GET(IONIC_KEY_INDEX, key));

	return mr && mr->pd == qp->pd ? mr : NULL;
}

bool rdma_mr_covers(const struct rdma_mr *mr, u64 address, u64 len, u64 *offset)
{
	u64 base = mr->flags & IONIC_MR_ZERO_BASED ? 0 : mr->iova;

	*offset = address - base;
	return address >= base && range_fits(*offset, len, mr->length);
}

/* Returns the memory that an access reaches, or NULL if the key does not allow it. */
static const struct rdma_pages *translate(const struct rdma_qp *qp, u32 key, u64 address, u64 len,
					  enum tp_access access, u64 *offset)
{
	static const struct rdma_pages whole_bus;
	u16 rights = rights_for(access);
	const struct rdma_mr *mr;

	if (key == IONIC_DMA_KEY) {
		u16 privilege = is_remote(access) ? IONIC_QP_REMOTE_DMA_KEY : IONIC_QP_PRIVILEGED;

		*offset = address;
		return qp->flags & privilege ? &whole_bus : NULL;
	}

	mr = rdma_mr_indexed(qp, key);
	if (!mr || !mr->valid || mr->key != key || (mr->flags & rights) != rights ||
	    !rdma_mr_covers(mr, address, len, offset))
		return NULL;
	if (!mr->region)
		return &mr->pages;

	if (!is_remote(access) || (mr->flags & IONIC_MR_INVALIDATES && mr->qp_serial != qp->serial))
		return NULL;
	*offset += mr->region_offset;
	return &mr->region->pages;
}

bool rdma_mr_check(struct tp_qp *tp, u32 key, u64 address, u64 len, enum tp_access access)
{
	u64 offset;

	return translate(to_rdma_qp(tp), key, address, len, access, &offset);
}

bool rdma_mr_copy(struct tp_qp *tp, u32 key, u64 address, void *buf, u32 len, enum tp_access access)
{
	struct rdma_qp *qp = to_rdma_qp(tp);
	const struct rdma_pages *pages;
	u64 offset;

	pages = translate(qp, key, address, len, access, &offset);
	return pages && rdma_pages_copy(qp->object.rdma, pages, offset, buf, len,
					tp_access_writes(access), "a memory region");
}

/* Takes away all that the key gave. */
void rdma_mr_clear(struct rdma_mr *mr)
{
	if (mr->region)
		mr->region->object.users--;
	mr->region = NULL;
	mr->valid = false;
	mr->flags &= ~IONIC_MR_RIGHTS;
	rdma_pages_free(mr->object.rdma, &mr->pages);
}

void rdma_mr_destroy(struct rdma_object *object)
{
	rdma_mr_clear((struct rdma_mr *)object);
	rdma_free(object);
}

static enum ionic_admin_status fill(struct rdma_mr *mr, const struct ionic_admin_create_mr *given)
{
	struct ionic_rdma *rdma = mr->object.rdma;
	u32 count = le32toh(given->pages.count);
	u64 skip = le64toh(given->iova) & (BIT_ULL(given->page_shift % 64) - 1);
	const char *error;

	/* Programs choose a region's addresses. */
	mr->iova = le64toh(given->iova);
	mr->length = le64toh(given->length);
	if (mr->length && mr->iova + mr->length - 1 < mr->iova)
		return IONIC_ADMIN_BAD_ATTRIBUTE;
	if (!rdma_pages_fit(rdma, count))
		return IONIC_ADMIN_TOO_BIG;

	error = rdma_pages_load(rdma, &mr->pages, le64toh(given->pages.address), count,
				given->page_shift, skip, mr->length);
	if (error)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_ATTRIBUTE, "page-table",
			      "that of MR %#x %s", mr->object.number, error);
	mr->valid = true;
	return IONIC_ADMIN_OK;
}

enum ionic_admin_status rdma_cmd_create_mr(struct ionic_rdma *rdma,
					   const union rdma_command *command)
{
	const struct ionic_admin_create_mr *given = &command->create_mr;
	u16 flags = le16toh(given->flags), kind = flags & ~IONIC_MR_RIGHTS;
	bool starts_empty = kind == FAST_REGION || kind == WINDOW_1 || kind == WINDOW_2;
	enum ionic_admin_status status;
	u32 key = le32toh(given->key);
	struct rdma_mr *mr;

	if (kind && (!starts_empty || given->pages.count))
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_TYPE, "parameter",
			      "key %#x has flags %#x and %u pages", key, flags,
			      le32toh(given->pages.count));

	mr = rdma_create(rdma, RDMA_MR, FIELD_GET(IONIC_KEY_INDEX, key), sizeof(*mr));
	if (!mr)
		return IONIC_ADMIN_BAD_INDEX;
	mr->first_key = key;
	mr->key = key;
	mr->pd = le32toh(given->pd);
	mr->flags = flags;

	status = starts_empty ? IONIC_ADMIN_OK : fill(mr, given);
	if (status != IONIC_ADMIN_OK)
		rdma_mr_destroy(&mr->object);
	return status;
}

enum ionic_admin_status rdma_cmd_destroy_mr(struct ionic_rdma *rdma,
					    const union rdma_command *command)
{
	u32 key = le32toh(command->destroy.number);
	struct rdma_mr *mr = rdma_lookup(rdma, RDMA_MR, FIELD_GET(IONIC_KEY_INDEX, key));

	if (!mr)
		return IONIC_ADMIN_BAD_INDEX;
	if (key != mr->first_key)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_INDEX, "no-such-object",
			      "key %#x was created as %#x", key, mr->first_key);

	/* Programs bind windows without the driver's knowledge. */
	if (mr->object.users)
		return IONIC_ADMIN_BAD_STATE;
	rdma_mr_destroy(&mr->object);
	return IONIC_ADMIN_OK;
}

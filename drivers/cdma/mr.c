// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Memory regions. Each has a TID of its own, and its key is its token.
 */
#include "verbs.h"

u32 cdma_remote_rights(int access)
{
	return (access & IB_ACCESS_REMOTE_WRITE ? CDMA_REGION_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? CDMA_REGION_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? CDMA_REGION_REMOTE_ATOMIC : 0);
}

static u32 cdma_mr_rights(int access)
{
	return CDMA_REGION_KEYED | CDMA_REGION_LOCAL_READ | cdma_remote_rights(access) |
	       (access & IB_ACCESS_LOCAL_WRITE ? CDMA_REGION_LOCAL_WRITE : 0);
}

struct ib_mr *cdma_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
			       struct ib_dmah *dmah, struct ib_udata *udata)
{
	const struct cdma_protection protection = {
		.iova = iova,
		.domain = to_cdma_pd(ibpd)->domain,
		.rights = cdma_mr_rights(access),
	};
	int err = ib_no_udata_io(udata);
	struct cdma_mr *mr;

	if (err)
		return ERR_PTR(err);
	err = weft_check_reg_mr(ibpd->device, length, iova, access, dmah);
	if (err)
		return ERR_PTR(err);

	mr = kzalloc_obj(*mr);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = cdma_region_create(to_cdma_dev(ibpd->device), &mr->region, start, length,
				 &protection);
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mr->region.token;
	mr->ibmr.rkey = mr->region.token;
	return &mr->ibmr;
}

int cdma_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct cdma_mr *mr = container_of(ibmr, struct cdma_mr, ibmr);

	cdma_region_destroy(to_cdma_dev(ibmr->device), &mr->region);
	kfree(mr);
	return 0;
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Address handles. A request copies its handle, so nothing here waits for the data path.
 */
#include "device.h"

int hfi_check_ah_attr(struct ib_device *ibdev, const struct rdma_ah_attr *attr)
{
	bool global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;

	if (global ? rdma_ah_read_grh(attr)->sgid_index >= HFI_GUIDS :
		     hfi_lid_is_multicast(rdma_ah_get_dlid(attr))) {
		ibdev_dbg(ibdev, "the address has an invalid SGID index, or lacks a GRH\n");
		return -EINVAL;
	}
	return weft_check_ah_attr(ibdev, attr);
}

static int hfi_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	struct ib_device *ibdev = ibah->device;
	int err = hfi_check_ah_attr(ibdev, init->ah_attr);

	if (err)
		return err;
	weft_save_ah_attr(&to_hfi_ah(ibah)->attr, init->ah_attr);
	return hfi_count_object(ibdev, HFI_AH);
}

static int hfi_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_hfi_ah(ibah)->attr;
	return 0;
}

static int hfi_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	hfi_uncount_object(ibah->device, HFI_AH);
	return 0;
}

const struct ib_device_ops hfi_ah_ops = {
	INIT_RDMA_OBJ_SIZE(ib_ah, hfi_ah, ibah),
	.create_ah = hfi_create_ah,
	.create_user_ah = hfi_create_ah,
	.query_ah = hfi_query_ah,
	.destroy_ah = hfi_destroy_ah,
};

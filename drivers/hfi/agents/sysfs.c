// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The driver's own files in /sys/class/infiniband/qibN. PSM reads nctxts and sl2vl.
 */
#include <rdma/ib_sysfs.h>

#include "internal.h"

static struct hfi_dev *hfi_sysfs_dev(struct device *device)
{
	return to_hfi_dev(rdma_device_to_ibdev(device));
}

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", hfi_sysfs_dev(device)->board);
}
static DEVICE_ATTR_RO(board_id);

/* ibstat reads the same under this name. */
static struct device_attribute dev_attr_hca_type = __ATTR(hca_type, 0444, board_id_show, NULL);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", rdma_device_to_ibdev(device)->attrs.hw_ver);
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t serial_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", hfi_sysfs_dev(device)->serial);
}
static DEVICE_ATTR_RO(serial);

static ssize_t nctxts_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", hfi_sysfs_dev(device)->user_ctxts);
}
static DEVICE_ATTR_RO(nctxts);

static ssize_t nfreectxts_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", hfi_ctxts_free(hfi_sysfs_dev(device)));
}
static DEVICE_ATTR_RO(nfreectxts);

static struct attribute *hfi_device_attributes[] = {
	&dev_attr_board_id.attr,
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_serial.attr,
	&dev_attr_nctxts.attr,
	&dev_attr_nfreectxts.attr,
	NULL
};

const struct attribute_group hfi_device_group = {
	.attrs = hfi_device_attributes,
};

/* Each file is named for its SL. */
static ssize_t hfi_sl2vl_show(struct ib_device *ibdev, u32 port_num,
			      struct ib_port_attribute *attr, char *buf)
{
	struct hfi_port *port = hfi_port_by_number(to_hfi_dev(ibdev), port_num);
	u8 sl;
	int err = kstrtou8(attr->attr.name, 10, &sl);

	if (err)
		return err;
	return sysfs_emit(buf, "%u\n", READ_ONCE(port->config.sl_to_vl[sl]));
}

#define HFI_SL(sl) (&((struct ib_port_attribute)__ATTR(sl, 0444, hfi_sl2vl_show, NULL)).attr)

static struct attribute *hfi_sl2vl_attributes[HFI_SLS + 1] = {
	HFI_SL(0), HFI_SL(1), HFI_SL(2), HFI_SL(3), HFI_SL(4), HFI_SL(5), HFI_SL(6), HFI_SL(7),
	HFI_SL(8), HFI_SL(9), HFI_SL(10), HFI_SL(11), HFI_SL(12), HFI_SL(13), HFI_SL(14),
	HFI_SL(15),
};

static const struct attribute_group hfi_sl2vl_group = {
	.name = "sl2vl",
	.attrs = hfi_sl2vl_attributes,
};

/* InfiniBand's counters have no place for what the host was too slow to take. */
static ssize_t rcv_overflows_show(struct ib_device *ibdev, u32 port_num,
				  struct ib_port_attribute *attr, char *buf)
{
	u64 values[HFI_COUNTERS];

	hfi_counters_read(hfi_port_by_number(to_hfi_dev(ibdev), port_num), values);
	return sysfs_emit(buf, "%llu\n", values[HFI_RCV_OVERFLOWS]);
}
static IB_PORT_ATTR_RO(rcv_overflows);

static struct attribute *hfi_port_attributes[] = {
	&ib_port_attr_rcv_overflows.attr,
	NULL
};

static const struct attribute_group hfi_port_group = {
	.attrs = hfi_port_attributes,
};

const struct attribute_group *hfi_port_groups[] = {
	&hfi_port_group,
	&hfi_sl2vl_group,
	NULL
};

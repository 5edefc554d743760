// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Asks the device what it has, believes no more than its formats and BARs can
 * hold, and sizes the tables.
 */
#include <linux/log2.h>
#include <linux/sizes.h>

#include "cdma.h"

#define CDMA_DOMAINS		SZ_64K

/* The verbs keep QP numbers 0 and 1 for management, and page 0 has no JFS. */
#define CDMA_FIRST_JFS_PAGE	3

#define CDMA_MAX_JFCS		(FIELD_MAX(CDMA_CEQE_JFC) + 1)
#define CDMA_MAX_JFSS		(FIELD_MAX(CDMA_AEQE_NUMBER) + 1)
#define CDMA_MAX_REGIONS	(FIELD_MAX(CDMA_TID) + 1 - CDMA_FIRST_PRIVATE_TID)

static int cdma_query_endpoints(struct cdma_dev *dev)
{
	struct cdma_caps *caps = &dev->caps;
	struct cdma_eid_table table = {};
	int err;
	u32 i;

	err = cdma_cmd(dev, CDMA_CMD_EIDS, &table, sizeof(table));
	if (err)
		return err;
	if (!table.count || table.count > CDMA_MAX_EIDS)
		return dev_err_probe(&dev->pdev->dev, -EINVAL, "the device has %u EIDs\n",
				     table.count);

	caps->endpoint_count = table.count;
	for (i = 0; i < table.count; i++) {
		caps->endpoints[i].eid = le32_get_bits(table.entries[i].eid[0], CDMA_EID);
		caps->endpoints[i].upi = le32_get_bits(table.entries[i].upi, CDMA_UPI);
	}
	return 0;
}

static int cdma_query_caps(struct cdma_dev *dev, struct cdma_limits *limits)
{
	struct cdma_resources resources = {};
	struct cdma_caps *caps = &dev->caps;
	__le32 firmware = 0;
	int err;

	err = cdma_cmd(dev, CDMA_CMD_FIRMWARE_VERSION, &firmware, sizeof(firmware));
	if (err)
		return err;
	err = cdma_cmd(dev, CDMA_CMD_RESOURCES, &resources, sizeof(resources));
	if (err)
		return err;
	err = cdma_cmd(dev, CDMA_CMD_LIMITS, limits, sizeof(*limits));
	if (err)
		return err;

	caps->firmware = le32_to_cpu(firmware);
	caps->sges = min_t(u32, le16_get_bits(resources.sges, CDMA_RESOURCES_SGES),
			   CDMA_MAX_WRITE_SGES);
	caps->transport_modes = le16_get_bits(resources.transport_modes, CDMA_RESOURCES_MODES);
	caps->function = resources.function;
	caps->direct_sqe = le32_to_cpu(resources.features) & CDMA_FEATURE_DIRECT_SQE;
	caps->max_blocks = BIT(min_t(u32, limits->jfs_shift, CDMA_MAX_JFS_SHIFT));
	caps->max_cqes = BIT(min_t(u32, limits->jfc_shift, CDMA_MAX_JFC_SHIFT));
	caps->cqe_size = limits->cqe_size;
	caps->ceqs = limits->ceqs;
	caps->page_sizes = le32_to_cpu(limits->page_sizes) & -(unsigned long)CDMA_PAGE_SIZE;

	if (!caps->sges || !caps->ceqs || !(caps->page_sizes & CDMA_PAGE_SIZE) ||
	    min(caps->max_blocks, caps->max_cqes) < CDMA_MIN_RING_ENTRIES ||
	    (caps->cqe_size != sizeof(struct cdma_cqe) && caps->cqe_size != CDMA_WIDE_CQE_SIZE))
		return dev_err_probe(&dev->pdev->dev, -EINVAL, "its limits are unusable\n");
	return 0;
}

/* How many host pages of a BAR start with one of its first @used device pages. */
static u32 cdma_mappings(struct cdma_dev *dev, int bar, u64 used)
{
	return min_t(u64, DIV_ROUND_UP(used, CDMA_PAGES_PER_MAPPING),
		     pci_resource_len(dev->pdev, bar) >> PAGE_SHIFT);
}

int cdma_resources_create(struct cdma_dev *dev)
{
	u32 jfs_pages, arm_pages, jfcs, regions;
	struct cdma_limits limits = {};
	int err;

	err = cdma_query_caps(dev, &limits);
	if (err)
		return err;
	err = cdma_query_endpoints(dev);
	if (err)
		return err;

	jfs_pages = cdma_mappings(dev, CDMA_BAR_JFS,
				  min_t(u32, le32_to_cpu(limits.jfss), CDMA_MAX_JFSS) + 1);
	arm_pages = cdma_mappings(dev, CDMA_BAR_ARM, le32_to_cpu(limits.arm_pages));
	jfcs = min_t(u32, le32_to_cpu(limits.jfcs), CDMA_MAX_JFCS);
	regions = min_t(u32, le32_to_cpu(limits.regions), CDMA_MAX_REGIONS);
	if (jfs_pages <= CDMA_FIRST_JFS_PAGE || !arm_pages || !jfcs || !regions)
		return dev_err_probe(&dev->pdev->dev, -EINVAL, "the device has too few objects\n");

	/* Rings are regions of domain 0. */
	weft_table_init(&dev->domains, 1, CDMA_DOMAINS);
	weft_table_init(&dev->arm_pages, 0, arm_pages);
	weft_table_init(&dev->jfs_pages, CDMA_FIRST_JFS_PAGE, jfs_pages);
	weft_table_init(&dev->jfcs, 0, jfcs);
	weft_table_init(&dev->regions, 0, regions);
	return 0;
}

void cdma_resources_destroy(struct cdma_dev *dev)
{
	weft_table_destroy(&dev->regions);
	weft_table_destroy(&dev->jfcs);
	weft_table_destroy(&dev->jfs_pages);
	weft_table_destroy(&dev->arm_pages);
	weft_table_destroy(&dev->domains);
}

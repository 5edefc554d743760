// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * JFCs: completion rings, each with its software doorbell.
 */
#include <linux/log2.h>
#include <linux/uaccess.h>

#include "cdma.h"

static int cdma_jfc_get_doorbell(struct cdma_dev *dev, struct cdma_jfc *jfc, u64 address)
{
	const struct cdma_protection protection = {
		.iova = address,
		.tid = jfc->ring.tid,
		.rights = CDMA_REGION_RING,
	};

	if (!address || !IS_ALIGNED(address, CDMA_SOFTWARE_DB_ALIGN)) {
		ibdev_dbg(&dev->ibdev, "the JFC's doorbell address is zero or unaligned\n");
		return -EINVAL;
	}
	/* An index left by the slot's last JFC would pass unread entries off as consumed. */
	if (clear_user(u64_to_user_ptr(address), sizeof(__le32)))
		return -EFAULT;
	return cdma_region_create(dev, &jfc->doorbell, address, sizeof(__le32), &protection);
}

static int cdma_cmd_create_jfc(struct cdma_dev *dev, struct cdma_jfc *jfc,
			       const struct cdma_jfc_config *config)
{
	u32 setup = FIELD_PREP(CDMA_JFC_STATE, CDMA_JFC_VALID) | CDMA_JFC_SOFTWARE_DB |
		    FIELD_PREP(CDMA_JFC_ARM, config->verbs ? CDMA_ARM_NONE : CDMA_ARM_ALWAYS) |
		    FIELD_PREP(CDMA_JFC_SHIFT, ilog2(config->entries) - CDMA_MIN_RING_SHIFT) |
		    FIELD_PREP(CDMA_JFC_WIDE_CQE, dev->caps.cqe_size == CDMA_WIDE_CQE_SIZE);
	const struct cdma_jfc_context context = {
		.setup = cpu_to_le32(setup | lower_32_bits(config->ring)),
		.address_high = cpu_to_le32(upper_32_bits(config->ring)),
		.ring = cpu_to_le32(FIELD_PREP(CDMA_JFC_TID, jfc->ring.tid) |
				    FIELD_PREP(CDMA_JFC_CEQ, config->ceq) | CDMA_JFC_COUNT_BY_GAP),
		.doorbell = cpu_to_le64(config->doorbell >> CDMA_JFC_DB_ADDRESS_SHIFT),
		.arm_page = cpu_to_le32(config->arm_page * CDMA_PAGES_PER_MAPPING),
		.flags = le32_encode_bits(config->verbs, CDMA_JFC_VERBS),
	};

	return cdma_mailbox_write(dev, CDMA_CREATE_JFC, jfc->object.number, &context,
				  sizeof(context));
}

int cdma_jfc_create(struct cdma_dev *dev, struct cdma_jfc *jfc,
		    const struct cdma_jfc_config *config)
{
	int err;

	if (config->ceq >= dev->caps.ceqs) {
		ibdev_dbg(&dev->ibdev, "no completion vector %u\n", config->ceq);
		return -EINVAL;
	}
	err = cdma_ring_pin(dev, &jfc->ring, config->ring, config->entries, dev->caps.max_cqes,
			    dev->caps.cqe_size);
	if (err)
		return err;
	err = cdma_jfc_get_doorbell(dev, jfc, config->doorbell);
	if (err)
		goto err_destroy_ring;
	err = weft_table_reserve(&dev->jfcs, &jfc->object.number);
	if (err)
		goto err_destroy_doorbell;
	/* The CEQs follow the AEQ. */
	jfc->eq = &dev->eqs[1 + config->ceq].core;
	err = weft_eq_attach(jfc->eq, jfc->object.number, &jfc->notifier);
	if (err)
		goto err_release_number;
	err = cdma_cmd_create_jfc(dev, jfc, config);
	if (err)
		goto err_detach;

	/* No event can come sooner, because no JFS names it yet. */
	weft_table_publish(&dev->jfcs, &jfc->object);
	return 0;

err_detach:
	weft_eq_detach(jfc->eq, jfc->object.number);
err_release_number:
	weft_table_release(&dev->jfcs, jfc->object.number);
err_destroy_doorbell:
	cdma_region_destroy(dev, &jfc->doorbell);
err_destroy_ring:
	cdma_region_destroy(dev, &jfc->ring);
	return err;
}

/* No started JFS uses it. On return its handlers are not running, and will not be called. */
void cdma_jfc_destroy(struct cdma_dev *dev, struct cdma_jfc *jfc)
{
	cdma_mailbox_release(dev, CDMA_DESTROY_JFC, jfc->object.number);
	weft_table_unpublish(&dev->jfcs, &jfc->object);
	weft_eq_detach(jfc->eq, jfc->object.number);
	weft_table_release(&dev->jfcs, jfc->object.number);
	/* Before the ring, whose TID it borrows. */
	cdma_region_destroy(dev, &jfc->doorbell);
	cdma_region_destroy(dev, &jfc->ring);
}

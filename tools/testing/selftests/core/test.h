/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_CORE_TEST_H
#define WEFT_CORE_TEST_H

#include <kunit/device.h>
#include <kunit/test.h>
#include <linux/dma-mapping.h>

/* A device that can be given DMA memory, and lasts as long as the case. */
static inline struct device *test_device(struct kunit *test)
{
	struct device *dev = kunit_device_register(test, KBUILD_MODNAME);

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, dev);
	KUNIT_ASSERT_EQ(test, dma_coerce_mask_and_coherent(dev, DMA_BIT_MASK(64)), 0);
	return dev;
}

#endif

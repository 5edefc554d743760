// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Enabling, resetting and disabling a PCI function.
 */
#include <linux/delay.h>
#include <linux/dma-mapping.h>
#include <linux/export.h>
#include <linux/io.h>
#include <linux/iopoll.h>
#include <linux/sizes.h>

#include <weft/pci.h>

#define WEFT_RESET_POLL_US	(100 * USEC_PER_MSEC)
#define WEFT_RESET_TIMEOUT_US	(30 * USEC_PER_SEC)

/**
 * weft_pci_open() - enable a function, claim its memory BARs and map its registers
 * @pdev: the function, from &weft_card_ops.start
 * @dma_bits: the width of the addresses that the device can use
 * @bar: the BAR that holds the registers
 * @length: how much of it to map uncached, or 0 for all
 *
 * Bus mastering is left to the caller, who knows when the device has forgotten the addresses that
 * an earlier driver gave it.
 *
 * Return: the registers, or an error pointer.
 */
void __iomem *weft_pci_open(struct pci_dev *pdev, unsigned int dma_bits, int bar, size_t length)
{
	void __iomem *regs;
	int err;

	if (!pci_device_is_present(pci_physfn(pdev)))
		return IOMEM_ERR_PTR(dev_err_probe(&pdev->dev, -ENODEV, "the device is gone\n"));

	err = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(dma_bits));
	if (err)
		return IOMEM_ERR_PTR(err);
	dma_set_max_seg_size(&pdev->dev, SZ_1G);

	err = pci_enable_device_mem(pdev);
	if (err)
		return IOMEM_ERR_PTR(err);
	pci_clear_master(pdev);
	/* For recovering from an error on the bus, after which it is too late to ask. */
	err = pci_save_state(pdev);
	if (err)
		goto err_disable;
	err = pci_request_mem_regions(pdev, dev_driver_string(&pdev->dev));
	if (err)
		goto err_disable;
	regs = pci_iomap(pdev, bar, length);
	if (!regs) {
		err = -ENOMEM;
		goto err_release;
	}
	return regs;

err_release:
	pci_release_mem_regions(pdev);
err_disable:
	pci_disable_device(pdev);
	return IOMEM_ERR_PTR(err);
}
EXPORT_SYMBOL_GPL(weft_pci_open);

/**
 * weft_pci_close() - undo weft_pci_open(), and end bus mastering
 * @pdev: the function, whose interrupts have been freed
 * @regs: what weft_pci_open() returned
 */
void weft_pci_close(struct pci_dev *pdev, void __iomem *regs)
{
	pci_iounmap(pdev, regs);
	pci_release_mem_regions(pdev);
	pci_disable_device(pdev);
}
EXPORT_SYMBOL_GPL(weft_pci_close);

/**
 * weft_pci_reset() - run a device's own reset, which also clears its configuration space
 * @wdev: the device, which is not a bus master
 * @trigger: writes the register that starts it
 * @quiet_ms: how long the device must then be left alone
 *
 * Return: 0 with the configuration as it was, or a negative errno.
 */
int weft_pci_reset(struct weft_device *wdev, void (*trigger)(struct weft_device *wdev),
		   unsigned int quiet_ms)
{
	struct pci_dev *pdev = wdev->pdev;
	bool present;
	int err;

	err = pci_save_state(pdev);
	if (err)
		return err;

	pci_cfg_access_lock(pdev);
	trigger(wdev);
	msleep(quiet_ms);
	err = read_poll_timeout(pci_device_is_present, present, present, WEFT_RESET_POLL_US,
				WEFT_RESET_TIMEOUT_US, false, pdev);
	if (err)
		dev_err(&pdev->dev, "the device did not come back from reset\n");
	else
		pci_restore_state(pdev);
	pci_cfg_access_unlock(pdev);
	if (err)
		return err;

	/* Older kernels restore a saved state only once. */
	return pci_save_state(pdev);
}
EXPORT_SYMBOL_GPL(weft_pci_reset);

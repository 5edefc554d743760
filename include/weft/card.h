/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_CARD_H
#define WEFT_CARD_H

#include <linux/idr.h>
#include <linux/pci.h>
#include <weft/device.h>

struct ib_device;

/**
 * struct weft_half_ops - how a family starts and stops RDMA on a card that also works without it
 * @start: as &weft_card_ops.start, for a device that runs, and without devm_*(). It calls
 *	weft_half_init(), and returns NULL if the device has no RDMA to offer.
 * @unregister: as &weft_card_ops.unregister
 * @destroy: as &weft_card_ops.destroy
 *
 * The half starts after its device and stops before it. In between it is replaced whenever it
 * fails, and a start that fails is tried again, even the first. None of these can count on the PCI
 * function's device lock.
 */
struct weft_half_ops {
	struct weft_device *(*start)(struct weft_device *wdev);
	void (*unregister)(struct weft_device *half);
	void (*destroy)(struct weft_device *half);
};

/**
 * struct weft_card_ops - how a family makes a device of a card, and takes it down again
 * @start: allocates the device, starts the hardware and registers with the consumers. Returns the
 *	device, or an error pointer with all of that undone.
 * @unregister: takes the device from its consumers. This is the only step that may wait for them,
 *	and the only one that cannot count on the PCI function's device lock being held. The kernel
 *	may reset the card next, so it also ends every work that touches the card.
 * @destroy: undoes the rest of @start
 * @half: optional; the device's RDMA half, if that can fail by itself
 *
 * The driver stays bound while a card is recovered or suspended, so one binding can see many
 * devices. What @start allocates with devm_*() is released after @destroy.
 */
struct weft_card_ops {
	struct weft_device *(*start)(struct pci_dev *pdev);
	void (*unregister)(struct weft_device *wdev);
	void (*destroy)(struct weft_device *wdev);
	const struct weft_half_ops *half;
};

int weft_card_probe(struct pci_dev *pdev, const struct weft_card_ops *ops);

/* For &weft_card_ops.start */
bool weft_card_is_restarting(struct pci_dev *pdev);
unsigned int weft_card_resets(struct pci_dev *pdev);
int weft_card_unit(struct pci_dev *pdev, struct ida *units);
int weft_card_register_ibdev(struct pci_dev *pdev, struct ib_device *ibdev, const char *name,
			     struct device *dma_device);

void weft_card_remove(struct pci_dev *pdev);
void weft_card_shutdown(struct pci_dev *pdev);
extern const struct pci_error_handlers weft_card_error_handlers;
extern const struct dev_pm_ops weft_card_pm_ops;
extern const struct attribute_group *weft_card_groups[];

/* The rest of a &struct pci_driver whose probe calls weft_card_probe(). */
#define WEFT_CARD_DRIVER_OPS				\
	.remove = weft_card_remove,			\
	WEFT_CARD_RECOVERY_OPS

/* The same, for one that calls weft_card_remove() itself. */
#define WEFT_CARD_RECOVERY_OPS				\
	.shutdown = weft_card_shutdown,			\
	.err_handler = &weft_card_error_handlers,	\
	.driver.pm = pm_sleep_ptr(&weft_card_pm_ops),	\
	.dev_groups = weft_card_groups

#endif

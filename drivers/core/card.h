/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the core keeps of a card for as long as a driver is bound to it.
 */
#ifndef WEFT_CORE_CARD_H
#define WEFT_CORE_CARD_H

#include <rdma/ib_verbs.h>
#include <weft/card.h>

/**
 * struct weft_saved_net - a network namespace that a card does not keep from being deleted
 * @cookie: identifies it, or is 0
 * @held: a reference, while a device is being registered there
 */
struct weft_saved_net {
	u64 cookie;
	struct net *held;
};

/**
 * struct weft_identity - what the administrator has made of a card, for its next device
 * @ibdev: the present RDMA device, or NULL
 * @ibdev_name: the last one's name, or empty for the driver's default
 * @ibdev_net: its namespace
 * @node_desc: its node description, which need not be terminated
 * @has_node_desc: @node_desc is valid
 * @units: where @unit is from, or NULL
 * @unit: see weft_card_unit()
 */
struct weft_identity {
	struct ib_device *ibdev;
	char ibdev_name[IB_DEVICE_NAME_MAX];
	struct weft_saved_net ibdev_net;
	char node_desc[IB_DEVICE_NODE_DESC_MAX];
	bool has_node_desc;

	struct ida *units;
	int unit;
};

enum weft_card_state {
	WEFT_CARD_RUNNING,
	WEFT_CARD_STOPPING,	/* its consumers are letting go of the device */
	WEFT_CARD_WAITING,	/* they have, and the next device has not started */
};

/**
 * struct weft_card_status - what sysfs shows
 * @state: where the card is in its life
 * @stopped_at: when it left %WEFT_CARD_RUNNING, in jiffies
 * @reason: why it did
 * @failed_starts: how many attempts to start it have failed since then
 * @error: the last one's negative errno
 */
struct weft_card_status {
	enum weft_card_state state;
	unsigned long stopped_at;
	char reason[WEFT_REASON_SIZE];
	unsigned int failed_starts;
	int error;
};

/**
 * struct weft_life - a succession of devices, or of RDMA halves
 * @wdev: the present one, or NULL
 * @started_at: when the last one started, in jiffies
 * @failures: deaths and failed starts since one last lasted, which set the back-off
 * @unregister_work: runs once for each, and takes it to %WEFT_CARD_WAITING
 * @recovery_work: destroys one that is unregistered, and starts the next
 * @status_lock: protects @status
 * @status: what sysfs shows
 */
struct weft_life {
	struct weft_device *wdev;
	unsigned long started_at;
	unsigned int failures;
	struct work_struct unregister_work;
	struct delayed_work recovery_work;
	spinlock_t status_lock; /* never taken in interrupts */
	struct weft_card_status status;
};

/**
 * struct weft_card - a PCI function that is bound to one of our drivers
 * @pdev: the function, whose device lock protects the members from @life to @shut_down
 * @ops: the family's part
 * @life: that of its devices
 * @config: configuration space as the first device found it, with bus mastering off
 * @resets: see weft_card_resets()
 * @link_frozen: the kernel is resetting the link after an error, so no device may start
 * @shut_down: the machine is going down, so no device may start
 * @unregistered: completes when the present device is unregistered
 * @half: the life of that device's RDMA halves, which belongs to their own works while @half_wanted
 * @half_wanted: the device runs, so a half may start
 * @identity: belongs to whichever start or unregistration is running
 */
struct weft_card {
	struct pci_dev *pdev;
	const struct weft_card_ops *ops;

	struct weft_life life;
	struct pci_saved_state *config;
	unsigned int resets;
	bool link_frozen;
	bool shut_down;
	struct completion unregistered;

	struct weft_life half;
	bool half_wanted;
	struct weft_identity identity;
};

/* cq.c */
void weft_stop_all_wqs(struct weft_device *wdev);

/* half.c */
void weft_card_init_half(struct weft_card *card);
void weft_card_start_half(struct weft_card *card);
void weft_card_stop_half(struct weft_card *card);

/* health.c */
extern struct workqueue_struct *weft_health_wq;
void weft_health_start(struct weft_device *wdev, struct work_struct *on_failure);
bool weft_health_stop(struct weft_device *wdev);

/* identity.c */
void weft_identity_save(struct weft_identity *identity);
void weft_identity_end_restore(struct weft_card *card, int err);
void weft_identity_destroy(struct weft_identity *identity);

/* life.c */
extern struct workqueue_struct *weft_recovery_wq;
void weft_life_begin(struct weft_life *life, struct weft_device *wdev);
void weft_life_begin_unregister(struct weft_life *life);
void weft_life_announce_stop(struct weft_life *life);
void weft_life_unregistered(struct weft_life *life);
void weft_life_end(struct weft_life *life);
void weft_life_start_failed(struct weft_life *life, struct pci_dev *pdev, int err);
unsigned long weft_life_backoff(struct weft_life *life);

/* status.c */
struct weft_card_status weft_status_get(struct weft_life *life);
void weft_status_set_stopping(struct weft_life *life, const char *reason);
void weft_status_set_waiting(struct weft_life *life, int err);
void weft_status_set_running(struct weft_life *life);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The RDMA device, as the PCI driver sees it.
 */
#ifndef HFI_VERBS_H
#define HFI_VERBS_H

#include "chip/chip.h"

/* Sets dev->ibdev. The chip must be stopped before the device is unregistered. */
int hfi_verbs_alloc(struct hfi_dev *dev);
int hfi_verbs_register(struct hfi_dev *dev);
void hfi_verbs_unregister(struct hfi_dev *dev);
void hfi_verbs_free(struct hfi_dev *dev);

/* For &struct hfi_upcalls */
int hfi_verbs_receive(struct hfi_port *port, struct hfi_receive *receive, int budget);
void hfi_verbs_send_room(struct hfi_port *port);
void hfi_verbs_port_event(struct hfi_port *port, enum hfi_port_event event);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * /dev/ipath: the user contexts, as the PCI driver sees them.
 */
#ifndef HFI_PSM_H
#define HFI_PSM_H

#include "chip/chip.h"

int hfi_user_register(struct hfi_dev *dev);
/* Closes every context. */
void hfi_user_unregister(struct hfi_dev *dev);

/* For &struct hfi_upcalls */
void hfi_user_port_event(struct hfi_port *port, enum hfi_port_event event);
void hfi_user_receive(struct hfi_ctxt *ctxt);
void hfi_user_send_error(struct hfi_ctxt *ctxt);

#endif

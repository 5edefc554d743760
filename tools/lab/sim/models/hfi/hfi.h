/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* QLogic TrueScale IBA7322, on boards with one port and with two. */
#ifndef WEFT_SIM_HFI_HFI_H
#define WEFT_SIM_HFI_HFI_H

#include "device.h"

extern const struct model hfi_model;
extern const struct model hfi_dual_model;

#endif

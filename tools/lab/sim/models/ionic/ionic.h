/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* AMD Pensando Ethernet adapters with RoCEv2. */
#ifndef WEFT_SIM_MODELS_IONIC_IONIC_H
#define WEFT_SIM_MODELS_IONIC_IONIC_H

#include "device.h"

extern const struct model ionic_model;
extern const struct model ionic_v1_model;

#endif

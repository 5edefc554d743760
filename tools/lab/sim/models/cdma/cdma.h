/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A CDMA engine behind the PCI binding of Documentation/families/cdma-binding.rst. */
#ifndef WEFT_SIM_MODELS_CDMA_CDMA_H
#define WEFT_SIM_MODELS_CDMA_CDMA_H

#include "device.h"

extern const struct model cdma_model;

#endif

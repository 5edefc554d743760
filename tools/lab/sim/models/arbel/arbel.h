/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Mellanox InfiniHost III in mem-free mode. */
#ifndef WEFT_SIM_ARBEL_ARBEL_H
#define WEFT_SIM_ARBEL_ARBEL_H

#include "device.h"

extern const struct model arbel_model;
extern const struct model sinai_model;

#endif

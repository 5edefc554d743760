/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which provider serves a device for which the system has one too. */
#ifndef WEFT_VERBS_MATCH_H
#define WEFT_VERBS_MATCH_H

#include "common.h"

#pragma GCC visibility push(hidden)

bool weft_match_device(const struct verbs_sysfs_dev *sysfs, const char *ours, const char *stock);

#pragma GCC visibility pop

#endif

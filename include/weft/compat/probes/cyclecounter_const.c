// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/timecounter.h>

u64 read(const struct cyclecounter *counter);
struct cyclecounter probe = { .read = read };

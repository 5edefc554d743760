// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/hrtimer.h>

typeof(hrtimer_setup) *probe = hrtimer_setup;

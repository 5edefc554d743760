// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/mm.h>

void (*probe)(struct vm_area_struct *, vm_flags_t, vm_flags_t) = vm_flags_mod;

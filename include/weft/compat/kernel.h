/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_COMPAT_KERNEL_H
#define WEFT_COMPAT_KERNEL_H

#include <linux/hrtimer.h>
#include <linux/pci.h>
#include <linux/slab.h>

#ifndef kzalloc_obj
#define kzalloc_obj(object)		kcalloc(1, sizeof(object), GFP_KERNEL)
#endif

#ifndef kzalloc_objs
#define kzalloc_objs(object, count)	kcalloc(count, (sizeof(object)), GFP_KERNEL)
#endif

#ifndef kvzalloc_objs
#define kvzalloc_objs(object, count)	kvcalloc(count, (sizeof(object)), GFP_KERNEL)
#endif

#ifndef __uninitialized
#if __has_attribute(__uninitialized__)
#define __uninitialized			__attribute__((__uninitialized__))
#else
#define __uninitialized
#endif
#endif

#ifndef HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync		del_timer_sync
#endif

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX			PCI_IRQ_LEGACY
#endif

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_COMPAT_DEVICE_H
#define WEFT_COMPAT_DEVICE_H

#include <linux/device.h>

#if defined(HAVE_DEVNODE_CONST)
#define WEFT_DEVNODE_CONST	const
#elif defined(HAVE_DEVNODE_PLAIN)
#define WEFT_DEVNODE_CONST
#else
#error "this kernel's class.devnode has a form we do not know"
#endif

/* Used like the adapters in verbs.h. */
#define WEFT_ADAPT_DEVNODE(devnode)								\
static char *WEFT_ADAPTED(devnode)(WEFT_DEVNODE_CONST struct device *device, umode_t *mode)	\
{												\
	return devnode(device, mode);								\
}

#endif

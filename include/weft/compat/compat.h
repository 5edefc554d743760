/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Drivers are written for the newest kernel. Kbuild includes this header before
 * each of their files, to make an older kernel look like it.
 *
 * A file probes/NAME.c that builds against the kernel defines HAVE_NAME. An
 * interface that is a macro needs no probe: #ifndef finds it.
 */
#ifndef WEFT_COMPAT_H
#define WEFT_COMPAT_H

#include <weft_probes.h>

#include <weft/compat/device.h>
#include <weft/compat/kernel.h>
#include <weft/compat/mm.h>
#include <weft/compat/module.h>
#include <weft/compat/net.h>
#include <weft/compat/port.h>
#include <weft/compat/udata.h>
#include <weft/compat/umem.h>
#include <weft/compat/verbs.h>

#endif

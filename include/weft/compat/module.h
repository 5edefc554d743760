/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_COMPAT_MODULE_H
#define WEFT_COMPAT_MODULE_H

/*
 * The namespace of weft_core's symbols, which are internal to this tree. Older kernels take a bare
 * word. They would accept a string too, but make its quotes part of the name.
 */
#ifdef HAVE_SYMBOL_NS_TOKEN
#define WEFT_CORE_NS	WEFT_INTERNAL
#else
#define WEFT_CORE_NS	"WEFT_INTERNAL"
#endif

#endif

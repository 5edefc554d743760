/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Messages on standard error, one line each. */
#ifndef WEFT_SIM_LOG_H
#define WEFT_SIM_LOG_H

#include "util.h"

#define EXIT_USAGE 2
#define EXIT_VIOLATION 3

__printf(1, 2) void log_line(const char *format, ...);
__printf(1, 2) __noreturn void die(const char *format, ...);
__printf(1, 2) __noreturn void die_usage(const char *format, ...);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Showing that a data path stays out of the kernel. */
#ifndef SELFTESTS_TRAP_H
#define SELFTESTS_TRAP_H

#include <stdbool.h>

/* From here on this thread's system calls go to @handler and are not made, but for its exit. */
void trap_system_calls(void (*handler)(int number));

/* Once in a case.  @work runs in a thread that cannot print, and returns whether all went well. */
void check_no_system_call(bool (*work)(void *argument), void *argument);

#endif

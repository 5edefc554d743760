/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The out-of-band channel of a program that runs on two hosts at once.  Each case has a TCP
 * connection of its own, so that one that fails or skips on either side ends on both, and the next
 * starts in step.
 */
#ifndef SELFTESTS_OOB_H
#define SELFTESTS_OOB_H

#include <stddef.h>

#define OOB_PURPOSE_SIZE 96

/* NULL on the server itself. */
extern const char *oob_server;
extern const char *oob_service;

#define OOB_CONNECT_OPTION \
	{ "connect", "HOST", "be the client of HOST, retrying until it listens", &oob_server }
#define OOB_PORT_OPTION { "tcp-port", "NUMBER", "for setting up (default: 18520)", &oob_service }

/* For a program's @prepare, and its @before_case.  Both sides must give the same @purpose. */
void oob_prepare(void);
void oob_open(const char *purpose);

void oob_exchange(void *mine, void *theirs, size_t length);
void oob_barrier(void);

#endif

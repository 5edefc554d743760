/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * For programs that run on two hosts at once.  Each case has a TCP connection of its own, so that
 * one that fails or skips on either side ends on both, and the next starts in step.
 */
#ifndef SELFTESTS_MEETING_H
#define SELFTESTS_MEETING_H

#include <stddef.h>

#define MEETING_PURPOSE_SIZE 96

/* NULL on the server itself. */
extern const char *meeting_server;
extern const char *meeting_service;

#define MEETING_CONNECT_OPTION \
	{ "connect", "HOST", "be the client of HOST, retrying until it listens", &meeting_server }
#define MEETING_PORT_OPTION \
	{ "tcp-port", "NUMBER", "for setting up (default: 18520)", &meeting_service }

/* For a program's @prepare, and its @before_case.  Both sides must give the same @purpose. */
void meeting_prepare(void);
void meeting_open(const char *purpose);

void meeting_exchange(void *mine, void *theirs, size_t length);
void meeting_barrier(void);

#endif

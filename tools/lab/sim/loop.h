/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The event loop, which is the only place where the simulator sleeps. */
#ifndef WEFT_SIM_LOOP_H
#define WEFT_SIM_LOOP_H

#include "util.h"

/* @ready may stop and free its own watch, but no other. */
struct watch {
	void (*ready)(struct watch *watch);
	int fd;
};

void loop_init(void);

/* Returns on SIGTERM or SIGINT. */
void loop_run(void);

void watch_start(struct watch *watch, int fd);
void watch_stop(struct watch *watch);

/* Whether @ready is also called when the descriptor has room for output. */
void watch_output(struct watch *watch, bool wanted);

/* Listens on a Unix stream socket; @ready is called when there is a client to accept. */
void watch_listen(struct watch *watch, const char *path);

/* Returns a non-blocking descriptor, or -1. */
int watch_accept(struct watch *listener);

#endif

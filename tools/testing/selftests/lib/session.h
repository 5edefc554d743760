/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An endpoint that is connected to one on the other host. */
#ifndef SELFTESTS_SESSION_H
#define SELFTESTS_SESSION_H

#include "endpoint.h"

struct session {
	struct rig *rig;
	struct endpoint *ep;
	uint64_t peer_buffer;
	uint32_t peer_rkey;
	/* For a program that shadows the other's buffer too, by making the same random choices. */
	uint8_t *peer_expected;
};

/* Returns a seed that is the same on both sides. */
uint64_t session_connect(struct session *session);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Packet capture, as pcapng because one file holds both kinds of link. */
#ifndef WEFT_SIM_FABRIC_CAPTURE_H
#define WEFT_SIM_FABRIC_CAPTURE_H

#include "util.h"

enum capture_link {
	CAPTURE_INFINIBAND,
	CAPTURE_ETHERNET,
};

void capture_open(const char *path);

/* Has capture_close() write the start of the last packets to @path. */
void capture_keep_last(const char *path);
void capture_close(void);

/* An InfiniBand packet ends with its ICRC. */
void capture_packet(enum capture_link link, const void *data, u32 len);

#endif

/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The control socket: one line of text in, "ok" or "error: why" out. */
#ifndef WEFT_SIM_CONTROL_H
#define WEFT_SIM_CONTROL_H

void control_listen(const char *path);

#endif

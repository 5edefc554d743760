/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The control socket: one line of text in, "ok" or "error: why" out. */
#ifndef WEFT_SIM_CONTROL_CONTROL_H
#define WEFT_SIM_CONTROL_CONTROL_H

void control_listen(const char *path);

/* Carries out one line. Returns NULL, or why it failed; any other answer is written to @fd. */
const char *control_run(int fd, char *line);

#endif

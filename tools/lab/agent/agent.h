/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * weft-agent is a guest's first process, so nothing that a script does can end it. It mounts the
 * root, and then does what the host asks over a virtio port. weftlab/frames.py is the other end.
 */
#ifndef WEFT_AGENT_H
#define WEFT_AGENT_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <unistd.h>

#define REQUEST_SOCKET "/run/weft/lab"
#define HOST_FILES "/run/weft/host"

/* The first process cannot end without a panic, which the host reports with this message. */
static inline long must_succeed(long result, const char *call)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", call);
	return result;
}

#define must(call) must_succeed(call, #call)

enum frame_type {
	/* From the host */
	FRAME_RUN,
	FRAME_INPUT, /* an empty one ends the input */
	FRAME_SIGNAL,
	FRAME_RESIZE,
	FRAME_ANSWER,
	FRAME_MOUNT,
	FRAME_POWER_OFF,
	/* From either: one frame of input or output has been taken. */
	FRAME_ACK,
	/* From the guest */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EXIT,
	FRAME_CLOSED, /* nothing can write to the command's output any more */
	FRAME_REQUEST,
};

/* Little-endian. A channel is one command, or one request. */
struct frame {
	uint32_t type;
	uint32_t channel;
	uint32_t len;
};

/* @ready is called when @fd has one of @events, and may free this watch or any other. */
struct watch {
	int fd;
	short events;
	void (*ready)(struct watch *watch, short events);
	void *owner;

	LIST_ENTRY(watch) entry;
};

/* main.c */
void watch_start(struct watch *watch);
void watch_close(struct watch *watch);
void send_frame(enum frame_type type, uint32_t channel, const void *data, uint32_t len);

/* io.c */
void read_all(int fd, void *data, size_t len);
bool write_all(int fd, const void *data, size_t len);
void *allocate(size_t size);
void make_directories(const char *path);

/* resume.c */
void await_resume(void);

/* boot.c */
void boot(void);
int open_port(const char *name);

/* commands.c. @data belongs to the callee. */
void command_frame(const struct frame *frame, char *data);
void commands_reap(void);
void child_reset(void);

/* files.c */
void files_start(void);
void files_mount(const char *name, const char *path);

/* requests.c */
void requests_listen(void);
void request_answer(uint32_t channel, const char *text, uint32_t len);
int request_send(char **words);

/* services.c */
void ssh_listen(void);
int print_uevents(void);

#endif

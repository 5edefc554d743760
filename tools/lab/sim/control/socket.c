// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The connections to the control socket, each of which carries one line. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "control/control.h"
#include "loop.h"

struct client {
	struct watch watch;
	size_t len;
	char line[256];
};

static void client_ready(struct watch *watch)
{
	struct client *client = container_of(watch, struct client, watch);
	size_t room = sizeof(client->line) - 1 - client->len;
	int fd = watch->fd;
	ssize_t got = read(fd, client->line + client->len, room);
	const char *error;

	if (got < 0 && errno == EAGAIN)
		return;

	if (got > 0 && !memchr(client->line + client->len, '\n', got)) {
		client->len += got;
		if ((size_t)got < room)
			return;
		error = "line too long";
	} else {
		client->line[strcspn(client->line, "\r\n")] = '\0';
		error = control_run(fd, client->line);
	}

	if (error)
		dprintf(fd, "error: %s\n", error);
	else
		dprintf(fd, "ok\n");
	watch_stop(watch);
	close(fd);
	free(client);
}

static void listener_ready(struct watch *listener)
{
	int fd = watch_accept(listener);
	struct client *client;

	if (fd < 0)
		return;
	client = xzalloc(sizeof(*client));
	client->watch.ready = client_ready;
	watch_start(&client->watch, fd);
}

void control_listen(const char *path)
{
	static struct watch listener = { .ready = listener_ready };

	watch_listen(&listener, path);
}

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The host's folders. It serves them by FUSE, whose messages cross a port of their own. */
#include <linux/fuse.h>
#include <pthread.h>
#include <sys/mount.h>

#include "agent.h"

/* The host allows writes of 128 KiB, and the kernel's reads are no longer. */
#define MESSAGE_SIZE (132 * 1024)

static int fuse, port;

static void *relay_requests(void *unused)
{
	static char message[MESSAGE_SIZE];

	for (;;) {
		ssize_t len = read(fuse, message, sizeof(message));

		/* A script may have unmounted it by force. */
		if (len < 0 && errno == ENODEV)
			return NULL;
		if (len > 0 && !write_all(port, message, len))
			err(EXIT_FAILURE, "cannot reach the host's files");
	}
}

static void *relay_replies(void *unused)
{
	static struct {
		struct fuse_out_header header;
		char rest[MESSAGE_SIZE];
	} message;

	for (;;) {
		read_all(port, &message.header, sizeof(message.header));
		if (message.header.len - sizeof(message.header) > sizeof(message.rest))
			errx(EXIT_FAILURE, "the host's reply is too long");
		read_all(port, message.rest, message.header.len - sizeof(message.header));
		/* The kernel refuses the reply to a process that has been killed meanwhile. */
		write_all(fuse, &message, message.header.len);
	}
	return NULL;
}

void files_start(void)
{
	pthread_t thread;
	char options[128];

	port = open_port("files");
	fuse = must(open("/dev/fuse", O_RDWR | O_CLOEXEC));
	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other",
		 fuse);
	must(mount("host", HOST_FILES, "fuse", 0, options));
	if (pthread_create(&thread, NULL, relay_requests, NULL) ||
	    pthread_create(&thread, NULL, relay_replies, NULL))
		errx(EXIT_FAILURE, "cannot start a thread");
}

void files_mount(const char *name, const char *path)
{
	char source[64];

	snprintf(source, sizeof(source), HOST_FILES "/%s", name);
	make_directories(path);
	if (mount(source, path, NULL, MS_BIND, NULL))
		err(EXIT_FAILURE, "cannot share %s", path);
}

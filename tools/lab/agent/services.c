// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The little of inetd and udev that a guest needs. */
#include <linux/netlink.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "agent.h"

#define SSH_PORT 22
#define SSHD "/usr/sbin/sshd"
#define UEVENT_QUEUE_BYTES (8 << 20)

/* A guest that nobody connects to does not pay for starting sshd. */
static void ssh_ready(struct watch *listener, short events)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC);

	if (fd >= 0 && !fork()) {
		setsid();
		child_reset();
		dup2(fd, STDIN_FILENO);
		dup2(fd, STDOUT_FILENO);
		execl(SSHD, SSHD, "-i", "-e", "-f", HOST_FILES "/sshd_config", NULL);
		err(EXIT_FAILURE, SSHD);
	}
	close(fd);
}

void ssh_listen(void)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6, .sin6_port = htons(SSH_PORT) };
	static struct watch listener = { .events = POLLIN, .ready = ssh_ready };
	struct sockaddr_in address4 = { .sin_family = AF_INET, .sin_port = htons(SSH_PORT) };
	int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;

	/* The kernel's command line can turn IPv6 off. */
	listener.fd = socket(AF_INET6, type, 0);
	if (listener.fd >= 0) {
		must(bind(listener.fd, (struct sockaddr *)&address, sizeof(address)));
	} else {
		listener.fd = must(socket(AF_INET, type, 0));
		must(bind(listener.fd, (struct sockaddr *)&address4, sizeof(address4)));
	}
	must(listen(listener.fd, SOMAXCONN));
	watch_start(&listener);
}

/* Prints "ACTION SUBSYSTEM PATH" for each, after an empty line that says that it is listening. */
int print_uevents(void)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int fd = must(socket(AF_NETLINK, SOCK_DGRAM, NETLINK_KOBJECT_UEVENT));
	int room = UEVENT_QUEUE_BYTES;
	char event[4096];

	must(setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
	must(bind(fd, (struct sockaddr *)&address, sizeof(address)));
	setlinebuf(stdout);
	puts("");

	for (;;) {
		ssize_t len = recv(fd, event, sizeof(event) - 1, 0);
		char action[16], subsystem[32];
		const char *field;

		if (len <= 0)
			continue;
		event[len] = '\0';
		field = memmem(event, len, "\0SUBSYSTEM=", sizeof("SUBSYSTEM="));
		if (field && sscanf(field + 1, "SUBSYSTEM=%31s", subsystem) == 1 &&
		    (!strcmp(subsystem, "net") || !strcmp(subsystem, "infiniband")) &&
		    sscanf(event, "%15[^@]", action) == 1)
			printf("%s %s /sys%s\n", action, subsystem, event + strlen(action) + 1);
	}
}

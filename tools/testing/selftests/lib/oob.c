// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <err.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "check.h"
#include "oob.h"
#include "util.h"

#define PEER_WAIT_MS 90000

enum tag {
	TAG_HELLO = 'H',
	TAG_DATA = 'A',
	TAG_BARRIER = 'B',
	TAG_SKIP = 'S',
};

const char *oob_server;
const char *oob_service = "18520";

static int listener = -1;
static int channel = -1;

static void read_exactly(void *buffer, size_t length)
{
	if (!wait_readable(channel, PEER_WAIT_MS))
		fail("the peer does not answer");
	if (recv(channel, buffer, length, MSG_WAITALL) != (ssize_t)length)
		fail("the peer has given up; its output says why");
}

static void send_tagged(char tag, void *buffer, size_t length)
{
	struct iovec parts[] = { { &tag, 1 }, { buffer, length } };
	struct msghdr header = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	/* If the peer has gone, the read that follows reports it. */
	sendmsg(channel, &header, MSG_NOSIGNAL);
}

static void exchange(enum tag tag, void *mine, void *theirs, size_t length)
{
	char their_tag;

	send_tagged(tag, mine, length);
	read_exactly(&their_tag, 1);
	if (their_tag == TAG_SKIP)
		skip("the peer's device cannot do this");
	check_eq(their_tag, tag);
	if (length)
		read_exactly(theirs, length);
}

void oob_exchange(void *mine, void *theirs, size_t length)
{
	exchange(TAG_DATA, mine, theirs, length);
}

void oob_barrier(void)
{
	exchange(TAG_BARRIER, NULL, NULL, 0);
}

static void pass_on_skip(int status, void *unused)
{
	char discard[256];

	if (status != VERDICT_SKIP)
		return;

	/* Closing with input unread would reset the connection and lose the tag. */
	send_tagged(TAG_SKIP, NULL, 0);
	shutdown(channel, SHUT_WR);
	while (wait_readable(channel, WAIT_TIMEOUT_MS) &&
	       read(channel, discard, sizeof(discard)) > 0)
		continue;
}

static struct addrinfo *resolve(const char *host)
{
	struct addrinfo hints = { .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM };
	struct addrinfo *list;
	int err = getaddrinfo(host, oob_service, &hints, &list);

	if (err)
		errx(VERDICT_FAIL, "%s port %s: %s", host, oob_service, gai_strerror(err));
	return list;
}

static int listen_on(const char *host)
{
	struct addrinfo *local = resolve(host);
	int fd = socket(local->ai_family, SOCK_STREAM, 0);
	int on = 1;

	if (fd < 0)
		return -1;
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on));
	if (bind(fd, local->ai_addr, local->ai_addrlen) || listen(fd, 1))
		err(VERDICT_FAIL, "cannot listen on port %s", oob_service);
	return fd;
}

static int connect_to_server(void)
{
	uint64_t deadline = now_ms() + PEER_WAIT_MS;
	struct addrinfo *list = resolve(oob_server);

	do {
		for (struct addrinfo *remote = list; remote; remote = remote->ai_next) {
			int fd = socket(remote->ai_family, SOCK_STREAM, 0);

			if (fd < 0)
				continue;
			if (!connect(fd, remote->ai_addr, remote->ai_addrlen))
				return fd;
			close(fd);
		}
		sleep_ms(100);
	} while (now_ms() < deadline);
	fail("nothing listens on %s port %s", oob_server, oob_service);
}

static int accept_client(void)
{
	if (!wait_readable(listener, PEER_WAIT_MS))
		fail("no client came");
	return accept(listener, NULL, NULL);
}

void oob_prepare(void)
{
	if (oob_server)
		return;

	listener = listen_on("::");
	if (listener < 0)
		listener = listen_on("0.0.0.0");
	check(listener >= 0);
}

void oob_open(const char *purpose)
{
	char mine[OOB_PURPOSE_SIZE] = {}, theirs[sizeof(mine) + 1] = {};
	int on = 1;

	channel = oob_server ? connect_to_server() : accept_client();
	check(channel >= 0);
	setsockopt(channel, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	on_exit(pass_on_skip, NULL);

	snprintf(mine, sizeof(mine), "%s", purpose);
	exchange(TAG_HELLO, mine, theirs, sizeof(mine));
	if (strcmp(mine, theirs))
		fail("the peer runs '%s'; give both sides the same options", theirs);
}

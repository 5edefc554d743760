// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What programs in the guest ask of the host. Each connection to the socket carries one line. Its
 * answer is any lines of text, and then "ok" or "error: REASON".
 */
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "agent.h"

#define LINE_SIZE 4096

struct request {
	struct watch watch;
	uint32_t channel;
	size_t len;
	char line[LINE_SIZE];

	LIST_ENTRY(request) entry;
};

static const struct sockaddr_un address = { AF_UNIX, REQUEST_SOCKET };
static LIST_HEAD(, request) requests;

static void request_free(struct request *request)
{
	watch_close(&request->watch);
	LIST_REMOVE(request, entry);
	free(request);
}

static void request_ready(struct watch *watch, short events)
{
	struct request *request = watch->owner;
	ssize_t got = read(watch->fd, request->line + request->len, LINE_SIZE - request->len);

	if (got <= 0) {
		request_free(request);
		return;
	}
	request->len += got;
	if (request->line[request->len - 1] == '\n' || request->len == LINE_SIZE) {
		send_frame(FRAME_REQUEST, request->channel, request->line, request->len);
		watch->events = 0;
	}
}

/* Its caller may have been killed since. Answers fit in the socket's buffer. */
void request_answer(uint32_t channel, const char *text, uint32_t len)
{
	struct request *request;

	LIST_FOREACH(request, &requests, entry)
		if (request->channel == channel)
			break;
	if (!request)
		return;
	write_all(request->watch.fd, text, len);
	request_free(request);
}

static void listener_ready(struct watch *listener, short events)
{
	int fd = accept4(listener->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
	struct request *request;
	static uint32_t count;

	if (fd < 0)
		return;
	request = allocate(sizeof(*request));
	request->channel = count++;
	request->watch = (struct watch){ fd, POLLIN, request_ready, request };
	LIST_INSERT_HEAD(&requests, request, entry);
	watch_start(&request->watch);
}

void requests_listen(void)
{
	static struct watch listener = { .events = POLLIN, .ready = listener_ready };

	listener.fd = must(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	must(bind(listener.fd, (const struct sockaddr *)&address, sizeof(address)));
	must(chmod(REQUEST_SOCKET, 0666));
	must(listen(listener.fd, SOMAXCONN));
	watch_start(&listener);
}

int request_send(char **words)
{
	int fd = must(socket(AF_UNIX, SOCK_STREAM, 0));
	FILE *lab = fdopen(fd, "r");
	char line[LINE_SIZE];
	size_t len = 0;

	for (char **word = words; *word; word++) {
		len += snprintf(line + len, sizeof(line) - len, "%s ", *word);
		if (len >= sizeof(line))
			errx(EXIT_FAILURE, "the request is longer than %d bytes", LINE_SIZE);
	}
	for (char *end = line; (end = strpbrk(end, "\r\n"));)
		*end = ' ';
	line[len - 1] = '\n';
	must(connect(fd, (const struct sockaddr *)&address, sizeof(address)));
	write_all(fd, line, len);

	while (fgets(line, sizeof(line), lab)) {
		if (!strcmp(line, "ok\n"))
			return EXIT_SUCCESS;
		if (!strncmp(line, "error:", strlen("error:"))) {
			fprintf(stderr, "weft-%s:%s", words[0], line + strlen("error:"));
			break;
		}
		fputs(line, stdout);
	}
	return EXIT_FAILURE;
}

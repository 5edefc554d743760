// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * cdma-copy: copies a file between two hosts with libcdma.
 *
 * TCP carries only the description of the receiver's buffer, and a byte each time that is free
 * again. The data goes as one-sided writes, each of which also stores a word that the receiver is
 * watching.
 */
#include <endian.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cdma_u_lib.h>

#define CHUNK (1024 * 1024)
#define PATIENCE_MS 60000

/* The same on both sides. The notify word counts chunks, and @length is 0 after the last. */
struct buffer {
	_Atomic uint64_t chunks;
	struct message {
		uint64_t length;
		char data[CHUNK];
	} message;
};

/* What a peer needs to reach a segment, big-endian. */
struct segment_info {
	uint64_t address;
	uint32_t eid, tid, token, unused;
};

static struct buffer buffer;

static struct dma_context *open_context(void)
{
	uint32_t count;
	struct dma_device *devices = dma_get_device_list(&count);
	struct dma_context *context;

	if (!devices)
		err(EXIT_FAILURE, "cannot open a device in /dev/cdma");
	context = dma_create_context(&devices[0]);
	if (!context)
		err(EXIT_FAILURE, "cannot create a context on %s", devices[0].name);
	return context;
}

static struct dma_seg *register_buffer(struct dma_context *context)
{
	struct dma_seg_cfg config = {
		.addr = (uintptr_t)&buffer,
		.len = sizeof(buffer),
		.token_value_valid = true,
	};
	struct dma_seg *segment;

	/* Whoever knows the token may read and write the buffer. */
	if (getentropy(&config.token_value, sizeof(config.token_value)))
		err(EXIT_FAILURE, "cannot make a token");
	segment = dma_register_seg(context, &config);
	if (!segment)
		err(EXIT_FAILURE, "cannot register %zu bytes", sizeof(buffer));
	return segment;
}

static int meet(const char *host, const char *port, bool listening)
{
	struct addrinfo hints = { .ai_socktype = SOCK_STREAM }, *list;
	int error = getaddrinfo(host, port, &hints, &list), on = 1;

	if (error)
		errx(EXIT_FAILURE, "%s port %s: %s", host, port, gai_strerror(error));
	for (const struct addrinfo *at = list; at; at = at->ai_next) {
		int fd = socket(at->ai_family, at->ai_socktype, 0);

		if (!listening && !connect(fd, at->ai_addr, at->ai_addrlen))
			return fd;
		if (listening && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) &&
		    !bind(fd, at->ai_addr, at->ai_addrlen) && !listen(fd, 1))
			return accept(fd, NULL, NULL);
		error = errno;
		close(fd);
	}
	errx(EXIT_FAILURE, "%s port %s: %s", host, port, strerror(error));
}

static void send_all(int link, const void *what, size_t size)
{
	if (send(link, what, size, MSG_NOSIGNAL) != (ssize_t)size)
		err(EXIT_FAILURE, "the peer has gone");
}

static void receive_all(int link, void *what, size_t size)
{
	if (recv(link, what, size, MSG_WAITALL) != (ssize_t)size)
		errx(EXIT_FAILURE, "the peer has gone");
}

/* The target of a write gets no completion, so it can only look. */
static void await_chunk(int link, uint64_t number)
{
	struct pollfd hangup = { .fd = link, .events = POLLIN };

	while (le64toh(buffer.chunks) != number)
		if (poll(&hangup, 1, 1) > 0)
			errx(EXIT_FAILURE, "the peer has gone");
}

static void receive_file(struct dma_context *context, struct dma_seg *segment, int link)
{
	struct segment_info segment_info = {
		.address = htobe64(segment->sva),
		.eid = htobe32(context->dma_dev->attr.eu.eid.dw0),
		.tid = htobe32(segment->tid),
		.token = htobe32(segment->token_value),
	};
	uint64_t number = 0, length;

	send_all(link, &segment_info, sizeof(segment_info));
	do {
		await_chunk(link, ++number);
		length = le64toh(buffer.message.length);
		if (length > CHUNK)
			errx(EXIT_FAILURE, "the peer claims a chunk of %" PRIu64 " bytes", length);
		if (fwrite(buffer.message.data, 1, length, stdout) != length || fflush(stdout))
			err(EXIT_FAILURE, "cannot write the output");
		send_all(link, "", 1);
	} while (length);
}

/* A segment is a plain description, so a narrowed copy stands for a part of it. */
static struct dma_seg part(const struct dma_seg *whole, size_t offset, size_t length)
{
	struct dma_seg segment = *whole;

	segment.sva += offset;
	segment.len = length;
	return segment;
}

static void send_chunk(struct dma_queue *queue, struct dma_seg *theirs, struct dma_seg *ours,
		       uint64_t number, size_t length)
{
	size_t start = offsetof(struct buffer, message);
	size_t size = offsetof(struct message, data) + length;
	struct dma_seg from = part(ours, start, size), to = part(theirs, start, size);
	struct dma_seg notify = part(theirs, offsetof(struct buffer, chunks), sizeof(number));
	struct dma_cr record;
	int count;

	buffer.message.length = htole64(length);
	if (dma_write_with_notify(queue, &to, &from, &notify, number) != DMA_STATUS_OK)
		err(EXIT_FAILURE, "cannot post a write");
	count = dma_wait_queue(queue, 1, PATIENCE_MS, &record);
	if (count != 1)
		err(EXIT_FAILURE, "no completion");
	if (record.status != DMA_CR_SUCCESS)
		errx(EXIT_FAILURE, "a write ended with status %d", record.status);
}

static void send_file(struct dma_context *context, struct dma_seg *ours, int link)
{
	struct queue_cfg path = { .queue_depth = 1, .event_mode = true };
	struct dma_seg_cfg import = { .len = sizeof(buffer), .token_value_valid = true };
	struct dma_queue *queue;
	struct dma_seg *theirs;
	uint64_t number = 0;
	struct segment_info segment_info;
	size_t length;
	char stored;

	receive_all(link, &segment_info, sizeof(segment_info));
	path.rmt_eid.dw0 = be32toh(segment_info.eid);
	import.addr = be64toh(segment_info.address);
	import.tid = be32toh(segment_info.tid);
	import.token_value = be32toh(segment_info.token);
	theirs = dma_import_seg(&import);
	queue = theirs ? dma_alloc_queue(context, &path) : NULL;
	if (!queue)
		err(EXIT_FAILURE, "cannot reach EID %u", path.rmt_eid.dw0);

	do {
		length = fread(buffer.message.data, 1, CHUNK, stdin);
		if (ferror(stdin))
			err(EXIT_FAILURE, "cannot read the input");
		send_chunk(queue, theirs, ours, ++number, length);
		receive_all(link, &stored, sizeof(stored));
	} while (length);
	dma_free_queue(queue);
	dma_unimport_seg(theirs);
}

int main(int argc, char **argv)
{
	bool receiving = argc > 1 && !strcmp(argv[1], "receive");
	bool help = argc == 2 && (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"));
	struct dma_context *context;
	struct dma_seg *segment;
	int link;

	if (argc != 4 || (!receiving && strcmp(argv[1], "send"))) {
		fputs("usage: cdma-copy receive HOST PORT >FILE   listen on this host's address\n"
		      "       cdma-copy send HOST PORT <FILE      copy to the receiver there\n",
		      help ? stdout : stderr);
		return help ? EXIT_SUCCESS : 2;
	}

	context = open_context();
	segment = register_buffer(context);
	link = meet(argv[2], argv[3], receiving);
	if (receiving)
		receive_file(context, segment, link);
	else
		send_file(context, segment, link);
	dma_unregister_seg(context, segment);
	dma_delete_context(context);
	return EXIT_SUCCESS;
}

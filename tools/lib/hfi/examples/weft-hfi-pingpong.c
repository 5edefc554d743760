// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Bounces packets off a server, compares what comes back, and reports the latency. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft_hfi.h>

#define EXIT_USAGE 2
#define TIMEOUT_MS 10000
#define LONGEST 10240

static const char usage[] =
	"Usage: weft-hfi-pingpong [OPTION]...              be the server, and print its address\n"
	"       weft-hfi-pingpong [OPTION]... LID:CONTEXT  be its client\n"
	"  -u, --unit N          the adapter qibN, or else hfi1_N (default: any)\n"
	"  -o, --omni-path       pass over TrueScale adapters\n"
	"  -p, --port N          its port (default: any that is active)\n"
	"  -l, --large-buffers   ask for send buffers of 4 KiB\n"
	"  -n, --count N         the client's number of round trips (default: 1000)\n"
	"  -s, --size BYTES      its payload, a multiple of 4 (default: 64)\n"
	"  -c, --checksum        add a checksum to it\n"
	"  -h, --help            show this text\n";

static const char *const ordering_names[] = {
	[WEFT_HFI_IN_ORDER] = "in order",     [WEFT_HFI_FORCED_ORDER] = "forced order",
	[WEFT_HFI_TRIGGER_2K] = "2k trigger", [WEFT_HFI_TRIGGER_4K] = "4k trigger",
	[WEFT_HFI_BLOCKS] = "blocks",
};

static long parse_long(const char *what, const char *text, long low, long high)
{
	char *end;
	long value = strtol(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);

	if (end == text || *end || value < low || value > high)
		errx(EXIT_USAGE, "%s must be a number from %ld to %ld, not '%s'", what, low, high,
		     text);
	return value;
}

static struct weft_hfi_address parse_address(char *text)
{
	char *lid = strsep(&text, ":");

	if (!text)
		errx(EXIT_USAGE, "'%s' is not an address; the server prints its LID:CONTEXT", lid);
	return (struct weft_hfi_address){ .lid = parse_long("the LID", lid, 1, 0xbfff),
					  .context =
						  parse_long("the context", text, 0, UINT8_MAX) };
}

/* A packet's tag is the number of those still to come. */
static void serve(struct weft_hfi *hfi)
{
	struct weft_hfi_envelope envelope;
	char payload[LONGEST];
	int timeout_ms = WEFT_HFI_FOREVER;

	do {
		ssize_t length =
			weft_hfi_receive(hfi, &envelope, payload, sizeof(payload), timeout_ms);

		if (length < 0 && errno == EAGAIN)
			errx(EXIT_FAILURE, "the client has stopped sending");
		if (length < 0 || weft_hfi_send(hfi, &envelope, payload, length, TIMEOUT_MS))
			err(EXIT_FAILURE, "cannot return a packet");
		timeout_ms = TIMEOUT_MS;
	} while (envelope.tag);
}

static void round_trip(struct weft_hfi *hfi, const struct weft_hfi_envelope *envelope, size_t size)
{
	unsigned char sent[LONGEST], returned[LONGEST];
	struct weft_hfi_envelope reply;
	ssize_t length;

	for (size_t i = 0; i < size; i++)
		sent[i] = envelope->tag + i + i / 256;
	if (weft_hfi_send(hfi, envelope, sent, size, TIMEOUT_MS))
		err(EXIT_FAILURE, "cannot send %zu bytes", size);

	length = weft_hfi_receive(hfi, &reply, returned, sizeof(returned), TIMEOUT_MS);
	if (length < 0 && errno == EAGAIN)
		errx(EXIT_FAILURE, "no answer; is the server running at that address?");
	if (length < 0)
		err(EXIT_FAILURE, "cannot receive");
	if (reply.tag != envelope->tag || (size_t)length != size || memcmp(sent, returned, size))
		errx(EXIT_FAILURE, "what came back is not what was sent");
}

static void call(struct weft_hfi *hfi, struct weft_hfi_envelope *envelope, size_t size, long count)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (envelope->tag = count; envelope->tag--;)
		round_trip(hfi, envelope, size);
	clock_gettime(CLOCK_MONOTONIC, &end);

	printf("%ld round trips of %zu bytes, %.2f us each\n", count, size,
	       ((end.tv_sec - start.tv_sec) * 1e6 + (end.tv_nsec - start.tv_nsec) / 1e3) / count);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "unit", required_argument, NULL, 'u' },
		{ "omni-path", no_argument, NULL, 'o' },
		{ "port", required_argument, NULL, 'p' },
		{ "large-buffers", no_argument, NULL, 'l' },
		{ "count", required_argument, NULL, 'n' },
		{ "size", required_argument, NULL, 's' },
		{ "checksum", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{},
	};
	int key, unit = WEFT_HFI_ANY_UNIT, port = WEFT_HFI_ANY_PORT, flags = 0;
	struct weft_hfi_envelope envelope = {};
	long count = 1000, size = 64;
	struct weft_hfi_info info;
	struct weft_hfi *hfi;

	while ((key = getopt_long(argc, argv, "u:op:ln:s:ch", options, NULL)) != -1) {
		switch (key) {
		case 'u':
			unit = parse_long("--unit", optarg, 0, INT_MAX);
			break;
		case 'o':
			flags |= WEFT_HFI_OMNI_PATH;
			break;
		case 'p':
			port = parse_long("--port", optarg, 1, 2);
			break;
		case 'l':
			flags |= WEFT_HFI_LARGE_BUFFERS;
			break;
		case 'n':
			count = parse_long("--count", optarg, 1, INT_MAX);
			break;
		case 's':
			size = parse_long("--size", optarg, 0, LONGEST);
			break;
		case 'c':
			envelope.flags = WEFT_HFI_CHECKSUM;
			break;
		case 'h':
			fputs(usage, stdout);
			return EXIT_SUCCESS;
		default:
			errx(EXIT_USAGE, "--help lists the options");
		}
	}
	if (size % 4)
		errx(EXIT_USAGE, "--size must be a multiple of 4");
	if (optind + 1 < argc)
		errx(EXIT_USAGE, "unexpected argument '%s'", argv[optind + 1]);
	if (optind < argc)
		envelope.peer = parse_address(argv[optind]);

	hfi = weft_hfi_open(unit, port, flags);
	if (!hfi)
		err(EXIT_FAILURE, "cannot open a context of a TrueScale or Omni-Path adapter");
	weft_hfi_query(hfi, &info);
	printf("%u:%u on %s%u port %u, %s, up to %zu bytes\n", info.address.lid,
	       info.address.context, info.ordering == WEFT_HFI_BLOCKS ? "hfi1_" : "qib", info.unit,
	       info.port, ordering_names[info.ordering], info.max_length);
	fflush(stdout);

	if (envelope.peer.lid)
		call(hfi, &envelope, size, count);
	else
		serve(hfi);
	weft_hfi_close(hfi);
	return EXIT_SUCCESS;
}

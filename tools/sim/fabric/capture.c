// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <sys/time.h>

#include "fabric/capture.h"
#include "log.h"

#define PCAPNG_SECTION 0x0a0d0d0a
#define PCAPNG_INTERFACE 1
#define PCAPNG_PACKET 6
#define PCAPNG_BYTE_ORDER 0x1a2b3c4d

#define LINKTYPE_ETHERNET 1
#define LINKTYPE_INFINIBAND 247

static FILE *capture;

static void put_block(u32 type, const void *fixed, u32 fixed_len, const void *data, u32 len)
{
	u32 total = 3 * sizeof(u32) + fixed_len + ALIGN(len, 4);
	static const u8 padding[3];

	fwrite(&type, sizeof(type), 1, capture);
	fwrite(&total, sizeof(total), 1, capture);
	fwrite(fixed, fixed_len, 1, capture);
	if (len) {
		fwrite(data, len, 1, capture);
		fwrite(padding, -len % 4, 1, capture);
	}
	fwrite(&total, sizeof(total), 1, capture);
}

static void put_interface(u16 link_type)
{
	struct {
		u16 link_type, reserved;
		u32 snap_len;
	} interface = { .link_type = link_type };

	put_block(PCAPNG_INTERFACE, &interface, sizeof(interface), NULL, 0);
}

void capture_open(const char *path)
{
	struct {
		u32 byte_order;
		u16 major, minor;
		s64 length;
	} section = { .byte_order = PCAPNG_BYTE_ORDER, .major = 1, .length = -1 };

	capture = fopen(path, "we");
	if (!capture)
		die("cannot write %s: %m", path);
	put_block(PCAPNG_SECTION, &section, sizeof(section), NULL, 0);

	/* Packets name their interface by position, so these follow enum capture_link. */
	put_interface(LINKTYPE_INFINIBAND);
	put_interface(LINKTYPE_ETHERNET);
}

void capture_close(void)
{
	if (capture && (ferror(capture) || fclose(capture)))
		die("cannot write the capture: %m");
	capture = NULL;
}

bool capture_enabled(void)
{
	return capture;
}

void capture_packet(enum capture_link link, const void *data, u32 len)
{
	struct {
		u32 interface, usec_high, usec_low, captured_len, len;
	} header = { .interface = link, .captured_len = len, .len = len };
	struct timeval now;
	u64 usec;

	if (!capture)
		return;

	gettimeofday(&now, NULL);
	usec = now.tv_sec * 1000000ULL + now.tv_usec;
	header.usec_high = usec >> 32;
	header.usec_low = usec;
	put_block(PCAPNG_PACKET, &header, sizeof(header), data, len);
}

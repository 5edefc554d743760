// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <sys/time.h>

#include "fabric/capture.h"
#include "fabric/ib_packet.h"
#include "log.h"
#include "sched.h"

#define PCAPNG_SECTION 0x0a0d0d0a
#define PCAPNG_INTERFACE 1
#define PCAPNG_PACKET 6
#define PCAPNG_BYTE_ORDER 0x1a2b3c4d

#define LINKTYPE_ETHERNET 1
#define LINKTYPE_ERF 197

/* Wireshark dissects InfiniBand only inside Endace records, which is how ibdump writes it. */
#define ERF_TYPE_INFINIBAND 21
#define ERF_VARYING_LENGTH BIT(2)

struct erf_header {
	__le64 seconds; /* with 32 bits of fraction */
	u8 type;
	u8 flags;
	__be16 record_len;
	__be16 losses;
	__be16 wire_len;
};

#define USEC_PER_SEC 1000000ULL

#define LAST_PACKETS 256
/* Enough for a whole management datagram */
#define KEPT_LEN 384

static FILE *capture;

static const char *last_path;
static u64 last_count;
static struct kept_packet {
	enum capture_link link;
	u32 len;
	u64 time;
	u8 data[KEPT_LEN];
} last[LAST_PACKETS];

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
	put_interface(LINKTYPE_ERF);
	put_interface(LINKTYPE_ETHERNET);
}

void capture_keep_last(const char *path)
{
	last_path = path;
}

/* @data has the first @kept of the packet's @len bytes, which was sent at the simulator's @time. */
static void put_packet(enum capture_link link, const u8 *data, u32 kept, u32 len, u64 time)
{
	struct {
		u32 interface, usec_high, usec_low, captured_len, len;
		struct erf_header erf;
	} __packed header = { .interface = link };
	u32 erf_len = link == CAPTURE_INFINIBAND ? sizeof(header.erf) : 0;
	u8 *whole = xmalloc(kept + IB_VCRC_LEN);
	struct timeval now;
	u64 usec;

	memcpy(whole, data, kept);
	if (link == CAPTURE_INFINIBAND) {
		__le16 vcrc = ib_vcrc(data, kept);

		memcpy(whole + kept, &vcrc, IB_VCRC_LEN);
		kept += kept == len ? IB_VCRC_LEN : 0;
		len += IB_VCRC_LEN;
	}

	gettimeofday(&now, NULL);
	usec = now.tv_sec * USEC_PER_SEC + now.tv_usec - (time_now() - time) / NSEC_PER_USEC;
	header.usec_high = usec >> 32;
	header.usec_low = usec;
	header.captured_len = erf_len + kept;
	header.len = erf_len + len;
	header.erf = (struct erf_header){
		.seconds = htole64(usec / USEC_PER_SEC << 32 |
				   (usec % USEC_PER_SEC << 32) / USEC_PER_SEC),
		.type = ERF_TYPE_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.record_len = htobe16(erf_len + kept),
		.wire_len = htobe16(len),
	};
	put_block(PCAPNG_PACKET, &header, sizeof(header) - sizeof(header.erf) + erf_len, whole,
		  kept);
	free(whole);
}

void capture_packet(enum capture_link link, const void *data, u32 len)
{
	struct kept_packet *packet = &last[last_count++ % LAST_PACKETS];

	packet->link = link;
	packet->len = len;
	packet->time = time_now();
	memcpy(packet->data, data, min(len, KEPT_LEN));
	if (capture)
		put_packet(link, data, len, len, time_now());
}

static void close_file(void)
{
	if (capture && (ferror(capture) || fclose(capture)))
		die("cannot write the capture: %m");
	capture = NULL;
}

void capture_close(void)
{
	close_file();
	if (!last_path)
		return;

	capture_open(last_path);
	for (u64 i = last_count - min(last_count, LAST_PACKETS); i < last_count; i++) {
		const struct kept_packet *packet = &last[i % LAST_PACKETS];

		put_packet(packet->link, packet->data, min(packet->len, KEPT_LEN), packet->len,
			   packet->time);
	}
	close_file();
}

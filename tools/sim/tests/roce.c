// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCEv2 frames, and the pause that keeps them from being lost. */
#include <stdio.h>

#include "fabric/bridge.h"
#include "fabric/fault.h"
#include "fabric/pause.h"
#include "fabric/roce.h"
#include "tests/test.h"

/* Sent by Linux's Soft-RoCE in the lab, so that our ICRC is held to one that we did not write. */
static const struct sample {
	const char *hex;
	struct roce_layout layout;
	enum tp_operation operation;
	u32 payload_len;
} samples[] = {
	{ "021dd80000010200000002100800" /* IPv4 */
	  "45000044897d400040112502c6130002c6130001c09412b700300000"
	  "0b30ffff00000004808b3f6100007ff149c2f00a0000011400000001c2c58b1736000000f11139d6",
	  { false, false, 14, 42 },
	  TP_WRITE_ONLY_IMM,
	  1 },
	{ "021dd800000102000000021086dd" /* IPv6 */
	  "600000000024114020010db800190000000000000000000220010db8001900000000000000000001"
	  "cc0f12b700240000"
	  "6430ffff00000004008b3f61576566740000002d2900000084f6768e",
	  { false, true, 14, 62 },
	  TP_SEND_ONLY,
	  1 },
	{ "021dd8000001020000000210810000070800" /* IPv4 in a VLAN */
	  "45000030dc8e40004011fc03c6136b02c6136b01dd3112b7001c0000"
	  "1100ffff0000000400e4bedf1f0000027a32c1c4",
	  { true, false, 18, 46 },
	  TP_ACKNOWLEDGE,
	  0 },
};

static struct packet *frame_of(const struct sample *sample)
{
	struct packet *frame = packet_alloc(strlen(sample->hex) / 2);

	for (u32 i = 0; i < frame->len; i++)
		EXPECT_EQ(sscanf(sample->hex + 2 * i, "%2hhx", &frame->data[i]), 1);
	return frame;
}

static struct roce_path path_of(const struct sample *sample)
{
	struct packet *frame = frame_of(sample);
	struct roce_path path;

	EXPECT(!roce_path_init(&path, frame->data, sample->layout.bth - 1));
	EXPECT(!roce_path_init(&path, frame->data, sample->layout.bth + 1));
	EXPECT(roce_path_init(&path, frame->data, sample->layout.bth));
	free(frame);
	return path;
}

static void roce_matches_soft_roce(void)
{
	for (const struct sample *sample = samples; sample < samples + ARRAY_SIZE(samples);
	     sample++) {
		struct packet *theirs = frame_of(sample), *ours;
		struct roce_path path = path_of(sample);
		struct roce_parsed parsed;
		const u8 *payload;

		EXPECT_EQ(roce_parse(theirs, &parsed), ROCE_GOOD);
		EXPECT(!memcmp(&parsed.layout, &sample->layout, sizeof(parsed.layout)));
		EXPECT_EQ(parsed.vlan_tag, sample->layout.vlan ? 7 : 0);
		EXPECT_EQ(parsed.header.operation, sample->operation);
		EXPECT_EQ(parsed.header.len, sample->payload_len);

		/* A template's lengths and sums mean nothing. */
		random_fill(path.headers + path.layout.bth - 4, 4);
		random_fill(path.headers + path.layout.ip + (path.layout.ipv6 ? 4 : 2), 2);
		if (!path.layout.ipv6)
			random_fill(path.headers + path.layout.ip + 10, 2);

		payload = parsed.header.payload;
		ours = tp_build(&parsed.header);
		memcpy(parsed.header.payload, payload, parsed.header.len);
		roce_encapsulate(ours, &path);
		EXPECT_EQ(ours->len, theirs->len);
		EXPECT(!memcmp(ours->data, theirs->data, ours->len));
		free(ours);
		free(theirs);
	}
}

/* IPv4's own variant fields are under its checksum, so a lone bit of them is noticed too. */
static bool may_change(const struct roce_layout *layout, u32 byte, u32 bit)
{
	u32 in_ip = byte - layout->ip;

	if (byte < 12 || (layout->vlan && (byte == 14 || byte == 15)))
		return true;
	if (layout->ipv6 && ((in_ip == 0 && bit < 4) || (in_ip >= 1 && in_ip <= 3) || in_ip == 7))
		return true;
	return byte == layout->bth - 2U || byte == layout->bth - 1U ||
	       byte == layout->bth + (u32)TP_BTH_VARIANT_BYTE;
}

static void roce_notices_all_but_the_variant_bits(void)
{
	for (const struct sample *sample = samples; sample < samples + ARRAY_SIZE(samples);
	     sample++) {
		struct packet *frame = frame_of(sample);
		struct roce_parsed parsed;

		for (u32 byte = 0; byte < frame->len; byte++) {
			for (u32 bit = 0; bit < 8; bit++) {
				frame->data[byte] ^= BIT(bit);
				EXPECT_EQ(roce_parse(frame, &parsed) == ROCE_GOOD,
					  may_change(&sample->layout, byte, bit));
				frame->data[byte] ^= BIT(bit);
			}
		}
		free(frame);
	}
}

static void roce_survives_a_router_and_padding(void)
{
	struct packet *frame = frame_of(&samples[0]);
	u8 *ip = frame->data + samples[0].layout.ip;
	struct roce_parsed parsed;

	/* One hop less and congestion experienced, with the checksum mended. */
	ip[8]--;
	ip[1] |= 3;
	ip[10] = 0x25;
	ip[11] = 0xff;
	frame->len += PACKET_TAILROOM;
	EXPECT_EQ(roce_parse(frame, &parsed), ROCE_GOOD);

	frame->len -= PACKET_TAILROOM;
	frame->data[frame->len - 1] ^= 1;
	EXPECT_EQ(roce_parse(frame, &parsed), ROCE_BAD_ICRC);
	while (frame->len--)
		EXPECT_EQ(roce_parse(frame, &parsed),
			  frame->len < samples[0].layout.bth ? ROCE_OTHER_TRAFFIC : ROCE_MALFORMED);
	free(frame);
}

static void roce_knows_an_answer_by_its_addresses(void)
{
	for (const struct sample *sample = samples; sample < samples + ARRAY_SIZE(samples);
	     sample++) {
		struct roce_path path = path_of(sample), back = path;
		size_t size = path.layout.ipv6 ? 16 : 4, source = path.layout.bth - 8 - 2 * size;
		struct packet *frame = frame_of(sample);
		struct roce_parsed parsed;

		memcpy(back.headers + source, path.headers + source + size, size);
		memcpy(back.headers + source + size, path.headers + source, size);
		EXPECT_EQ(roce_parse(frame, &parsed), ROCE_GOOD);
		EXPECT(roce_comes_back(&parsed, &back));
		back.headers[source + random_below(2 * size)] ^= 1;
		EXPECT(!roce_comes_back(&parsed, &back));
		free(frame);
	}
}

static unsigned int heard;

static void hear(struct bridge_port *port, const u8 *frame, u32 len)
{
	heard++;
}

static void roce_loss_spares_qp1(void)
{
	static struct bridge_port ports[2] = { { .output = hear }, { .output = hear } };
	struct roce_path path = path_of(&samples[0]);

	bridge_join("rdma", &ports[0]);
	bridge_join("rdma", &ports[1]);
	fault_set_loss(1);
	for (u32 qpn = 2; qpn; qpn--) {
		struct tp_header header = { .service = TP_UD,
					    .operation = TP_SEND_ONLY,
					    .dest_qpn = qpn };
		struct packet *packet = tp_build(&header);

		roce_encapsulate(packet, &path);
		bridge_input(&ports[0], packet->data, packet->len);
		EXPECT_EQ(heard, qpn == 1);
		free(packet);
	}
}

static void resume(struct pause_sender *sender)
{
	heard++;
}

static void pause_lasts_while_a_port_catches_up(void)
{
	struct pause_sender sender = { .resume = resume };
	struct pause_port slow = {}, stuck = {};

	pause_report(&slow, PAUSE_BACKLOG - 1);
	EXPECT(!pause_holds(&sender));
	pause_report(&slow, PAUSE_BACKLOG);
	pause_report(&stuck, PAUSE_BACKLOG);
	for (size_t backlog = 3; backlog--;) {
		EXPECT(pause_holds(&sender));
		run_for(PAUSE_LIMIT_NS - 1);
		EXPECT_EQ(heard, 0);
		pause_report(&slow, backlog);
	}
	EXPECT_EQ(heard, 1);

	/* The port that never moved has no say until it has emptied. */
	pause_report(&stuck, 2 * PAUSE_BACKLOG);
	EXPECT(!pause_holds(&sender));
	pause_report(&stuck, 0);
	pause_report(&stuck, PAUSE_BACKLOG);
	EXPECT(pause_holds(&sender));
	run_for(PAUSE_LIMIT_NS);
	EXPECT_EQ(heard, 2);
}

const struct test roce_tests[] = {
	TEST(roce_matches_soft_roce, 20),
	TEST(roce_notices_all_but_the_variant_bits, 1),
	TEST(roce_survives_a_router_and_padding, 1),
	TEST(roce_knows_an_answer_by_its_addresses, 20),
	TEST(roce_loss_spares_qp1, 1),
	TEST(pause_lasts_while_a_port_catches_up, 1),
	{},
};

// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCEv2 frames, and the pause that keeps them from being lost. */
#include "fabric/bridge.h"
#include "fabric/wire_faults.h"
#include "fabric/pause.h"
#include "fabric/roce.h"
#include "test.h"

/* Sent by Linux's Soft-RoCE in the lab, so that our ICRC is held to one that we did not write. */
static const u8 ipv4_write[] = {
	0x02, 0x1d, 0xd8, 0x00, 0x00, 0x01, 0x02, 0x00, 0x00, 0x00, 0x02, 0x10, 0x08, 0x00,
	0x45, 0x00, 0x00, 0x44, 0x89, 0x7d, 0x40, 0x00, 0x40, 0x11, 0x25, 0x02, 0xc6, 0x13,
	0x00, 0x02, 0xc6, 0x13, 0x00, 0x01, 0xc0, 0x94, 0x12, 0xb7, 0x00, 0x30, 0x00, 0x00,
	0x0b, 0x30, 0xff, 0xff, 0x00, 0x00, 0x00, 0x04, 0x80, 0x8b, 0x3f, 0x61, 0x00, 0x00,
	0x7f, 0xf1, 0x49, 0xc2, 0xf0, 0x0a, 0x00, 0x00, 0x01, 0x14, 0x00, 0x00, 0x00, 0x01,
	0xc2, 0xc5, 0x8b, 0x17, 0x36, 0x00, 0x00, 0x00, 0xf1, 0x11, 0x39, 0xd6,
};

static const u8 ipv6_datagram[] = {
	0x02, 0x1d, 0xd8, 0x00, 0x00, 0x01, 0x02, 0x00, 0x00, 0x00, 0x02, 0x10, 0x86, 0xdd, 0x60,
	0x00, 0x00, 0x00, 0x00, 0x24, 0x11, 0x40, 0x20, 0x01, 0x0d, 0xb8, 0x00, 0x19, 0x00, 0x00,
	0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x02, 0x20, 0x01, 0x0d, 0xb8, 0x00, 0x19, 0x00,
	0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x01, 0xcc, 0x0f, 0x12, 0xb7, 0x00, 0x24,
	0x00, 0x00, 0x64, 0x30, 0xff, 0xff, 0x00, 0x00, 0x00, 0x04, 0x00, 0x8b, 0x3f, 0x61, 0x57,
	0x65, 0x66, 0x74, 0x00, 0x00, 0x00, 0x2d, 0x29, 0x00, 0x00, 0x00, 0x84, 0xf6, 0x76, 0x8e,
};

static const u8 vlan_ack[] = {
	0x02, 0x1d, 0xd8, 0x00, 0x00, 0x01, 0x02, 0x00, 0x00, 0x00, 0x02, 0x10, 0x81, 0x00,
	0x00, 0x07, 0x08, 0x00, 0x45, 0x00, 0x00, 0x30, 0xdc, 0x8e, 0x40, 0x00, 0x40, 0x11,
	0xfc, 0x03, 0xc6, 0x13, 0x6b, 0x02, 0xc6, 0x13, 0x6b, 0x01, 0xdd, 0x31, 0x12, 0xb7,
	0x00, 0x1c, 0x00, 0x00, 0x11, 0x00, 0xff, 0xff, 0x00, 0x00, 0x00, 0x04, 0x00, 0xe4,
	0xbe, 0xdf, 0x1f, 0x00, 0x00, 0x02, 0x7a, 0x32, 0xc1, 0xc4,
};

static const struct sample {
	const u8 *bytes;
	u32 len;
	struct roce_layout layout;
	enum tp_operation operation;
	u32 payload_len;
} samples[] = {
	{ ipv4_write, sizeof(ipv4_write), { false, false, 14, 42 }, TP_WRITE_ONLY_IMM, 1 },
	{ ipv6_datagram, sizeof(ipv6_datagram), { false, true, 14, 62 }, TP_SEND_ONLY, 1 },
	{ vlan_ack, sizeof(vlan_ack), { true, false, 18, 46 }, TP_ACKNOWLEDGE, 0 },
};

static struct packet *frame_of(const struct sample *sample)
{
	struct packet *frame = packet_alloc(sample->len);

	memcpy(frame->data, sample->bytes, sample->len);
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

	/* One hop less and congestion experienced, with the checksum updated. */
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
		EXPECT(roce_is_reply(&parsed, &back));
		back.headers[source + random_below(2 * size)] ^= 1;
		EXPECT(!roce_is_reply(&parsed, &back));
		free(frame);
	}
}

static unsigned int received;

static void count_frame(struct bridge_port *port, const u8 *frame, u32 len)
{
	received++;
}

static void roce_loss_spares_qp1(void)
{
	static struct bridge_port ports[2] = { { .output = count_frame },
					       { .output = count_frame } };
	struct roce_path path = path_of(&samples[0]);

	bridge_join("rdma", &ports[0]);
	bridge_join("rdma", &ports[1]);
	wire_fault_set(WIRE_LOSS, 1);
	for (u32 qpn = 2; qpn; qpn--) {
		struct tp_header header = { .service = TP_UD,
					    .operation = TP_SEND_ONLY,
					    .dest_qpn = qpn };
		struct packet *packet = tp_build(&header);

		roce_encapsulate(packet, &path);
		bridge_input(&ports[0], packet->data, packet->len);
		EXPECT_EQ(received, qpn == 1);
		free(packet);
	}
}

static void resume(struct pause_sender *sender)
{
	received++;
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
		EXPECT_EQ(received, 0);
		pause_report(&slow, backlog);
	}
	EXPECT_EQ(received, 1);

	/* The port that never moved has no say until it has emptied. */
	pause_report(&stuck, 2 * PAUSE_BACKLOG);
	EXPECT(!pause_holds(&sender));
	pause_report(&stuck, 0);
	pause_report(&stuck, PAUSE_BACKLOG);
	EXPECT(pause_holds(&sender));
	run_for(PAUSE_LIMIT_NS);
	EXPECT_EQ(received, 2);
}

static const struct unit_test tests[] = {
	TEST(roce_matches_soft_roce, 20),
	TEST(roce_notices_all_but_the_variant_bits, 1),
	TEST(roce_survives_a_router_and_padding, 1),
	TEST(roce_knows_an_answer_by_its_addresses, 20),
	TEST(roce_loss_spares_qp1, 1),
	TEST(pause_lasts_while_a_port_catches_up, 1),
	{},
};
TEST_SUITE(tests);

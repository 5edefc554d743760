// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checksums, segmentation and hashing, against published values and a plain reading of the RFCs. */
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

#include "fabric/offload.h"
#include "test.h"

#define TCP_CWR 0x80
#define MOST_PAYLOAD 20000

/* The key and the flows of Microsoft's "Verifying the RSS Hash Calculation". */
static const u8 rss_key[OFFLOAD_RSS_KEY_SIZE] = {
	0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2, 0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3,
	0x8f, 0xb0, 0xd0, 0xca, 0x2b, 0xcb, 0xae, 0x7b, 0x30, 0xb4, 0x77, 0xcb, 0x2d, 0xa3,
	0x80, 0x30, 0xf2, 0x0c, 0x6a, 0x42, 0xb7, 0x3b, 0xbe, 0xac, 0x01, 0xfa,
};

static const struct flow {
	const char *source, *dest;
	u16 source_port, dest_port;
	u32 of_addresses, with_ports;
} flows[] = {
	{ "66.9.149.187", "161.142.100.80", 2794, 1766, 0x323e8fc2, 0x51ccc178 },
	{ "199.92.111.2", "65.69.140.83", 14230, 4739, 0xd718262a, 0xc626b0ea },
	{ "3ffe:2501:200:1fff::7", "3ffe:2501:200:3::1", 2794, 1766, 0x2cc18cd5, 0x40207d3d },
};

/* Two bytes in, so that the IP header is aligned. */
static u8 storage[2 + OFFLOAD_MAX_HEADERS + MOST_PAYLOAD] __aligned(4);
static u8 *const frame = storage + 2;

/* Builds a packet with random options and wrong checksums, and says where its parts are. */
static struct offload_layout build(const struct flow *flow, u8 protocol, u32 payload)
{
	struct offload_layout at = { .ipv6 = strchr(flow->source, ':'), .protocol = protocol };
	u32 options = 8 * random_below(3), tcp_words = 5 + random_below(11);
	__be16 *type = (__be16 *)(frame + 2 * ETH_ALEN);
	struct tcphdr *tcp;

	random_fill(frame, OFFLOAD_MAX_HEADERS + payload);
	for (int tags = random_below(3); tags; tags--, type += 2)
		*type = htons(ETH_P_8021Q);
	*type = htons(at.ipv6 ? ETH_P_IPV6 : ETH_P_IP);
	at.ip = (u8 *)(type + 1) - frame;
	at.transport = at.ip + (at.ipv6 ? sizeof(struct ip6_hdr) : sizeof(struct ip)) + options;
	at.payload = at.transport + (protocol == IPPROTO_TCP ? 4 * tcp_words : 8);
	at.end = at.payload + payload;

	if (at.ipv6) {
		struct ip6_hdr *ip = (void *)(frame + at.ip);

		ip->ip6_vfc = 0x60;
		ip->ip6_plen = htons(at.end - at.ip - sizeof(*ip));
		ip->ip6_nxt = options ? IPPROTO_DSTOPTS : protocol;
		if (options)
			*(struct ip6_ext *)(ip + 1) = (struct ip6_ext){ protocol, options / 8 - 1 };
		inet_pton(AF_INET6, flow->source, &ip->ip6_src);
		inet_pton(AF_INET6, flow->dest, &ip->ip6_dst);
	} else {
		struct ip *ip = (void *)(frame + at.ip);

		ip->ip_v = 4;
		ip->ip_hl = 5 + options / 4;
		ip->ip_len = htons(at.end - at.ip);
		ip->ip_off = htons(IP_DF);
		ip->ip_p = protocol;
		inet_pton(AF_INET, flow->source, &ip->ip_src);
		inet_pton(AF_INET, flow->dest, &ip->ip_dst);
	}

	tcp = (void *)(frame + at.transport);
	tcp->source = htons(flow->source_port);
	tcp->dest = htons(flow->dest_port);
	if (protocol == IPPROTO_TCP)
		tcp->doff = tcp_words;
	return at;
}

static struct offload_layout build_any(u8 protocol, u32 payload)
{
	return build(&flows[random_below(ARRAY_SIZE(flows))], protocol, payload);
}

/* RFC 1071, a byte at a time. */
static u16 slow_sum(u32 sum, const u8 *bytes, u32 len)
{
	for (u32 i = 0; i < len; i++)
		sum += i % 2 ? bytes[i] : bytes[i] << 8;
	while (sum > UINT16_MAX)
		sum -= UINT16_MAX;
	return sum;
}

static u16 pseudo_header(const u8 *bytes, const struct offload_layout *at, u32 len)
{
	return slow_sum(at->protocol + len, bytes + at->ip + (at->ipv6 ? 8 : 12),
			at->ipv6 ? 32 : 8);
}

static void expect_right_checksums(const u8 *bytes, const struct offload_layout *at)
{
	u32 len = at->end - at->transport;

	EXPECT(at->ipv6 || slow_sum(0, bytes + at->ip, at->transport - at->ip) == UINT16_MAX);
	EXPECT_EQ(slow_sum(pseudo_header(bytes, at, len), bytes + at->transport, len), UINT16_MAX);
	EXPECT_EQ(offload_check_ip(bytes, at), at->ipv6 ? OFFLOAD_NO_CHECKSUM : OFFLOAD_GOOD);
	EXPECT_EQ(offload_check_transport(bytes, at), OFFLOAD_GOOD);
}

static void offload_sums_as_in_rfc_1071(void)
{
	static const u8 example[] = { 0x00, 0x01, 0xf2, 0x03, 0xf4, 0xf5, 0xf6, 0xf7 };
	u32 start = random_below(8), len = random_below(3000);

	EXPECT_EQ(offload_sum(example, sizeof(example)), 0xddf2);
	random_fill(frame, start + len);
	EXPECT_EQ(offload_sum(frame + start, len), slow_sum(0, frame + start, len));
}

static void offload_sets_and_checks_checksums(void)
{
	u8 protocol = one_in(2) ? IPPROTO_TCP : IPPROTO_UDP;
	struct offload_layout at = build_any(protocol, 1 + random_below(2000)), found;
	u32 offset = protocol == IPPROTO_TCP ? offsetof(struct tcphdr, check) :
					       offsetof(struct udphdr, check);
	__be16 *field = (__be16 *)(frame + at.transport + offset);

	EXPECT(!offload_parse(frame, at.end - 1, &found));
	EXPECT(offload_parse(frame, at.end + random_below(20), &found));
	EXPECT(found.ipv6 == at.ipv6 && found.protocol == protocol && found.ip == at.ip);
	EXPECT(found.transport == at.transport && found.payload == at.payload);
	EXPECT_EQ(found.end, at.end);

	offload_set_ip_checksum(frame, &at);
	offload_set_transport_checksum(frame, &at);
	expect_right_checksums(frame, &at);

	*field = htons(pseudo_header(frame, &at, at.end - at.transport));
	EXPECT(!offload_finish_checksum(frame, at.end, at.end - 1, 0));
	EXPECT(offload_finish_checksum(frame, at.end, at.transport, offset));
	expect_right_checksums(frame, &at);

	frame[at.end - 1] ^= BIT(random_below(8));
	EXPECT_EQ(offload_check_transport(frame, &at), OFFLOAD_BAD);
	frame[at.ip + 1] ^= 1;
	EXPECT_EQ(offload_check_ip(frame, &at), at.ipv6 ? OFFLOAD_NO_CHECKSUM : OFFLOAD_BAD);
	*field = 0;
	EXPECT(protocol == IPPROTO_TCP ||
	       offload_check_transport(frame, &at) == OFFLOAD_NO_CHECKSUM);
}

static void offload_never_sends_a_udp_checksum_of_zero(void)
{
	struct offload_layout at = build_any(IPPROTO_UDP, 2);
	struct udphdr *udp = (void *)(frame + at.transport);
	__be16 *payload = (__be16 *)(udp + 1);

	/* Moving a checksum into the payload makes the next one zero. */
	*payload = 0;
	offload_set_transport_checksum(frame, &at);
	*payload = udp->check;
	offload_set_transport_checksum(frame, &at);
	EXPECT_EQ(udp->check, UINT16_MAX);
	udp->check = htons(pseudo_header(frame, &at, at.end - at.transport));
	offload_finish_checksum(frame, at.end, at.transport, offsetof(struct udphdr, check));
	EXPECT_EQ(udp->check, UINT16_MAX);
}

static void offload_cuts_segments(void)
{
	u32 total = 1 + random_below(MOST_PAYLOAD), mss = 100 + random_below(9000);
	enum offload_seed seed = one_in(2) ? OFFLOAD_SEEDED : OFFLOAD_UNSEEDED;
	struct offload_layout at = build_any(IPPROTO_TCP, total), found;
	struct tcphdr *whole = (void *)(frame + at.transport), tcp;
	struct ip *whole_ip = (void *)(frame + at.ip), ip;
	struct offload_tso tso;

	whole->th_flags = TH_ACK | TH_PUSH | TH_FIN | TCP_CWR;
	if (seed == OFFLOAD_SEEDED) {
		whole->check = htons(pseudo_header(frame, &at, 0));
		if (!at.ipv6)
			whole_ip->ip_sum = 0;
	}
	EXPECT(!offload_tso_start(&tso, frame, at.payload - 1, seed));
	EXPECT(!offload_tso_start(&tso, frame, at.payload + 1, seed));
	EXPECT(offload_tso_start(&tso, frame, at.payload, seed));

	for (u32 done = 0; done < total; done += mss) {
		const u8 *payload = frame + at.payload + done;
		u32 len = min(mss, total - done);
		bool last = done + len == total;
		struct packet *segment = offload_tso_segment(&tso, payload, len, last);

		EXPECT(offload_parse(segment->data, segment->len, &found));
		EXPECT_EQ(found.end, at.payload + len);
		EXPECT(!memcmp(segment->data + at.payload, payload, len));
		expect_right_checksums(segment->data, &found);

		memcpy(&ip, segment->data + at.ip, sizeof(ip));
		memcpy(&tcp, segment->data + at.transport, sizeof(tcp));
		EXPECT(at.ipv6 || ntohs(ip.ip_id) == (u16)(ntohs(whole_ip->ip_id) + done / mss));
		EXPECT_EQ(ntohl(tcp.seq), (u32)(ntohl(whole->seq) + done));
		EXPECT_EQ(tcp.th_flags,
			  TH_ACK | (last ? TH_PUSH | TH_FIN : 0) | (done ? 0 : TCP_CWR));
		free(segment);
	}
}

static void offload_hashes_as_published(void)
{
	for (const struct flow *flow = flows; flow < flows + ARRAY_SIZE(flows); flow++) {
		struct offload_layout at = build(flow, IPPROTO_TCP, 0);

		EXPECT_EQ(offload_rss_hash(rss_key, frame, &at, false), flow->of_addresses);
		EXPECT_EQ(offload_rss_hash(rss_key, frame, &at, true), flow->with_ports);
		if (at.ipv6)
			continue;

		/* All fragments of a packet must hash alike. */
		((struct ip *)(frame + at.ip))->ip_off = htons(IP_MF);
		EXPECT(offload_parse(frame, at.end, &at));
		EXPECT_EQ(offload_rss_hash(rss_key, frame, &at, true), flow->of_addresses);
	}
}

/* The copy is of the exact size, so that the sanitizer sees any access beyond it. */
static void offload_takes_any_frame(void)
{
	for_each_step(i, 50) {
		struct offload_layout at = build_any(one_in(2) ? IPPROTO_TCP : IPPROTO_UDP, 4);
		u32 len = one_in(2) ? at.end : 1 + random_below(at.end);
		u8 *copy = memcpy(xmalloc(len), frame, len);
		struct offload_tso tso;

		random_corrupt(copy, len);
		if (offload_tso_start(&tso, copy, min(len, at.payload), OFFLOAD_UNSEEDED))
			free(offload_tso_segment(&tso, frame, 10, true));
		if (offload_tso_start_tunnel(&tso, copy, len, OFFLOAD_SEEDED))
			free(offload_tso_segment(&tso, frame, 10, true));
		if (offload_parse(copy, len, &at)) {
			offload_rss_hash(rss_key, copy, &at, true);
			offload_set_ip_checksum(copy, &at);
			offload_set_transport_checksum(copy, &at);
			EXPECT_OP(offload_check_ip(copy, &at), !=, OFFLOAD_BAD);
			EXPECT_OP(offload_check_transport(copy, &at), !=, OFFLOAD_BAD);
		}
		free(copy);
	}
}

static const struct unit_test tests[] = {
	TEST(offload_sums_as_in_rfc_1071, 100),
	TEST(offload_sets_and_checks_checksums, 100),
	TEST(offload_never_sends_a_udp_checksum_of_zero, 10),
	TEST(offload_cuts_segments, 100),
	TEST(offload_hashes_as_published, 10),
	FUZZ_TEST(offload_takes_any_frame, 50),
	{},
};
TEST_SUITE(tests);

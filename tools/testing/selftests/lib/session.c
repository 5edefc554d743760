// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>

#include "gid.h"
#include "oob.h"
#include "session.h"

/* All big-endian. */
struct wire_address {
	union ibv_gid gid;
	uint64_t buffer;
	uint64_t seed;
	uint32_t rkey;
	uint32_t qpn;
	uint32_t psn;
	uint16_t lid;
	uint8_t mtu;
	uint8_t responder_resources;
};

uint64_t session_connect(struct session *session)
{
	struct endpoint *ep = session->ep;
	struct address self = endpoint_address(ep);
	struct wire_address theirs, mine = {
		.gid = self.gid,
		.buffer = htobe64(ep->buffer->base),
		.seed = htobe64(random_u64()),
		.rkey = htobe32(ep->buffer->mr->rkey),
		.qpn = htobe32(self.qpn),
		.psn = htobe32(self.psn),
		.lid = htobe16(self.lid),
		.mtu = self.mtu,
		.responder_resources = self.responder_resources,
	};
	struct address peer;

	oob_exchange(&mine, &theirs, sizeof(mine));
	session->peer_buffer = be64toh(theirs.buffer);
	session->peer_rkey = be32toh(theirs.rkey);
	peer.gid = theirs.gid;
	peer.qpn = be32toh(theirs.qpn);
	peer.psn = be32toh(theirs.psn);
	peer.lid = be16toh(theirs.lid);
	peer.mtu = theirs.mtu;
	peer.responder_resources = theirs.responder_resources;

	if (rig_is_roce(ep->rig) && gid_is_ipv4(&peer.gid) != gid_is_ipv4(&self.gid))
		fail("one side has an IPv4 GID and the other does not; choose with --address");
	endpoint_set_peer(ep, peer);
	endpoint_start(ep);
	return be64toh(oob_server ? theirs.seed : mine.seed);
}

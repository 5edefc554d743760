// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <unistd.h>

#include "fabric/bridge.h"
#include "fabric/meter.h"
#include "fabric/nic.h"
#include "fabric/pause.h"
#include "log.h"
#include "loop.h"

/* On the stream, each frame follows its length as a big-endian dword. */
#define NIC_PREFIX_LEN sizeof(__be32)
#define NIC_MAX_FRAME (68 * 1024)

/* Beyond the backlog that asks for a pause, there is room for what was already on its way. */
#define NIC_OUTPUT_SIZE (32 * PAUSE_BACKLOG)

struct nic {
	struct bridge_port port;
	struct meter meter;
	struct watch listener;
	struct watch stream;
	struct pause_port pause;
	const char *path;
	bool blocked; /* waiting for room in the socket */
	size_t in_len, out_len;
	u8 in[2 * NIC_MAX_FRAME];
	u8 out[NIC_OUTPUT_SIZE];
};

static void nic_set_backlog(struct nic *nic, size_t len)
{
	nic->out_len = len;
	if (!bridge_is_management(&nic->port))
		pause_report(&nic->pause, len);
}

static void nic_disconnect(struct nic *nic)
{
	int fd = nic->stream.fd;

	watch_stop(&nic->stream);
	close(fd);
	nic->blocked = false;
	nic->in_len = 0;
	nic_set_backlog(nic, 0);
}

static void nic_flush(struct nic *nic)
{
	ssize_t sent = write(nic->stream.fd, nic->out, nic->out_len);

	/* A broken stream is also readable, and is closed there. */
	if (sent > 0) {
		nic_set_backlog(nic, nic->out_len - sent);
		memmove(nic->out, nic->out + sent, nic->out_len);
	}
	if (nic->blocked != !!nic->out_len) {
		nic->blocked = nic->out_len;
		watch_output(&nic->stream, nic->blocked);
	}
}

static void nic_output(struct bridge_port *port, const u8 *frame, u32 len)
{
	struct nic *nic = container_of(port, struct nic, port);
	__be32 prefix = htobe32(len);

	/* A guest that has stopped reading loses frames; it must not stall the others. */
	if (nic->stream.fd < 0 || !range_fits(nic->out_len, NIC_PREFIX_LEN + len, sizeof(nic->out)))
		return;

	memcpy(nic->out + nic->out_len, &prefix, NIC_PREFIX_LEN);
	memcpy(nic->out + nic->out_len + NIC_PREFIX_LEN, frame, len);
	nic_set_backlog(nic, nic->out_len + NIC_PREFIX_LEN + len);
	if (!nic->blocked)
		nic_flush(nic);
}

/* Passes each whole frame to the bridge. Returns false if the stream makes no sense. */
static bool nic_deliver(struct nic *nic)
{
	size_t done = 0;

	while (nic->in_len - done >= NIC_PREFIX_LEN) {
		__be32 prefix;
		u32 len;

		memcpy(&prefix, nic->in + done, NIC_PREFIX_LEN);
		len = be32toh(prefix);
		if (len > NIC_MAX_FRAME) {
			log_line("%s: a frame of %u bytes is too long", nic->path, len);
			return false;
		}
		if (!range_fits(done, NIC_PREFIX_LEN + len, nic->in_len))
			break;
		bridge_input(&nic->port, nic->in + done + NIC_PREFIX_LEN, len);
		done += NIC_PREFIX_LEN + len;
	}
	nic->in_len -= done;
	memmove(nic->in, nic->in + done, nic->in_len);
	return true;
}

static void nic_stream_ready(struct watch *watch)
{
	struct nic *nic = container_of(watch, struct nic, stream);
	ssize_t got;

	if (nic->blocked)
		nic_flush(nic);

	got = read(watch->fd, nic->in + nic->in_len, sizeof(nic->in) - nic->in_len);
	if (got < 0 && errno == EAGAIN)
		return;
	if (got > 0)
		nic->in_len += got;
	if (got <= 0 || !nic_deliver(nic))
		nic_disconnect(nic);
}

static void nic_listener_ready(struct watch *watch)
{
	struct nic *nic = container_of(watch, struct nic, listener);
	int fd = watch_accept(watch);

	if (fd < 0)
		return;
	if (nic->stream.fd < 0)
		watch_start(&nic->stream, fd);
	else
		close(fd);
}

void nic_create(const char *bridge, const char *path)
{
	struct nic *nic = xzalloc(sizeof(*nic));

	nic->path = path;
	nic->port.output = nic_output;
	nic->listener.ready = nic_listener_ready;
	nic->stream = (struct watch){ .ready = nic_stream_ready, .fd = -1 };
	watch_listen(&nic->listener, path);
	bridge_join(bridge, &nic->port);
	if (bridge_is_management(&nic->port))
		return;
	nic->port.meter = &nic->meter;
	meter_register(&nic->meter, basename(path));
}

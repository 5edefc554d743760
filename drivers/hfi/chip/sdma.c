// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A port's send DMA engine, which runs while the link is active.
 *
 * Each packet has a slot of coherent memory for its control word and headers, and for a short
 * payload, so that only a long payload is mapped. With the special trigger the engine is not used:
 * packets go by PIO, and the slots only keep their completions in order.
 */
#include <linux/completion.h>
#include <linux/dma-mapping.h>

#include "internal.h"
#include "packet.h"

#define HFI_SDMA_DESCS		1024
#define HFI_SDMA_SLOTS		512
#define HFI_SDMA_SLOT_SIZE	256
/* The engine interrupts when it runs dry, and in a long stream after this many packets. */
#define HFI_SDMA_INTERRUPT_EVERY 64
#define HFI_SDMA_BUDGET		128
#define HFI_SDMA_IDLE_DELAY	64
#define HFI_SDMA_FETCH_PRIORITY	8
#define HFI_SDMA_TIMEOUT	(5 * HZ)
/* Far longer than a switch holds back credits before it discards. */
#define HFI_SDMA_STALL_SECONDS	10

#define HFI_SDMA_DRAIN	(HFI_PSEND_BYPASS_LINK | HFI_PSEND_ABORT | HFI_PSEND_DRAIN_RM_FIFO)

struct hfi_sdma_slot {
	hfi_sdma_done_t *done;
	void *owner;
	void *cookie;
	/* A copy of a payload that the engine could not read in place. */
	void *bounce;
	/* The number of the descriptor after its last. */
	u32 end;
};

/**
 * struct hfi_sdma - a send DMA engine
 * @port: its port
 * @device: for the DMA API
 * @lock: protects from @running to @stalled; only @poll, or whoever has disabled it, moves a head
 * @running: packets are accepted
 * @starved: one was refused for lack of room
 * @slot_head: slots ever completed
 * @slot_tail: slots ever filled
 * @head: descriptors of completed slots, since the last rewind like the next two
 * @kicked: descriptors that the chip has been told of
 * @tail: descriptors ever filled
 * @watched: @slot_head at the previous tick
 * @stalled: for how many ticks packets have been waiting without it moving
 * @restart: the engine has halted by itself, stalled, or failed a packet
 * @pio_room: a send buffer that was waited for has come free
 * @ring: the descriptors
 * @ring_dma: their bus address
 * @headers: the slots' coherent memory
 * @headers_dma: its bus address
 * @chip_head: where the chip writes the index of the first descriptor that it still needs
 * @poll: completes packets
 * @halted: the engine has halted since it was last started
 * @cleaned: it has finished cleaning up
 * @room: for hfi_sdma_wait_room()
 * @slots: what to do when each packet completes
 */
struct hfi_sdma {
	struct hfi_port *port;
	struct device *device;
	spinlock_t lock; /* see above */
	bool running;
	bool starved;
	u32 slot_head;
	u32 slot_tail;
	u32 head;
	u32 kicked;
	u32 tail;
	u32 watched;
	u32 stalled;
	atomic_t restart;
	atomic_t pio_room;
	struct hfi_sdma_desc *ring;
	dma_addr_t ring_dma;
	void *headers;
	dma_addr_t headers_dma;
	__le64 *chip_head;
	struct irq_poll poll;
	struct completion halted;
	struct completion cleaned;
	wait_queue_head_t room;
	struct hfi_sdma_slot *slots;
};

static void hfi_sdma_describe(struct hfi_sdma *sdma, u32 number, dma_addr_t dma, u32 len,
			      u32 offset, u64 flags)
{
	struct hfi_sdma_desc *desc = &sdma->ring[number % HFI_SDMA_DESCS];

	desc->control = cpu_to_le64(FIELD_PREP(HFI_SDMA_ADDR_LOW, lower_32_bits(dma)) |
				    FIELD_PREP(HFI_SDMA_GENERATION, number / HFI_SDMA_DESCS % 4) |
				    FIELD_PREP(HFI_SDMA_DWORDS, len / 4) |
				    FIELD_PREP(HFI_SDMA_OFFSET, offset / 4) | flags);
	desc->addr_high = cpu_to_le64(upper_32_bits(dma));
}

/* The chip must not have been told of the latest descriptor yet. */
static void hfi_sdma_mark_latest(struct hfi_sdma *sdma, u64 flags)
{
	sdma->ring[(sdma->tail - 1) % HFI_SDMA_DESCS].control |= cpu_to_le64(flags);
}

/* Undoes hfi_sdma_map() for the packet whose descriptors run from @number to before @end. */
static void hfi_sdma_unmap(struct hfi_sdma *sdma, u32 number, u32 end)
{
	while (number != end && ++number != end) {
		const struct hfi_sdma_desc *desc = &sdma->ring[number % HFI_SDMA_DESCS];
		u64 control = le64_to_cpu(desc->control), high = le64_to_cpu(desc->addr_high);

		dma_unmap_single(sdma->device, high << 32 | FIELD_GET(HFI_SDMA_ADDR_LOW, control),
				 4 * FIELD_GET(HFI_SDMA_DWORDS, control), DMA_TO_DEVICE);
	}
}

/* Describes the payload from the descriptor after the tail on, and moves the tail past both. */
static int hfi_sdma_map(struct hfi_sdma *sdma, const struct kvec *segment, u32 count, u32 offset,
			u64 flags)
{
	u32 number = sdma->tail + 1;

	for (; count--; segment++) {
		u32 len = segment->iov_len;
		dma_addr_t dma;

		if (!len)
			continue;
		dma = dma_map_single(sdma->device, segment->iov_base, len, DMA_TO_DEVICE);
		if (dma_mapping_error(sdma->device, dma)) {
			hfi_sdma_unmap(sdma, sdma->tail, number);
			return -ENOMEM;
		}
		hfi_sdma_describe(sdma, number++, dma, len, offset, flags);
		offset += len;
	}
	sdma->tail = number;
	return 0;
}

static bool hfi_payload_aligned(const struct hfi_packet *packet)
{
	unsigned long bits = 0;
	u32 i;

	for (i = 0; i < packet->segment_count; i++)
		bits |= (unsigned long)packet->segments[i].iov_base | packet->segments[i].iov_len;
	return IS_ALIGNED(bits, 4);
}

static int hfi_sdma_fill(struct hfi_sdma *sdma, const struct hfi_packet *packet, void **bounce)
{
	size_t place = sdma->slot_tail % HFI_SDMA_SLOTS * HFI_SDMA_SLOT_SIZE;
	u32 size = hfi_packet_size(packet), first = HFI_PBC_SIZE + packet->header_len;
	u64 flags = size > HFI_PIO_SMALL_SIZE ? HFI_SDMA_LARGE : 0;
	const struct kvec *segments = packet->segments;
	u32 count = packet->segment_count;
	struct kvec copy;
	u64 pbc;
	int err;

	err = hfi_packet_pbc(sdma->port, packet, &pbc);
	if (err)
		return err;
	hfi_packet_copy_header(sdma->headers + place, packet, pbc);

	if (size <= HFI_SDMA_SLOT_SIZE) {
		hfi_packet_copy_payload(sdma->headers + place + first, packet);
		first = size;
		count = 0;
	} else if (packet->copy || !hfi_payload_aligned(packet)) {
		*bounce = kmalloc(size - first, GFP_ATOMIC | __GFP_NOWARN);
		if (!*bounce)
			return -ENOMEM;
		hfi_packet_copy_payload(*bounce, packet);
		copy = (struct kvec){ *bounce, size - first };
		segments = &copy;
		count = 1;
	}

	hfi_sdma_describe(sdma, sdma->tail, sdma->headers_dma + place, first, 0,
			  flags | HFI_SDMA_FIRST);
	err = hfi_sdma_map(sdma, segments, count, first, flags);
	if (err) {
		kfree(*bounce);
		return err;
	}
	hfi_sdma_mark_latest(sdma, HFI_SDMA_LAST);
	if ((sdma->slot_tail + 1) % HFI_SDMA_INTERRUPT_EVERY == 0)
		hfi_sdma_mark_latest(sdma, HFI_SDMA_WRITE_HEAD | HFI_SDMA_INTERRUPT);
	return 0;
}

static void hfi_sdma_kick_locked(struct hfi_sdma *sdma)
{
	if (sdma->port->dev->special_trigger) {
		irq_poll_sched(&sdma->poll);
	} else if (sdma->running && sdma->kicked != sdma->tail) {
		hfi_sdma_mark_latest(sdma, HFI_SDMA_WRITE_HEAD);
		sdma->kicked = sdma->tail;
		/* The accessor orders this after the descriptors. */
		hfi_port_write(sdma->port, HFI_PORT_REG_SDMA_TAIL, sdma->tail % HFI_SDMA_DESCS);
	}
}

void hfi_sdma_kick(struct hfi_port *port)
{
	unsigned long flags;

	spin_lock_irqsave(&port->sdma->lock, flags);
	hfi_sdma_kick_locked(port->sdma);
	spin_unlock_irqrestore(&port->sdma->lock, flags);
}

int hfi_sdma_queue(struct hfi_port *port, const struct hfi_packet *packet, hfi_sdma_done_t *done,
		   void *owner, void *cookie)
{
	struct hfi_sdma *sdma = port->sdma;
	void *bounce = NULL;
	unsigned long flags;
	int err;

	if (packet->vl == HFI_MANAGEMENT_VL || packet->segment_count > HFI_MAX_SEGMENTS)
		return -EINVAL;

	spin_lock_irqsave(&sdma->lock, flags);
	if (!sdma->running) {
		err = -ENETDOWN;
	} else if (sdma->slot_tail - sdma->slot_head == HFI_SDMA_SLOTS ||
		   sdma->tail - sdma->head + 1 + packet->segment_count >= HFI_SDMA_DESCS) {
		WRITE_ONCE(sdma->starved, true);
		hfi_sdma_kick_locked(sdma);
		err = -EBUSY;
	} else if (port->dev->special_trigger) {
		err = hfi_pio_send(port, packet);
	} else {
		err = hfi_sdma_fill(sdma, packet, &bounce);
	}
	if (!err)
		sdma->slots[sdma->slot_tail++ % HFI_SDMA_SLOTS] =
			(struct hfi_sdma_slot){ done, owner, cookie, bounce, sdma->tail };
	spin_unlock_irqrestore(&sdma->lock, flags);
	return err;
}

int hfi_sdma_wait_room(struct hfi_port *port)
{
	struct hfi_sdma *sdma = port->sdma;

	return wait_event_killable(sdma->room,
				   !READ_ONCE(sdma->running) ||
				   !(READ_ONCE(sdma->starved) || hfi_pio_starved(port->dev)));
}

/* Returns how many descriptors from the head on the chip has finished with. */
static u32 hfi_sdma_consumed(const struct hfi_sdma *sdma)
{
	u32 consumed = (le64_to_cpu(READ_ONCE(*sdma->chip_head)) - sdma->head) % HFI_SDMA_DESCS;

	return consumed <= sdma->kicked - sdma->head ? consumed : 0;
}

static bool hfi_sdma_has_work(struct hfi_sdma *sdma)
{
	unsigned long flags;
	bool work;

	spin_lock_irqsave(&sdma->lock, flags);
	work = sdma->slot_head != sdma->slot_tail &&
	       sdma->slots[sdma->slot_head % HFI_SDMA_SLOTS].end - sdma->head <=
	       hfi_sdma_consumed(sdma);
	spin_unlock_irqrestore(&sdma->lock, flags);
	return work || atomic_read(&sdma->pio_room);
}

/* Completes the packets that have left and, if the engine is halted, may @flush the others. */
static int hfi_sdma_complete(struct hfi_sdma *sdma, int budget, bool flush)
{
	u32 head = sdma->head, consumed, count, i;
	bool room;

	spin_lock_irq(&sdma->lock);
	count = min_t(u32, sdma->slot_tail - sdma->slot_head, budget);
	consumed = hfi_sdma_consumed(sdma);
	spin_unlock_irq(&sdma->lock);

	for (i = 0; i < count; i++) {
		struct hfi_sdma_slot *slot = &sdma->slots[(sdma->slot_head + i) % HFI_SDMA_SLOTS];
		bool left = slot->end - sdma->head <= consumed;

		if (!left && !flush)
			break;
		hfi_sdma_unmap(sdma, head, slot->end);
		head = slot->end;
		kfree(slot->bounce);
		if (slot->done)
			slot->done(slot->owner, slot->cookie, left ? 0 : -ENETDOWN);
	}

	spin_lock_irq(&sdma->lock);
	sdma->slot_head += i;
	sdma->head = head;
	/* Waking senders for less would have them write the tail for every packet. */
	room = sdma->starved && sdma->slot_tail - sdma->slot_head <= HFI_SDMA_SLOTS / 2 &&
	       sdma->tail - head <= HFI_SDMA_DESCS / 2;
	if (room)
		WRITE_ONCE(sdma->starved, false);
	spin_unlock_irq(&sdma->lock);

	if (atomic_xchg(&sdma->pio_room, 0) || room) {
		sdma->port->dev->upcalls->send_room(sdma->port);
		wake_up_all(&sdma->room);
	}
	return i;
}

static int hfi_sdma_poll(struct irq_poll *poll, int budget)
{
	struct hfi_sdma *sdma = container_of(poll, struct hfi_sdma, poll);
	int done = hfi_sdma_complete(sdma, budget, false);

	if (done < budget) {
		irq_poll_complete(poll);
		/* An interrupt that came while we were running has scheduled nothing. */
		if (hfi_sdma_has_work(sdma))
			irq_poll_sched(poll);
	}
	return done;
}

void hfi_sdma_interrupt(struct hfi_port *port)
{
	irq_poll_sched(&port->sdma->poll);
}

void hfi_sdma_pio_room(struct hfi_port *port)
{
	atomic_set(&port->sdma->pio_room, 1);
	irq_poll_sched(&port->sdma->poll);
}

/* From any context. The restart itself is done under the link's lock. */
void hfi_sdma_restart(struct hfi_port *port)
{
	atomic_set(&port->sdma->restart, 1);
	hfi_link_interrupt(port);
}

void hfi_sdma_halted(struct hfi_port *port)
{
	complete_all(&port->sdma->halted);
	if (READ_ONCE(port->sdma->running))
		hfi_sdma_restart(port);
}

/* Called every second, so that nobody waits for a packet without end. */
void hfi_sdma_tick(struct hfi_port *port)
{
	struct hfi_sdma *sdma = port->sdma;
	bool stuck;

	spin_lock_irq(&sdma->lock);
	if (sdma->slot_head != sdma->watched || sdma->slot_head == sdma->slot_tail)
		sdma->stalled = 0;
	sdma->watched = sdma->slot_head;
	stuck = ++sdma->stalled > HFI_SDMA_STALL_SECONDS;
	spin_unlock_irq(&sdma->lock);

	if (stuck) {
		hfi_port_warn(port, "send DMA makes no progress, restarting it\n");
		hfi_sdma_restart(port);
	}
}

void hfi_sdma_cleaned(struct hfi_port *port)
{
	complete(&port->sdma->cleaned);
}

/* On an error the chip is cut off, so either way it no longer reads the packets. */
static int hfi_sdma_await(struct hfi_sdma *sdma, struct completion *event, const char *complaint)
{
	struct weft_device *wdev = &sdma->port->dev->wdev;

	if (!weft_device_failed(wdev) && wait_for_completion_timeout(event, HFI_SDMA_TIMEOUT))
		return 0;
	weft_device_fail(wdev, complaint);
	return -ETIMEDOUT;
}

/* The engine cannot halt while a packet waits for credits, so those are drained meanwhile. */
static int hfi_sdma_halt(struct hfi_sdma *sdma)
{
	struct hfi_port *port = sdma->port;
	int err;

	/* One that an error halted under an earlier driver will not say so again. */
	if (hfi_port_read(port, HFI_PORT_REG_SDMA_STATUS) & HFI_SDMA_STATUS_HALTED)
		complete_all(&sdma->halted);
	hfi_pio_port_control(port, HFI_PSEND_ENABLE, 0);
	hfi_pio_port_control(port, 0,
			     HFI_PSEND_SDMA_HALT | HFI_PSEND_SDMA_INTERRUPTS | HFI_SDMA_DRAIN);
	hfi_pio_port_control(port, 0, HFI_PSEND_ENABLE);
	err = hfi_sdma_await(sdma, &sdma->halted, "no interrupt says that send DMA has halted");
	hfi_pio_port_control(port, HFI_SDMA_DRAIN | HFI_PSEND_SDMA_ENABLE, 0);
	return err;
}

/* Takes a halted engine, and our empty view of it, back to the start of the ring. */
static int hfi_sdma_rewind(struct hfi_sdma *sdma)
{
	struct hfi_port *port = sdma->port;
	int err;

	hfi_pio_drain(port);
	hfi_port_write(port, HFI_PORT_REG_SDMA_RING, HFI_SDMA_DESCS);
	hfi_port_write(port, HFI_PORT_REG_SDMA_RING, HFI_SDMA_DESCS | HFI_SDMA_RING_CHECK);
	hfi_port_write(port, HFI_PORT_REG_SDMA_TAIL, 0);
	reinit_completion(&sdma->cleaned);
	hfi_pio_port_control(port, 0, HFI_PSEND_SDMA_CLEANUP);
	err = hfi_sdma_await(sdma, &sdma->cleaned, "send DMA did not finish cleaning up");
	hfi_pio_port_control(port, 0, HFI_PSEND_SDMA_ENABLE);

	spin_lock_irq(&sdma->lock);
	sdma->head = 0;
	sdma->kicked = 0;
	sdma->tail = 0;
	WRITE_ONCE(*sdma->chip_head, 0);
	spin_unlock_irq(&sdma->lock);
	return err;
}

/* Leaves the engine halted and empty, whatever a previous driver left it doing. */
int hfi_sdma_reset(struct hfi_port *port)
{
	int err;

	if (port->dev->special_trigger)
		return 0;
	err = hfi_sdma_halt(port->sdma);
	if (err)
		return err;
	return hfi_sdma_rewind(port->sdma);
}

static void hfi_sdma_set_running(struct hfi_sdma *sdma, bool running)
{
	spin_lock_irq(&sdma->lock);
	WRITE_ONCE(sdma->running, running);
	sdma->stalled = 0;
	spin_unlock_irq(&sdma->lock);
}

/* Takes the place of the poll, which stays disabled until hfi_sdma_start(). */
void hfi_sdma_stop(struct hfi_port *port)
{
	irq_poll_disable(&port->sdma->poll);
	local_bh_disable();
	hfi_sdma_complete(port->sdma, HFI_SDMA_SLOTS, true);
	local_bh_enable();
}

/* The caller holds the link's lock. Also carries out hfi_sdma_restart(). */
void hfi_sdma_follow_link(struct hfi_port *port, bool active)
{
	bool engine = !port->dev->special_trigger;
	struct hfi_sdma *sdma = port->sdma;

	if (sdma->running && (!active || atomic_read(&sdma->restart))) {
		hfi_sdma_set_running(sdma, false);
		if (engine)
			hfi_sdma_halt(sdma);
		hfi_sdma_stop(port);
		if (engine)
			hfi_sdma_rewind(sdma);
		hfi_sdma_start(port);
	}
	if (active && !sdma->running && !weft_device_failed(&port->dev->wdev)) {
		reinit_completion(&sdma->halted);
		atomic_set(&sdma->restart, 0);
		if (engine)
			hfi_pio_port_control(port, HFI_PSEND_SDMA_HALT, 0);
		hfi_sdma_set_running(sdma, true);
	}
}

void hfi_sdma_start(struct hfi_port *port)
{
	irq_poll_enable(&port->sdma->poll);
	/* Whoever asked while it was disabled was not heard. */
	irq_poll_sched(&port->sdma->poll);
}

int hfi_sdma_init(struct hfi_port *port)
{
	struct device *device = &port->dev->pdev->dev;
	struct hfi_sdma *sdma = devm_kzalloc(device, sizeof(*sdma), GFP_KERNEL);
	dma_addr_t head_dma;

	if (!sdma)
		return -ENOMEM;
	port->sdma = sdma;
	sdma->port = port;
	sdma->device = device;
	spin_lock_init(&sdma->lock);
	init_completion(&sdma->halted);
	init_completion(&sdma->cleaned);
	init_waitqueue_head(&sdma->room);
	irq_poll_init(&sdma->poll, HFI_SDMA_BUDGET, hfi_sdma_poll);
	irq_poll_disable(&sdma->poll);

	sdma->slots = devm_kcalloc(device, HFI_SDMA_SLOTS, sizeof(*sdma->slots), GFP_KERNEL);
	sdma->ring = dmam_alloc_coherent(device, HFI_SDMA_DESCS * sizeof(*sdma->ring),
					 &sdma->ring_dma, GFP_KERNEL);
	sdma->headers = dmam_alloc_coherent(device, HFI_SDMA_SLOTS * HFI_SDMA_SLOT_SIZE,
					    &sdma->headers_dma, GFP_KERNEL);
	sdma->chip_head = dmam_alloc_coherent(device, PAGE_SIZE, &head_dma, GFP_KERNEL);
	if (!sdma->slots || !sdma->ring || !sdma->headers || !sdma->chip_head)
		return -ENOMEM;

	hfi_port_write(port, HFI_PORT_REG_SDMA_BASE, sdma->ring_dma);
	hfi_port_write(port, HFI_PORT_REG_SDMA_HEAD_ADDR, head_dma);
	hfi_port_write(port, HFI_PORT_REG_SDMA_IDLE_RELOAD, HFI_SDMA_IDLE_DELAY);
	hfi_port_write(port, HFI_PORT_REG_SDMA_PROGRESS, 0);
	hfi_port_write(port, HFI_PORT_REG_SDMA_PRIORITY, HFI_SDMA_FETCH_PRIORITY);
	return 0;
}

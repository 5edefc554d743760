// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A port's send DMA engine, which gathers packets from a ring of descriptors. */
#include "models/hfi/chip.h"

#define BURST_DESCRIPTORS 32

static struct port *to_port(struct sdma *sdma)
{
	return container_of(sdma, struct port, sdma);
}

static bool halted(const struct port *port)
{
	return port->sdma.halted || PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) & HFI_PSEND_SDMA_HALT;
}

static bool running(const struct port *port)
{
	return PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) & HFI_PSEND_SDMA_ENABLE && !halted(port) &&
	       !port->sdma.stalled && send_possible(port);
}

static bool drained(const struct port *port)
{
	return PORT_REG(port, HFI_PORT_REG_SDMA_HEAD) == PORT_REG(port, HFI_PORT_REG_SDMA_TAIL);
}

static u32 ring_size(const struct port *port)
{
	return FIELD_GET(HFI_SDMA_RING_SIZE, PORT_REG(port, HFI_PORT_REG_SDMA_RING));
}

static void interrupt(struct port *port, u64 source)
{
	if (PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) & HFI_PSEND_SDMA_INTERRUPTS)
		irq_raise(port->chip, source);
}

static bool halt(struct port *port, u64 error, const char *why)
{
	violation(&port->chip->device, "sdma", "port %u, descriptor %" PRIu64 ": %s",
		  port->index + 1, PORT_REG(port, HFI_PORT_REG_SDMA_HEAD), why);
	port->sdma.halted = true;
	port_error(port, error | HFI_PERR_SDMA_HALTED);
	return false;
}

static bool fetch(struct port *port, u64 address, void *buf, size_t len, const char *what)
{
	if (pci_dma_read(&port->chip->pci, address, buf, len, what))
		return true;
	port->sdma.halted = true;
	REG(port->chip, HFI_REG_HWERR_STATUS) |= HFI_HWERR_SDMA_READ(port->index);
	port_error(port, HFI_PERR_SDMA_HALTED);
	return false;
}

/* The first of the engine's buffers that is large enough, whose checks its packets get; or -1. */
static int find_buffer(const struct port *port, bool large)
{
	for (int number = large ? HFI_PIO_SMALL_COUNT : 0; number < HFI_PIO_VL15(0); number++)
		if (buffer_bit(&PORT_REG(port, HFI_PORT_REG_SDMA_BUFFERS(0)), number))
			return number;
	return -1;
}

static bool finish_packet(struct port *port)
{
	struct sdma *sdma = &port->sdma;
	int buffer = find_buffer(port, sdma->large);

	sdma->gathering = false;
	if (sdma->dwords < HFI_PBC_SIZE / 4 || sdma->dwords != pbc_supplied(sdma->data))
		return halt(port, HFI_PERR_SDMA_MISSING_DWORDS, "the length is not the PBC's");
	if (buffer < 0)
		return halt(port, HFI_PERR_SEND_BUFFER_MISUSE, "the engine has no send buffer");
	send_packet(port, SEND_SDMA, buffer, sdma->data);
	return true;
}

static bool gather(struct port *port, u64 control, u64 address)
{
	unsigned int dwords = FIELD_GET(HFI_SDMA_DWORDS, control);
	bool first = control & HFI_SDMA_FIRST, large = control & HFI_SDMA_LARGE;
	struct sdma *sdma = &port->sdma;

	if (PORT_REG(port, HFI_PORT_REG_SDMA_RING) & HFI_SDMA_RING_CHECK &&
	    FIELD_GET(HFI_SDMA_GENERATION, control) != sdma->generation)
		return halt(port, HFI_PERR_SDMA_GENERATION, "it is of another generation");
	if (first == sdma->gathering)
		return halt(port, HFI_PERR_SDMA_FIRST, "first and last do not alternate");
	if (address % 4)
		return halt(port, HFI_PERR_SDMA_MISALIGNED, "the address is not of a dword");
	if (first) {
		sdma->gathering = true;
		sdma->large = large;
		sdma->dwords = 0;
	}

	if (!dwords || FIELD_GET(HFI_SDMA_OFFSET, control) != sdma->dwords)
		return halt(port, HFI_PERR_SDMA_MISSING_DWORDS, "it does not continue the packet");
	if (large != sdma->large ||
	    4 * (sdma->dwords + dwords) > (large ? HFI_PIO_LARGE_SIZE : HFI_PIO_SMALL_SIZE))
		return halt(port, HFI_PERR_SDMA_OUT_OF_BOUNDS, "it asks for the wrong buffer size");

	if (!fetch(port, address, sdma->data + sdma->dwords, 4 * dwords, "an SDMA packet"))
		return false;
	sdma->dwords += dwords;
	return !(control & HFI_SDMA_LAST) || finish_packet(port);
}

static void advance(struct port *port, u64 control)
{
	u64 *head = &PORT_REG(port, HFI_PORT_REG_SDMA_HEAD);
	u64 *progress = &PORT_REG(port, HFI_PORT_REG_SDMA_PROGRESS);
	u64 head_address = PORT_REG(port, HFI_PORT_REG_SDMA_HEAD_ADDR), sources = 0;

	PORT_COUNTER(port, HFI_PCNT_SDMA_DESCRIPTORS)++;
	if (++*head == ring_size(port)) {
		*head = 0;
		port->sdma.generation =
			(port->sdma.generation + 1) & FIELD_MAX(HFI_SDMA_GENERATION);
	}

	if (control & HFI_SDMA_INTERRUPT)
		sources |= HFI_INT_SDMA(port->index);
	if (*progress && !--*progress)
		sources |= HFI_INT_SDMA_PROGRESS(port->index);
	if (drained(port) && PORT_REG(port, HFI_PORT_REG_SDMA_IDLE_RELOAD))
		timer_start(&port->sdma.idle_countdown, 0);

	/* Nothing public says that an interrupt alone brings the head up to date. */
	if (control & HFI_SDMA_WRITE_HEAD)
		chip_dma_store(port->chip, head_address, *head, "the SDMA head");
	if (sources)
		interrupt(port, sources);
}

/*
 * The chip counts down before it signals that it is idle, and drivers rely on that. They clear the
 * interrupt with a posted write and then read the head from memory, so a clear that is on its way
 * must not swallow the interrupt for a later head. Here the count lasts until the sockets have
 * been served.
 */
static void idle_countdown_expired(struct timer *timer)
{
	work_queue(&container_of(timer, struct sdma, idle_countdown)->idle);
}

static void signal_idle(struct work *work)
{
	struct port *port = to_port(container_of(work, struct sdma, idle));

	if (drained(port) && !timer_running(&port->sdma.idle_countdown))
		interrupt(port, HFI_INT_SDMA_IDLE(port->index));
}

static bool step(struct port *port)
{
	u64 base = PORT_REG(port, HFI_PORT_REG_SDMA_BASE), control, address;
	struct hfi_sdma_desc desc;

	if (base % sizeof(desc))
		return halt(port, HFI_PERR_SDMA_BASE, "the ring is not aligned");
	if (PORT_REG(port, HFI_PORT_REG_SDMA_TAIL) >= ring_size(port))
		return halt(port, HFI_PERR_SDMA_TAIL, "the tail is beyond the ring");
	if (!fetch(port, base + PORT_REG(port, HFI_PORT_REG_SDMA_HEAD) * sizeof(desc), &desc,
		   sizeof(desc), "an SDMA descriptor"))
		return false;

	control = le64toh(desc.control);
	address = le64toh(desc.addr_high) << 32 | FIELD_GET(HFI_SDMA_ADDR_LOW, control);
	if (!gather(port, control, address))
		return false;
	advance(port, control);
	return true;
}

static void run(struct work *work)
{
	struct port *port = to_port(container_of(work, struct sdma, work));

	for (int i = 0; i < BURST_DESCRIPTORS; i++)
		if (!running(port) || drained(port) || !step(port))
			return;
	work_queue(work);
}

u64 sdma_status(const struct port *port)
{
	return HFI_SDMA_STATUS_EMPTY | (halted(port) ? HFI_SDMA_STATUS_HALTED : 0);
}

static void rewind_ring(struct port *port)
{
	PORT_REG(port, HFI_PORT_REG_SDMA_HEAD) = 0;
	port->sdma.gathering = false;
	port->sdma.halted = false;
	port->sdma.stalled = false;
}

void sdma_ring_written(const struct write *write)
{
	struct port *port = write->port;

	if (running(port))
		violation(&port->chip->device, "sdma", "port %u's ring changes while it runs",
			  port->index + 1);
	if (rose(write, HFI_SDMA_RING_CHECK))
		port->sdma.generation = FIELD_GET(HFI_SDMA_RING_GENERATION, write->value);
	rewind_ring(port);
}

void sdma_tail_written(const struct write *write)
{
	work_queue(&write->port->sdma.work);
}

void sdma_control_written(const struct write *write)
{
	struct port *port = write->port;

	PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) &= ~HFI_PSEND_SDMA_CLEANUP;
	if (rose(write, HFI_PSEND_SDMA_HALT) && !port->sdma.halted)
		port_error(port, HFI_PERR_SDMA_HALTED);

	if (write->value & HFI_PSEND_SDMA_CLEANUP) {
		if (write->value & HFI_PSEND_SDMA_ENABLE && !halted(port))
			violation(&port->chip->device, "sdma", "port %u is cleaned while it runs",
				  port->index + 1);
		rewind_ring(port);
		interrupt(port, HFI_INT_SDMA_CLEANED(port->index));
	}
	work_queue(&port->sdma.work);
}

void sdma_reset(struct port *port)
{
	work_cancel(&port->sdma.work);
	timer_stop(&port->sdma.idle_countdown);
	work_cancel(&port->sdma.idle);
	rewind_ring(port);
	port->sdma.generation = 0;
}

void sdma_init(struct port *port)
{
	port->sdma.work.run = run;
	port->sdma.idle_countdown.expire = idle_countdown_expired;
	port->sdma.idle.run = signal_idle;
}

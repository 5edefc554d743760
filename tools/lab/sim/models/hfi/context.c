// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive contexts: their registers, header queues and interrupts. */
#include "models/hfi/chip.h"

#define FLOW_STATUS (HFI_FLOW_BAD_GENERATION | HFI_FLOW_BAD_SEQUENCE)
#define FLOW_SETTINGS GENMASK(22, 0)

/* An LRH, a GRH, a BTH and an atomic request. */
#define LONGEST_HEADER_DWORDS 22
#define LRH_BTH_DWORDS ((sizeof(struct ib_lrh) + TP_BTH_LEN) / 4)

static void place_eagers(struct chip *chip, struct context *context, unsigned int number)
{
	if (number >= HFI_MAX_PORTS) {
		context->num_eagers = REG(chip, HFI_REG_EAGER_COUNT);
		context->first_eager =
			HFI_KERNEL_EAGERS + (number - HFI_MAX_PORTS) * context->num_eagers;
	} else {
		context->num_eagers = HFI_KERNEL_EAGERS / (number ? 2 : chip->node.num_ports);
		context->first_eager = number * context->num_eagers;
	}
}

/* Returns NULL, or why the context cannot be enabled. */
static const char *enable(struct port *port, unsigned int number)
{
	struct chip *chip = port->chip;
	struct context *context = &chip->contexts[number];
	unsigned int config = FIELD_GET(HFI_RCV_CONTEXT_CONFIG, REG(chip, HFI_REG_RCV_CONTROL));
	u64 entry = REG(chip, HFI_REG_HEADER_ENTRY_SIZE), count = REG(chip, HFI_REG_HEADER_COUNT);
	u64 longest = max(LONGEST_HEADER_DWORDS, LRH_BTH_DWORDS + REG(chip, HFI_REG_HEADER_SIZE));
	u64 queue = REG(chip, HFI_REG_HEADER_ADDR(number));

	if (context->port) {
		chip_error(chip, HFI_ERR_CONTEXT_SHARED);
		return "the other port has it";
	}
	if (number < HFI_MAX_PORTS ? number != port->index :
				     (int)number >= HFI_CONFIG_CONTEXTS(config))
		return "the port has no such context";
	if (!queue || queue % HFI_RHF_SIZE)
		return "its header queue has no aligned address";
	if (count < 2 || entry % 2 || entry < longest + HFI_RHF_SIZE / 4)
		return "header queues have an impossible shape";

	context->port = port;
	context->queue = queue;
	context->entry_dwords = entry;
	context->queue_dwords = entry * count;
	place_eagers(chip, context, number);
	context->head = 0;
	context->tail = 0;
	context->eager_head = 0;
	context->eager_tail = 0;
	context->sequence = 1;
	return NULL;
}

void port_rcv_control_written(const struct write *write)
{
	struct port *port = write->port;

	for (int number = 0; number < HFI_MAX_CONTEXTS; number++) {
		struct context *context = &port->chip->contexts[number];
		const char *error = NULL;

		if (rose(write, HFI_PRCV_CONTEXT(number)))
			error = enable(port, number);
		else if (context->port == port && !(write->value & HFI_PRCV_CONTEXT(number)))
			context->port = NULL;
		if (error)
			violation(&port->chip->device, "context", "%d is enabled, but %s", number,
				  error);
	}
}

/* Headers end where the flags begin, so their offset also tells their length. */
void context_post(struct chip *chip, struct context *context, const void *header, u32 len,
		  u64 flags)
{
	u32 offset = context->entry_dwords - (HFI_RHF_SIZE + len) / 4;
	u64 address = context->queue + 4 * (context->tail + offset);
	__le32 tail;

	flags |= FIELD_PREP(HFI_RHF_OFFSET, offset) |
		 FIELD_PREP(HFI_RHF_SEQUENCE, context->sequence);
	if (pci_dma_write(&chip->pci, address, header, len, "a header queue"))
		chip_dma_store(chip, address + len, flags, "a header queue");
	context->sequence = context->sequence % HFI_RHF_LAST_SEQUENCE + 1;
	context->tail = (context->tail + context->entry_dwords) % context->queue_dwords;

	tail = htole32(context->tail);
	if (REG(chip, HFI_REG_RCV_CONTROL) & HFI_RCV_TAIL_UPDATE)
		pci_dma_write(&chip->pci,
			      REG(chip, HFI_REG_HEADER_TAIL_ADDR(context - chip->contexts)), &tail,
			      sizeof(tail), "a header queue's tail");
	if (context->armed)
		work_queue(&chip->receive_interrupts);
}

/* The timeout is a few microseconds, so here it is over when a burst of packets is. */
static void signal_receives(struct work *work)
{
	struct chip *chip = container_of(work, struct chip, receive_interrupts);
	u64 sources = 0;

	if (timer_running(&chip->interrupt_delay))
		return;

	for (int number = 0; number < HFI_MAX_CONTEXTS; number++) {
		struct context *context = &chip->contexts[number];

		if (context->port && context->armed && context->head != context->tail &&
		    REG(chip, HFI_REG_RCV_CONTROL) & HFI_RCV_INTERRUPT(number)) {
			context->armed = false;
			sources |= HFI_INT_RECEIVE(number);
		}
	}
	irq_raise(chip, sources);
}

static void interrupt_delay_expired(struct timer *timer)
{
	work_queue(&container_of(timer, struct chip, interrupt_delay)->receive_interrupts);
}

static struct context *context_at(struct chip *chip, u64 offset)
{
	u64 number = (offset - HFI_USER_BASE(0)) / HFI_USER_STRIDE;

	return number < HFI_MAX_CONTEXTS ? &chip->contexts[number] : NULL;
}

static u32 *flow_at(struct context *context, u64 offset)
{
	u64 flow = (offset % HFI_USER_STRIDE - HFI_USER_REG_FLOW(0)) / sizeof(u64);

	return flow < HFI_FLOWS && offset % sizeof(u64) == 0 ? &context->flows[flow] : NULL;
}

u64 context_read(struct chip *chip, u64 offset)
{
	struct context *context = context_at(chip, offset);

	if (!context)
		return 0;

	switch (offset % HFI_USER_STRIDE) {
	case HFI_USER_REG_HEADER_TAIL:
		return context->tail;
	case HFI_USER_REG_HEADER_HEAD:
		return context->head;
	case HFI_USER_REG_EAGER_TAIL:
		return context->eager_tail;
	case HFI_USER_REG_EAGER_HEAD:
		return context->eager_head;
	default:
		return flow_at(context, offset) ? *flow_at(context, offset) : 0;
	}
}

/* The heads are only ever compared, so a wrong one harms nothing but its own queue. */
void context_write(struct chip *chip, u64 offset, u64 value, size_t len)
{
	struct context *context = context_at(chip, offset);
	u32 *flow;

	if (!context)
		return;

	switch (offset % HFI_USER_STRIDE) {
	case HFI_USER_REG_HEADER_HEAD:
		context->head = FIELD_GET(HFI_HEAD_OFFSET, value);
		if (len == sizeof(u64))
			context->armed = value & HFI_HEAD_INTERRUPT_AFTER;
		if (context->armed)
			work_queue(&chip->receive_interrupts);
		break;
	case HFI_USER_REG_EAGER_HEAD:
		context->eager_head = value;
		break;
	default:
		flow = flow_at(context, offset);
		if (flow)
			*flow = (*flow & FLOW_STATUS & ~value) | (value & FLOW_SETTINGS);
	}
}

void contexts_reset(struct chip *chip)
{
	memset(chip->contexts, 0, sizeof(chip->contexts));
	timer_stop(&chip->interrupt_delay);
}

void contexts_init(struct chip *chip)
{
	chip->receive_interrupts.run = signal_receives;
	chip->interrupt_delay.expire = interrupt_delay_expired;
}

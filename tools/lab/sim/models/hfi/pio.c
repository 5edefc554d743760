// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Send buffers. Write-combining lets a packet's stores arrive in any order, so a buffer takes
 * each dword once and leaves when it has them all.
 */
#include "models/hfi/chip.h"

static unsigned int number_of(const struct chip *chip, const struct pio_buffer *buffer)
{
	return buffer - chip->buffers;
}

static u64 *avail_word(struct chip *chip, unsigned int number)
{
	return &REG(chip, HFI_REG_AVAIL(number / HFI_AVAIL_PER_WORD));
}

static void write_avail(struct chip *chip)
{
	u64 control = REG(chip, HFI_REG_SEND_CONTROL);
	__le64 words[HFI_AVAIL_SIZE / sizeof(__le64)] = {};

	if (!(control & HFI_SEND_AVAIL_UPDATE) || chip_frozen(chip))
		return;
	for (int i = 0; i < HFI_AVAIL_WORDS; i++)
		words[i] = htole64(REG(chip, HFI_REG_AVAIL(i)));
	pci_dma_write(&chip->pci, REG(chip, HFI_REG_AVAIL_ADDR), words,
		      control & HFI_SEND_AVAIL_PAD ? sizeof(words) :
						     HFI_AVAIL_WORDS * sizeof(*words),
		      "the availability words");
}

static void occupy(struct chip *chip, struct pio_buffer *buffer)
{
	unsigned int number = number_of(chip, buffer);

	buffer->state = PIO_FILLING;
	*avail_word(chip, number) ^= HFI_AVAIL_GENERATION(number) | HFI_AVAIL_BUSY(number);
}

static void set_state(struct chip *chip, struct pio_buffer *buffer, enum pio_state state)
{
	if (buffer->state == PIO_WAITING)
		TAILQ_REMOVE(&chip->waiting, buffer, entry);
	if (state == PIO_WAITING)
		TAILQ_INSERT_TAIL(&chip->waiting, buffer, entry);
	buffer->state = state;
}

static void release(struct chip *chip, struct pio_buffer *buffer)
{
	unsigned int number = number_of(chip, buffer);

	set_state(chip, buffer, PIO_IDLE);
	memset(buffer->present, 0, buffer->end);
	buffer->stored = 0;
	buffer->end = 0;

	*avail_word(chip, number) &= ~HFI_AVAIL_BUSY(number);
	write_avail(chip);
	if (REG(chip, HFI_REG_SEND_CONTROL) & HFI_SEND_AVAIL_INTERRUPT)
		irq_raise(chip, HFI_INT_PIO_AVAIL);
}

static void fail(struct chip *chip, struct pio_buffer *buffer)
{
	unsigned int number = number_of(chip, buffer);

	set_state(chip, buffer, PIO_FAILED);
	REG(chip, HFI_REG_PIO_ERROR(number / 64)) |= BIT_ULL(number % 64);
}

/* ib_qib times its stores in a buffer whose PBC is zero, and masks the error that they cause. */
static bool is_bandwidth_test(const struct chip *chip, const struct pio_buffer *buffer, u64 error)
{
	return error == HFI_ERR_ARMLAUNCH && !(REG(chip, HFI_REG_ERR_MASK) & error) &&
	       buffer->present[0] && !buffer->data[0];
}

static void misused(struct chip *chip, struct pio_buffer *buffer, u64 error, const char *why)
{
	const char *kind = is_bandwidth_test(chip, buffer, error) ? "pio-no-length" : "pio-order";

	send_mistake(chip, number_of(chip, buffer), kind, why);
	fail(chip, buffer);
	chip_error(chip, error);
}

void pio_resume(struct chip *chip)
{
	bool blocked[HFI_MAX_PORTS] = {};
	struct pio_buffer *buffer, *next;

	for (buffer = TAILQ_FIRST(&chip->waiting); buffer; buffer = next) {
		struct port *port = &chip->ports[FIELD_GET(HFI_PBC_PORT, pbc_of(buffer->data))];

		next = TAILQ_NEXT(buffer, entry);
		blocked[port->index] |= send_is_blocked(port, pbc_of(buffer->data));
		if (!send_possible(port) || blocked[port->index])
			continue;
		if (send_packet(port, SEND_PIO, number_of(chip, buffer), buffer->data))
			release(chip, buffer);
		else
			fail(chip, buffer);
	}
}

static void launch(struct chip *chip, struct pio_buffer *buffer)
{
	set_state(chip, buffer, PIO_WAITING);
	pio_resume(chip);
}

/* The dwords that the buffer waits for, or 0 until it has a PBC that announces any. */
static unsigned int announced(const struct pio_buffer *buffer)
{
	bool known = buffer->present[0] && buffer->present[1] && pbc_supplied(buffer->data) > 1;

	return known ? pbc_supplied(buffer->data) : 0;
}

static bool complete(const struct pio_buffer *buffer)
{
	return buffer->stored && buffer->stored == announced(buffer);
}

static void take_magic(struct chip *chip, struct pio_buffer *buffer, u32 value)
{
	if (!(REG(chip, HFI_REG_SEND_CONTROL) & HFI_SEND_SPECIAL_TRIGGER))
		misused(chip, buffer, HFI_ERR_TRIGGER, "the special trigger is not enabled");
	else if (value != HFI_TRIGGER_MAGIC)
		misused(chip, buffer, HFI_ERR_TRIGGER, "the trigger has the wrong value");
	else if (!complete(buffer))
		misused(chip, buffer, HFI_ERR_TRIGGER, "the trigger came before the last dword");
	else
		launch(chip, buffer);
}

static void take_dword(struct chip *chip, struct pio_buffer *buffer, unsigned int dword,
		       __le32 value)
{
	bool small = number_of(chip, buffer) < HFI_PIO_SMALL_COUNT;
	unsigned int room = (small ? HFI_PIO_SMALL_SIZE : HFI_PIO_LARGE_SIZE) / 4;

	if (buffer->state == PIO_FAILED)
		return;
	if (buffer->state == PIO_IDLE)
		occupy(chip, buffer);

	if (buffer->state == PIO_WAITING) {
		misused(chip, buffer, HFI_ERR_ARMLAUNCH, "a store while it waits to leave");
	} else if (dword == (small ? HFI_TRIGGER_SMALL : HFI_TRIGGER_LARGE)) {
		take_magic(chip, buffer, le32toh(value));
	} else if (dword >= room) {
		misused(chip, buffer, HFI_ERR_ARMLAUNCH, "a store beyond its end");
	} else if (buffer->present[dword]) {
		misused(chip, buffer, HFI_ERR_ARMLAUNCH, "a second store to one dword");
	} else {
		buffer->data[dword] = value;
		buffer->present[dword] = true;
		buffer->stored++;
		buffer->end = max(buffer->end, dword + 1);

		if (announced(buffer) > room)
			misused(chip, buffer, HFI_ERR_ARMLAUNCH, "the packet cannot fit");
		else if (announced(buffer) && buffer->end > announced(buffer))
			misused(chip, buffer, HFI_ERR_ARMLAUNCH, "a store beyond the packet");
		else if (complete(buffer) &&
			 !(REG(chip, HFI_REG_SEND_CONTROL) & HFI_SEND_SPECIAL_TRIGGER))
			launch(chip, buffer);
	}
}

static bool belongs_to_sdma(struct chip *chip, unsigned int number)
{
	for (int i = 0; i < HFI_MAX_PORTS; i++)
		if (buffer_bit(&PORT_REG(&chip->ports[i], HFI_PORT_REG_SDMA_BUFFERS(0)), number))
			return true;
	return false;
}

void pio_write(struct chip *chip, u64 offset, const void *buf, size_t len)
{
	bool small = offset < HFI_PIO_LARGE_BASE;
	u64 stride = small ? HFI_PIO_SMALL_STRIDE : HFI_PIO_LARGE_STRIDE;
	u64 number = small ? (offset - HFI_PIO_SMALL_BASE) / stride :
			     (offset - HFI_PIO_LARGE_BASE) / stride + HFI_PIO_SMALL_COUNT;
	struct pio_buffer *buffer;

	if (number >= HFI_PIO_BUFFERS || belongs_to_sdma(chip, number)) {
		violation(&chip->device, "pio-buffer", "%#" PRIx64 " is in no buffer for PIO",
			  offset);
		chip_error(chip, HFI_ERR_BAD_ADDRESS);
		return;
	}

	buffer = &chip->buffers[number];
	if (offset % 4 || len % 4) {
		if (buffer->state == PIO_IDLE)
			occupy(chip, buffer);
		misused(chip, buffer, HFI_ERR_ARMLAUNCH, "a store of part of a dword");
		return;
	}

	for (size_t done = 0; done < len; done += sizeof(__le32)) {
		__le32 value;

		memcpy(&value, (const u8 *)buf + done, sizeof(value));
		take_dword(chip, buffer, (offset % stride + done) / 4, value);
	}
}

void send_control_written(const struct write *write)
{
	unsigned int number = FIELD_GET(HFI_SEND_DISARM_BUFFER, write->value);
	struct chip *chip = write->chip;

	REG(chip, HFI_REG_SEND_CONTROL) &= ~HFI_SEND_DISARM;
	if (write->value & HFI_SEND_DISARM) {
		if (number >= HFI_PIO_BUFFERS)
			violation(&chip->device, "pio-buffer", "there is no %u to disarm", number);
		else if (chip->buffers[number].state != PIO_IDLE)
			release(chip, &chip->buffers[number]);
	}

	if (rose(write, HFI_SEND_AVAIL_UPDATE))
		write_avail(chip);
	/* The buffer that the driver waits for may have left just before it asked. */
	if (rose(write, HFI_SEND_AVAIL_INTERRUPT))
		irq_raise(chip, HFI_INT_PIO_AVAIL);
}

static void launch_waiting(struct work *work)
{
	pio_resume(container_of(work, struct chip, launch));
}

void pio_reset(struct chip *chip)
{
	memset(chip->buffers, 0, sizeof(chip->buffers));
	TAILQ_INIT(&chip->waiting);
}

void pio_init(struct chip *chip)
{
	chip->launch.run = launch_waiting;
}

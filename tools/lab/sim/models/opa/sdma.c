// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The send DMA engines, each of which gathers packets from a ring of descriptors. */
#include "log.h"
#include "models/opa/chip.h"

#define DESCRIPTOR_BUDGET 64

static unsigned int number_of(const struct opa_engine *engine)
{
	return engine - engine->chip->engines;
}

#define SD_REG(engine, offset) BANK_REG((engine)->chip, offset, number_of(engine))

static void halt(struct opa_engine *engine, u64 error)
{
	unsigned int number = number_of(engine);

	SD_REG(engine, OPA_SD_STATUS) = OPA_SD_HALTED;
	opa_error(engine->chip, BANK(OPA_SD_ERR, number), error | OPA_SD_ERR_HALT,
		  OPA_INT_SDMA_ERR(number));
}

static bool misused(struct opa_engine *engine, u64 error, const char *why)
{
	violation(&engine->chip->device, "sdma", "engine %u: %s", number_of(engine), why);
	halt(engine, error);
	return false;
}

/* A program supplies the PBC of the packets that it sends through the driver. */
static bool bad_packet(struct opa_engine *engine, u64 error, const char *why)
{
	log_line("%s: engine %u halted: %s", engine->chip->device.name, number_of(engine), why);
	halt(engine, error);
	return false;
}

static void interrupt(struct opa_engine *engine, unsigned int source)
{
	if (SD_REG(engine, OPA_SD_CONTROL) & OPA_SD_INTERRUPTS)
		opa_irq_raise(engine->chip, source);
}

static u64 pbc_of(const struct opa_engine *engine)
{
	return le64toh(*(const __le64 *)engine->packet);
}

static bool gather(struct opa_engine *engine, u64 buffer, u64 control)
{
	u32 len = FIELD_GET(OPA_SDMA_BYTES, buffer);

	if (SD_REG(engine, OPA_SD_RING) & OPA_SD_CHECK_GENERATION &&
	    FIELD_GET(OPA_SDMA_GENERATION, control) != engine->generation)
		return misused(engine, OPA_SD_ERR_GENERATION, "a descriptor of another generation");
	if (!(buffer & OPA_SDMA_FIRST) == !engine->len)
		return misused(engine, OPA_SD_ERR_FIRST,
			       "a packet's first descriptor is misplaced");
	if (control & OPA_SDMA_HEADER_MODE)
		return misused(engine, OPA_SD_ERR_HEADER, "header generation is not modelled");
	if (len > sizeof(engine->packet) - engine->len)
		return bad_packet(engine, OPA_SD_ERR_TOO_LONG, "a packet is too long");
	if (!pci_dma_read(&engine->chip->pci, FIELD_GET(OPA_SDMA_ADDRESS, buffer),
			  engine->packet + engine->len, len, "a send buffer")) {
		halt(engine, OPA_SD_ERR_READ);
		return false;
	}

	engine->len += len;
	if (!(buffer & OPA_SDMA_LAST))
		return true;
	if (engine->len < OPA_PBC_SIZE ||
	    engine->len != 4 * FIELD_GET(OPA_PBC_DWORDS, pbc_of(engine)))
		return bad_packet(engine, OPA_SD_ERR_LENGTH,
				  "a packet is not as long as its PBC says");
	engine->complete = true;
	return true;
}

static void advance(struct opa_engine *engine, u64 control)
{
	u64 *head = &SD_REG(engine, OPA_SD_HEAD), progress = SD_REG(engine, OPA_SD_PROGRESS_COUNT);
	unsigned int number = number_of(engine);

	if (++*head >= (SD_REG(engine, OPA_SD_RING) & OPA_SD_LENGTH)) {
		*head = 0;
		engine->generation = (engine->generation + 1) & FIELD_MAX(OPA_SDMA_GENERATION);
	}
	SD_REG(engine, OPA_SD_FETCHED)++;

	if (control & OPA_SDMA_WRITE_HEAD)
		opa_dma_store(engine->chip, SD_REG(engine, OPA_SD_HEAD_ADDRESS), *head,
			      "an engine's head");
	if (control & OPA_SDMA_INTERRUPT)
		interrupt(engine, OPA_INT_SDMA(number));
	if (progress && ++engine->since_progress >= progress) {
		engine->since_progress = 0;
		interrupt(engine, OPA_INT_SDMA_PROGRESS(number));
	}
	if (*head == SD_REG(engine, OPA_SD_TAIL) && SD_REG(engine, OPA_SD_IDLE_DELAY))
		interrupt(engine, OPA_INT_SDMA_IDLE(number));
}

static bool fetch(struct opa_engine *engine)
{
	u64 head = SD_REG(engine, OPA_SD_HEAD), tail = SD_REG(engine, OPA_SD_TAIL);
	struct opa_sdma_descriptor descriptor;

	if (head == tail)
		return false;
	if (tail >= (SD_REG(engine, OPA_SD_RING) & OPA_SD_LENGTH))
		return misused(engine, OPA_SD_ERR_TAIL, "the tail is beyond the ring");
	if (!pci_dma_read(&engine->chip->pci,
			  SD_REG(engine, OPA_SD_RING_ADDRESS) + head * sizeof(descriptor),
			  &descriptor, sizeof(descriptor), "a descriptor")) {
		halt(engine, OPA_SD_ERR_READ);
		return false;
	}
	if (!gather(engine, le64toh(descriptor.buffer), le64toh(descriptor.control)))
		return false;
	advance(engine, le64toh(descriptor.control));
	return true;
}

/* A packet that fails a check is dropped, and the engine goes on. */
static bool launch(struct opa_engine *engine)
{
	unsigned int number = number_of(engine);
	struct opa_chip *chip = engine->chip;
	u64 failed;

	if (!opa_egress_ready(chip, pbc_of(engine)))
		return false;
	failed = opa_egress(chip, BANK(OPA_SD_CHECKS, number), engine->packet);
	if (failed) {
		log_line("%s: engine %u: a packet failed the checks %#" PRIx64, chip->device.name,
			 number, failed);
		opa_error(chip, OPA_EGRESS_ERR, OPA_EGRESS_ERR_SDMA(number), OPA_INT_EGRESS_ERR);
	}
	engine->complete = false;
	engine->len = 0;
	return true;
}

static void run(struct work *work)
{
	struct opa_engine *engine = container_of(work, struct opa_engine, work);

	if (!(SD_REG(engine, OPA_SD_CONTROL) & OPA_SD_ENABLE) ||
	    SD_REG(engine, OPA_SD_STATUS) & OPA_SD_HALTED || opa_frozen(engine->chip))
		return;
	for (int budget = DESCRIPTOR_BUDGET; budget; budget--)
		if (!(engine->complete ? launch(engine) : fetch(engine)))
			return;
	work_queue(work);
}

void opa_sdma_rewind(struct opa_chip *chip, unsigned int number)
{
	struct opa_engine *engine = &chip->engines[number];

	SD_REG(engine, OPA_SD_HEAD) = 0;
	SD_REG(engine, OPA_SD_TAIL) = 0;
	SD_REG(engine, OPA_SD_STATUS) = 0;
	engine->len = 0;
	engine->complete = false;
	engine->since_progress = 0;
}

void opa_sdma_control_written(const struct opa_write *write)
{
	struct opa_engine *engine = &write->chip->engines[write->index];

	if (opa_rose(write, OPA_SD_HALT))
		halt(engine, 0);
	if (write->value & OPA_SD_CLEAN_UP) {
		SD_REG(engine, OPA_SD_CONTROL) &= ~OPA_SD_CLEAN_UP;
		opa_sdma_rewind(write->chip, write->index);
		SD_REG(engine, OPA_SD_STATUS) = OPA_SD_CLEANED_UP;
	}
	if (opa_rose(write, OPA_SD_ENABLE)) {
		SD_REG(engine, OPA_SD_STATUS) &= ~OPA_SD_CLEANED_UP;
		work_queue(&engine->work);
	}
}

void opa_sdma_ring_written(const struct opa_write *write)
{
	if (!(write->value & OPA_SD_CHECK_GENERATION))
		write->chip->engines[write->index].generation =
			FIELD_GET(OPA_SD_GENERATION, write->value);
}

void opa_sdma_tail_written(const struct opa_write *write)
{
	work_queue(&write->chip->engines[write->index].work);
}

void opa_sdma_reset(struct opa_chip *chip)
{
	for (int number = 0; number < OPA_ENGINES; number++) {
		chip->engines[number].chip = chip;
		chip->engines[number].work.run = run;
		chip->engines[number].generation = 0;
		opa_sdma_rewind(chip, number);
	}
}

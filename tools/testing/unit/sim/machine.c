// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Replaces the part of pci/ that needs libvfio-user. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "control/control.h"
#include "machine.h"
#include "transport/wire.h"

struct machine machine;
static char logged[16384];

void pci_create(struct pci_function *pci, struct device *device,
		const struct pci_description *description)
{
	pci->description = description;
	pci->device = device;
	device->pci = pci;
	pci_config_reset(pci);
	machine.pci = pci;
}

void pci_irq_reset(struct pci_function *pci)
{
	memset(machine.interrupts, 0, sizeof(machine.interrupts));
	machine.intx = false;
}

void pci_msix_raise(struct pci_function *pci, unsigned int vector)
{
	machine.interrupts[vector]++;
}

void pci_msix_raise_all(struct pci_function *pci)
{
	for (unsigned int vector = 0; vector < pci->description->vectors; vector++)
		pci_msix_raise(pci, vector);
}

void pci_intx_set(struct pci_function *pci, bool asserted)
{
	machine.intx = asserted;
}

void *pci_dma_map(struct pci_function *pci, u64 address, bool write, const char *what)
{
	if (!pci_check_master(pci, address, what))
		return NULL;
	if (address < RAM_SIZE)
		return machine.ram + address;
	violation(pci->device, "dma-unmapped", "%s", what);
	return NULL;
}

void machine_start(const char *model)
{
	struct device settings = { .model = model_find(model), .name = "test" };

	if (machine.pci) {
		pci_function_reset(machine.pci);
		violations_clear(machine.pci->device);
		fclose(stderr);
	} else {
		settings.model->create(&settings);
	}

	/* This zeroes it, at a cost only for the pages that were used. */
	EXPECT(!madvise(machine.ram, RAM_SIZE, MADV_DONTNEED));
	memset(logged, 0, sizeof(logged));
	stderr = fmemopen(logged, sizeof(logged) - 1, "w");
	setbuf(stderr, NULL);
	machine_set_master(true);
}

void machine_set_master(bool on)
{
	const u8 command = on ? PCI_COMMAND_MASTER : 0;

	pci_config_write(machine.pci, PCI_COMMAND, &command, sizeof(command));
}

bool control_ok(const char *format, ...)
{
	char line[256];
	va_list args;

	va_start(args, format);
	vsnprintf(line, sizeof(line), format, args);
	va_end(args);
	return !control_run(-1, line);
}

unsigned int times_logged(const char *text)
{
	unsigned int count = 0;

	for (const char *at = logged; (at = strstr(at, text)); at++)
		count++;
	return count;
}

void mmio_write(int bar, u64 offset, __be32 value)
{
	machine.pci->description->bars[bar].write(machine.pci, offset, &value, sizeof(value));
}

u32 mmio_read(int bar, u64 offset)
{
	__be32 value = 0;

	machine.pci->description->bars[bar].read(machine.pci, offset, &value, sizeof(value));
	return be32toh(value);
}

struct packet *noisy_packet(u32 qpn, u64 address, u32 rkey)
{
	struct tp_header header = {
		.operation = random_below(FIELD_MAX(TP_OPCODE_OPERATION) + 1),
		.dest_qpn = qpn,
		.psn = random_below(4),
		.ack_request = true,
		.address = address + 8 * random_below(16),
		.rkey = rkey,
		.len = one_in(2) ? 0 : BIT(random_below(13)),
	};
	struct packet *packet;

	header.dma_len = one_in(2) ? header.len : BIT(random_below(32));
	packet = tp_build(&header);
	memset(header.payload, UINT8_MAX, header.len);
	random_corrupt(packet->data, header.payload - packet->data);
	return packet;
}

void expect_violation(const char *kind)
{
	const char *line = strstr(logged, "violation: ");
	const char *expected = kind ? kind : "none";
	char first[64] = "none";

	if (line)
		sscanf(line, "violation: test: %63[^:]", first);
	if (strcmp(first, expected))
		printf("# expected violation: %s\n# got %.200s\n", expected, line ? line : "none");
	EXPECT(!strcmp(first, expected));
	EXPECT_EQ(machine.pci->device->violations.count > 0, !!kind);
}

void expect_reset_needed(void)
{
	machine_set_master(false);
	pci_note_unmap(machine.pci);
	expect_violation(NULL);
	machine_set_master(true);
	expect_violation("master-without-reset");
}

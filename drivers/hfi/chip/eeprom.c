// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The board's EEPROM, which is the only source of its GUID.
 */
#include <linux/ctype.h>

#include "internal.h"

static bool hfi_eeprom_intact(const struct hfi_eeprom *eeprom)
{
	size_t len = min_t(size_t, eeprom->length, sizeof(*eeprom));
	const u8 *bytes = (const u8 *)eeprom;
	u8 sum = 0;

	if (len < offsetofend(struct hfi_eeprom, guid))
		return false;
	while (len--)
		sum += bytes[len];
	return sum == U8_MAX;
}

/* Appends a field that ends at its first blank or unprintable byte. */
static char *hfi_eeprom_text(char *to, const char *field, size_t len)
{
	while (len-- && isascii(*field) && isgraph(*field))
		*to++ = *field++;
	return to;
}

int hfi_eeprom_read(struct hfi_dev *dev)
{
	struct device *device = &dev->pdev->dev;
	struct hfi_eeprom eeprom;
	char *end = dev->serial;
	struct hfi_port *port;
	__be64 raw;
	u64 guid;
	int err;

	err = hfi_i2c_read(dev, HFI_I2C_EEPROM, 0, &eeprom, sizeof(eeprom));
	if (err)
		return dev_err_probe(device, err, "cannot read the EEPROM\n");
	if (!hfi_eeprom_intact(&eeprom))
		return dev_err_probe(device, -EILSEQ, "the EEPROM's checksum is wrong\n");

	memcpy(&raw, eeprom.guid, sizeof(raw));
	guid = be64_to_cpu(raw);
	if (!guid || guid == U64_MAX)
		return dev_err_probe(device, -ENODATA, "the EEPROM holds no GUID\n");
	for (port = dev->ports; port; port = hfi_next_port(port))
		port->guid = cpu_to_be64(guid + port->index);

	static_assert(sizeof(eeprom.serial_prefix) + sizeof(eeprom.serial) <= HFI_SERIAL_LEN);
	if (eeprom.version > 1)
		end = hfi_eeprom_text(end, eeprom.serial_prefix, sizeof(eeprom.serial_prefix));
	hfi_eeprom_text(end, eeprom.serial, sizeof(eeprom.serial));
	return 0;
}

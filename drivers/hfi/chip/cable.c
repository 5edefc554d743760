// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QSFP cables: reads what is plugged in, and chooses how to drive it.
 */
#include <linux/delay.h>

#include "internal.h"

/* From SFF-8436. */
#define QSFP_STATUS		2
#define QSFP_STATUS_FLAT	BIT(2)
#define QSFP_PAGE_SELECT	127
#define QSFP_IDENTITY		128
#define QSFP_TECHNOLOGY		GENMASK(7, 4)

struct qsfp_identity {
	u8 unused1[19];
	u8 technology;
	u8 unused2[17];
	u8 oui[3];
	char part[16];
	u8 unused3[2];
	/* In dB, at 2.5 and at 5 GHz. */
	u8 loss[2];
};

/* Sets of technologies: equalised at this end, at the far end, with a stated loss, of copper. */
#define QSFP_NEAR_ACTIVE	0xa2ff
#define QSFP_FAR_ACTIVE		0x32ff
#define QSFP_STATES_LOSS	0x4d00
#define QSFP_COPPER		0xed00
/* Copper that equalises itself at this end, which asks the least of us. */
#define QSFP_ASSUMED		0xf0

#define QSFP_RESET_US		20
#define QSFP_SELECT_MS		20

#define HFI_EQUALISER_DEFAULT	5
#define HFI_EQUALISER_LONG	4
#define HFI_EQUALISER_NONE	0
#define HFI_LONG_CABLE_DB	10

/* Entries of the transmit table. Entry N suits a loss of N + 1 dB. */
#define HFI_ENTRY_BOARD_ONLY	1
#define HFI_ENTRY_UNKNOWN_LOSS	10

enum { SDR, DDR, QDR };

/* The post-cursor, main and pre-cursor taps, and the amplitude, in a transmit table entry. */
#define POST(n)		((n) << 5)
#define MAIN(n)		((n) << 9)
#define PRE(n)		(n)
#define AMP(n)		((n) << 14)

#define OUI_AMPHENOL	0x415048
#define OUI_FINISAR	0x009065
#define OUI_GORE	0x002177
#define OUI_INTERSIL	0x0030b4
#define OUI_LUXTERA	0x002563
#define OUI_MOLEX	0x00093a

#define HFI_LOOPBACK_PLUG	(AMP(2) | PRE(2) | MAIN(6) | POST(15))

/* Cables that the board's maker measured. The first match counts; no part number matches any. */
static const struct hfi_known_cable {
	u32 oui;
	const char *part;
	u32 transmit[3];
} hfi_known_cables[] = {
	{ OUI_AMPHENOL, "584470002",
	  { AMP(10) | POST(5), AMP(10) | POST(9), AMP(7) | PRE(1) | POST(13) } },
	{ OUI_AMPHENOL, "584470004", { POST(8), POST(11), PRE(1) | MAIN(7) | POST(15) } },
	{ OUI_FINISAR, "FCBG410QB1C03-QL", { POST(3), POST(4), POST(13) } },
	{ OUI_FINISAR, "FCBG410QB1C30-QL", { POST(1), POST(5), POST(11) } },
	{ OUI_FINISAR, NULL, { POST(2), POST(5), POST(12) } },
	{ OUI_GORE, "QSN3300-1", { POST(6), POST(9), PRE(1) | POST(15) } },
	{ OUI_GORE, "QSN3300-2", { POST(8), POST(10), PRE(1) | MAIN(7) | POST(15) } },
	{ OUI_GORE, "QSN3800-1", { POST(6), POST(8), PRE(1) | POST(15) } },
	{ OUI_GORE, "QSN3800-3", { POST(9), POST(13), PRE(1) | MAIN(7) | POST(15) } },
	{ OUI_GORE, "QSN7000-5", { POST(7), POST(9), PRE(1) | MAIN(3) | POST(15) } },
	{ OUI_GORE, "QSN7000-7", { POST(9), POST(11), PRE(2) | MAIN(6) | POST(15) } },
	{ OUI_GORE, "QSN7600-5", { POST(8), POST(11), PRE(1) | MAIN(9) | POST(13) } },
	{ OUI_GORE, "QSN7600-7", { POST(8), POST(11), AMP(10) | PRE(1) | MAIN(8) | POST(15) } },
	{ OUI_INTERSIL, "QLX4000CQSFP0532", { POST(6), POST(6), PRE(2) | POST(8) } },
	{ OUI_INTERSIL, "QLX4000CQSFP0730", { POST(6), POST(4), PRE(1) | POST(3) } },
	{ OUI_INTERSIL, "QLX4000CQSFP1028", { POST(6), POST(4), PRE(2) | POST(2) } },
	{ OUI_INTERSIL, "QLX4000CQSFP1224", { POST(2), POST(5), PRE(3) | POST(9) } },
	{ OUI_INTERSIL, NULL, { POST(6), POST(5), PRE(2) | POST(5) } },
	{ OUI_LUXTERA, NULL, { POST(5), POST(8), PRE(2) | POST(12) } },
	{ OUI_MOLEX, "74757-2201", { POST(6), POST(9), PRE(1) | MAIN(1) | POST(15) } },
	{ OUI_MOLEX, "74763-0025", { HFI_LOOPBACK_PLUG, HFI_LOOPBACK_PLUG, HFI_LOOPBACK_PLUG } },
};

/* Returns an entry, other than the first, of the transmit table for one speed. */
static u32 hfi_entry_for_loss(unsigned int speed, unsigned int entry)
{
	/* At QDR the post-cursor tap runs out at 6 dB, and the others take over. */
	static const u8 qdr_main[HFI_TX_TABLE_ENTRIES] = { [6] = 3, 7, 7, 8, 9, 10, 6, 7, 8, 9 };

	if (speed == SDR)
		return POST(entry);
	if (speed == DDR)
		return POST(8 + (entry - 1) / 2);
	return PRE(entry < 12 ? 1 : 2) | MAIN(qdr_main[entry]) | POST(min(5 + 2 * entry, 15U));
}

static const struct hfi_known_cable *hfi_cable_find(const struct qsfp_identity *id)
{
	u32 oui = id->oui[0] << 16 | id->oui[1] << 8 | id->oui[2];
	char padded[sizeof(id->part) + 1] = {};
	const char *part;
	size_t i;

	memcpy(padded, id->part, sizeof(id->part));
	part = strim(padded);
	for (i = 0; i < ARRAY_SIZE(hfi_known_cables); i++) {
		const struct hfi_known_cable *known = &hfi_known_cables[i];

		if (known->oui == oui && (!known->part || !strcmp(known->part, part)))
			return known;
	}
	return NULL;
}

static u32 hfi_cable_transmit(const struct qsfp_identity *id, u16 technology, unsigned int speed)
{
	const struct hfi_known_cable *known = hfi_cable_find(id);
	unsigned int entry = HFI_ENTRY_UNKNOWN_LOSS;

	if (known)
		return known->transmit[speed];
	if (technology & QSFP_NEAR_ACTIVE)
		entry = HFI_ENTRY_BOARD_ONLY;
	else if (technology & QSFP_STATES_LOSS && (id->loss[0] || id->loss[1]))
		entry = clamp(id->loss[speed == QDR] - 1, 1, HFI_TX_TABLE_ENTRIES - 1);
	return hfi_entry_for_loss(speed, entry);
}

static u8 hfi_cable_equaliser(const struct qsfp_identity *id, u16 technology)
{
	if (technology & QSFP_FAR_ACTIVE)
		return HFI_EQUALISER_NONE;
	if (technology & QSFP_COPPER && id->loss[1] >= HFI_LONG_CABLE_DB)
		return HFI_EQUALISER_LONG;
	return HFI_EQUALISER_DEFAULT;
}

/* Drives the socket's three control pins, all high but for those in @low. */
static void hfi_cable_pins(struct hfi_port *port, u16 low)
{
	u16 pins = HFI_GPIO_QSFP_SELECT_N(port->index) | HFI_GPIO_QSFP_RESET_N(port->index) |
		   HFI_GPIO_QSFP_LOW_POWER(port->index);

	hfi_gpio_drive(port->dev, pins, pins & ~low);
}

void hfi_cable_reset(struct hfi_port *port)
{
	hfi_cable_pins(port, HFI_GPIO_QSFP_RESET_N(port->index));
	fsleep(QSFP_RESET_US);
	hfi_cable_pins(port, 0);
	port->cable_since = jiffies;
}

static int hfi_cable_read(struct hfi_port *port, struct qsfp_identity *id)
{
	struct hfi_dev *dev = port->dev;
	u8 status;
	int err;

	mutex_lock(&dev->cable_lock);
	hfi_cable_pins(port, HFI_GPIO_QSFP_SELECT_N(port->index));
	msleep(QSFP_SELECT_MS);

	err = hfi_i2c_read(dev, HFI_I2C_QSFP, QSFP_STATUS, &status, 1);
	if (!err && !(status & QSFP_STATUS_FLAT)) {
		err = hfi_i2c_write(dev, HFI_I2C_QSFP, QSFP_PAGE_SELECT, 0);
		msleep(QSFP_SELECT_MS);
	}
	if (!err)
		err = hfi_i2c_read(dev, HFI_I2C_QSFP, QSFP_IDENTITY, id, sizeof(*id));

	hfi_cable_pins(port, 0);
	/* The other port's cable has the same address. */
	msleep(QSFP_SELECT_MS);
	mutex_unlock(&dev->cable_lock);
	return err;
}

/* Returns whether there is a cable, now tuned for. It must have had time to power up. */
bool hfi_cable_tune(struct hfi_port *port)
{
	unsigned int speed, entry;
	struct qsfp_identity id;
	u16 technology;

	if (hfi_gpio_get(port->dev) & HFI_GPIO_QSFP_PRESENT_N(port->index))
		return false;
	if (hfi_cable_read(port, &id)) {
		hfi_port_warn(port, "cannot read the cable, so it gets the default tuning\n");
		id = (struct qsfp_identity){ .technology = QSFP_ASSUMED };
	}

	technology = BIT(FIELD_GET(QSFP_TECHNOLOGY, id.technology));
	if (hfi_serdes_equalise(port, hfi_cable_equaliser(&id, technology)))
		return false;
	/* The chip starts from each speed's first entry, and the other end may ask for another. */
	for (entry = 0; entry < HFI_TX_TABLE_ENTRIES; entry++)
		for (speed = SDR; speed <= QDR; speed++)
			hfi_port_write_spaced(port, HFI_PORT_REG_TX_TABLE(speed, entry),
					      entry ? hfi_entry_for_loss(speed, entry) :
						      hfi_cable_transmit(&id, technology, speed));
	return true;
}

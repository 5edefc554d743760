// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Makes InfiniBand's port counters out of the chip's, most of which wrap at 32 bits.
 */
#include "internal.h"

enum {
	WIDE = BIT(0),
	/* Training makes these count, which says nothing about the link. */
	ONLY_WHEN_UP = BIT(1),
	OF_CONTEXT = BIT(2),
};

static const struct hfi_counter_source {
	enum hfi_counter counter;
	u8 index;
	u8 flags;
} hfi_counter_sources[] = {
	{ HFI_SYMBOL_ERRORS, HFI_PCNT_SYMBOL_ERRORS, ONLY_WHEN_UP },
	{ HFI_LINK_RECOVERIES, HFI_PCNT_LINK_RECOVERIES, ONLY_WHEN_UP },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_MALFORMED, ONLY_WHEN_UP },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_LENGTH },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_SIZE },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_ICRC },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_VCRC },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_LINK_CRC },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_VERSION },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_OVERRUN },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_BAD_VL },
	{ HFI_RCV_ERRORS, HFI_PCNT_RX_OTHER_PHY },
	{ HFI_RCV_REMOTE_PHYS_ERRORS, HFI_PCNT_RX_MARKED_BAD },
	{ HFI_XMIT_DISCARDS, HFI_PCNT_TX_BAD_VL },
	{ HFI_XMIT_DISCARDS, HFI_PCNT_TX_DROPPED },
	{ HFI_XMIT_CONSTRAINT_ERRORS, HFI_PCNT_TX_BAD_HEADER },
	{ HFI_RCV_CONSTRAINT_ERRORS, HFI_PCNT_RX_BAD_PKEY },
	{ HFI_LINK_INTEGRITY_ERRORS, HFI_PCNT_LINK_INTEGRITY },
	{ HFI_BUFFER_OVERRUNS, HFI_PCNT_EXCESSIVE_OVERRUNS },
	{ HFI_VL15_DROPS, HFI_PCNT_RX_VL15_DROPPED },
	{ HFI_XMIT_WORDS, HFI_PCNT_TX_DWORDS, WIDE },
	{ HFI_RCV_WORDS, HFI_PCNT_RX_DWORDS, WIDE },
	{ HFI_XMIT_PACKETS, HFI_PCNT_TX_PACKETS, WIDE },
	{ HFI_RCV_PACKETS, HFI_PCNT_RX_PACKETS, WIDE },
	{ HFI_XMIT_WAIT, HFI_PCNT_TX_STALLS },
	{ HFI_RCV_OVERFLOWS, HFI_CNT_OVERFLOW, OF_CONTEXT },
};

struct hfi_counters {
	struct mutex lock; /* all of this */
	bool link_up;
	u64 last[ARRAY_SIZE(hfi_counter_sources)];
	u64 totals[HFI_COUNTERS];
};

static u64 hfi_counter_read(struct hfi_port *port, const struct hfi_counter_source *source)
{
	u64 sum = 0;
	u32 n;

	if (!(source->flags & OF_CONTEXT))
		return hfi_port_read(port, HFI_PORT_REG_COUNTER(source->index));
	for (n = 0; n < port->dev->kernel_ctxts; n++) {
		u32 index = source->index + hfi_kernel_ctxt(port, n);
		u64 count = hfi_read(port->dev, HFI_REG_COUNTER(index));

		if (count == U64_MAX)
			return count;
		sum += count;
	}
	return sum;
}

static void hfi_counters_sample(struct hfi_port *port)
{
	struct hfi_counters *counters = port->counters;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(hfi_counter_sources); i++) {
		const struct hfi_counter_source *source = &hfi_counter_sources[i];
		u64 now = hfi_counter_read(port, source);
		u64 more = now - counters->last[i];

		if (now == U64_MAX || weft_device_failed(&port->dev->wdev))
			return;
		counters->last[i] = now;
		if (!(source->flags & WIDE))
			more = lower_32_bits(more);
		if (counters->link_up || !(source->flags & ONLY_WHEN_UP))
			counters->totals[source->counter] += more;
	}
}

void hfi_counters_read(struct hfi_port *port, u64 values[HFI_COUNTERS])
{
	struct hfi_counters *counters = port->counters;
	int cpu, i;

	mutex_lock(&counters->lock);
	hfi_counters_sample(port);
	memcpy(values, counters->totals, sizeof(counters->totals));
	mutex_unlock(&counters->lock);

	for_each_possible_cpu(cpu)
		for (i = 0; i < HFI_COUNTERS; i++)
			values[i] += READ_ONCE(per_cpu_ptr(port->counts, cpu)[i]);
}

void hfi_counters_link_changed(struct hfi_port *port, bool up)
{
	struct hfi_counters *counters = port->counters;

	mutex_lock(&counters->lock);
	hfi_counters_sample(port);
	counters->link_up = up;
	/* The chip counts only the times that the other end took the link down. */
	if (!up)
		counters->totals[HFI_LINK_DOWNS]++;
	mutex_unlock(&counters->lock);
}

int hfi_counters_init(struct hfi_port *port)
{
	struct device *device = &port->dev->pdev->dev;

	port->counters = devm_kzalloc(device, sizeof(*port->counters), GFP_KERNEL);
	port->counts = __devm_alloc_percpu(device, HFI_COUNTERS * sizeof(u64), __alignof__(u64));
	if (!port->counters || !port->counts)
		return -ENOMEM;
	mutex_init(&port->counters->lock);
	hfi_counters_sample(port);
	memset(port->counters->totals, 0, sizeof(port->counters->totals));
	return 0;
}

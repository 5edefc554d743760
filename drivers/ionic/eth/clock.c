// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The PTP clock. The device has only a counter that runs freely, so setting and steering the
 * clock change how ticks are converted, and send no command.
 */
#include <weft/hw/ionic_queue.h>

#include "net.h"

/* A multiplier of this many bits steers in steps of 7 ppb, and overflows after 2^36 ticks. */
#define IONIC_CLOCK_MULT_BITS	28
#define IONIC_CLOCK_MAX_PPB	10000000

/* What firmware may claim: 1 MHz to 4 GHz, and a counter that takes over a minute to wrap. */
#define IONIC_CLOCK_MIN_SHIFT	18
#define IONIC_CLOCK_MAX_SHIFT	29
#define IONIC_CLOCK_MIN_BITS	38

/* RDMA's completions have no room for more. */
#define IONIC_CLOCK_MAX_MASK	FIELD_MAX(IONIC_CQE_TIMESTAMP)

static struct ionic_clock *to_ionic_clock(struct ptp_clock_info *info)
{
	return container_of(info, struct ionic_clock, info);
}

/* Returns false if the firmware describes no counter that could be real. */
static bool ionic_clock_describe(const struct ionic_dev *dev, struct cyclecounter *cc)
{
	u64 mask = le64_to_cpu(dev->identity.clock_mask) & IONIC_CLOCK_MAX_MASK;
	u32 mult = le32_to_cpu(dev->identity.clock_mult);
	s64 shift = le32_to_cpu(dev->identity.clock_shift);

	shift += IONIC_CLOCK_MULT_BITS - fls(mult);
	if (!mult || shift < IONIC_CLOCK_MIN_SHIFT || shift > IONIC_CLOCK_MAX_SHIFT ||
	    mask & (mask + 1) || fls64(mask) < IONIC_CLOCK_MIN_BITS)
		return false;

	cc->mask = mask;
	cc->mult = ((u64)mult << IONIC_CLOCK_MULT_BITS) >> fls(mult);
	cc->shift = shift;
	return true;
}

/* Returns those of IONIC_FEATURE_CLOCK that are worth asking @dev for. */
u64 ionic_clock_features(const struct ionic_dev *dev)
{
	const struct ionic_lif_settings *offered = &dev->lif_identity.eth.settings;
	u64 features = le64_to_cpu(offered->features) & IONIC_FEATURE_CLOCK;
	struct cyclecounter cc;

	if (le32_to_cpu(offered->queues[IONIC_QTYPE_TX]) < 2 ||
	    le32_to_cpu(offered->queues[IONIC_QTYPE_RX]) < 2)
		features &= ~IONIC_FEATURE_FRAME_STAMPS;
	return ionic_clock_describe(dev, &cc) ? features : 0;
}

/* The high word is read on both sides of the low one, since it may be latched or may run. */
static u64 ionic_clock_read(const struct ionic_dev *dev, struct ptp_system_timestamp *system)
{
	u32 low, high, earlier;
	int tries = 2;

	readl(dev->regs + IONIC_REG_CLOCK_LOW);
	high = readl(dev->regs + IONIC_REG_CLOCK_HIGH);
	do {
		earlier = high;
		ptp_read_system_prets(system);
		low = readl(dev->regs + IONIC_REG_CLOCK_LOW);
		ptp_read_system_postts(system);
		high = readl(dev->regs + IONIC_REG_CLOCK_HIGH);
	} while (high != earlier && --tries);
	return (u64)high << 32 | low;
}

/* A sample counts only if the firmware outlived it, as the counter may restart with the next. */
static int ionic_clock_sample(struct ionic_clock *clock, struct ptp_system_timestamp *system)
{
	u64 ticks;

	if (!clock->dev || weft_device_failed(&clock->dev->wdev))
		return -ENETDOWN;
	ticks = ionic_clock_read(clock->dev, system);
	if (!ionic_same_firmware(clock->dev))
		return -ENETDOWN;

	clock->ticks = ticks & clock->cc.mask;
	clock->sampled_at = ktime_get_boottime_ns();
	timecounter_read(&clock->tc);
	return 0;
}

static u64 ionic_clock_last_sample(struct cyclecounter *cc)
{
	return container_of(cc, struct ionic_clock, cc)->ticks;
}

WEFT_ADAPT_CYCLECOUNTER(ionic_clock_last_sample)

static void ionic_clock_publish(struct ionic_clock *clock)
{
	struct ionic_clock_page *page = page_address(clock->page);

	WRITE_ONCE(page->sequence, page->sequence + 1);
	/* A program that sees any of the new values must see that the sequence has moved. */
	smp_wmb();
	page->nanoseconds = clock->tc.nsec;
	page->ticks = clock->tc.cycle_last;
	page->fraction = clock->tc.frac;
	page->mult = clock->cc.mult;
	page->shift = clock->cc.shift;
	page->mask = clock->cc.mask;
	page->period = NSEC_PER_SEC;
	/* And one that sees the new sequence must see all of them. */
	smp_store_release(&page->sequence, page->sequence + 1);
}

/* Brings the time up to now. Unless this fails, ionic_clock_unlock() follows. */
static int ionic_clock_lock(struct ionic_clock *clock, struct ptp_system_timestamp *system)
{
	int err;

	write_seqlock_bh(&clock->lock);
	err = ionic_clock_sample(clock, system);
	if (err)
		write_sequnlock_bh(&clock->lock);
	return err;
}

static void ionic_clock_unlock(struct ionic_clock *clock)
{
	ionic_clock_publish(clock);
	write_sequnlock_bh(&clock->lock);
}

/* Once a second, which keeps the conversion from overflowing. */
void ionic_clock_update(struct ionic_clock *clock)
{
	if (!ionic_clock_lock(clock, NULL))
		ionic_clock_unlock(clock);
}

static void ionic_clock_set_rate(struct ionic_clock *clock)
{
	s64 correction = (s64)clock->nominal_mult * clock->scaled_ppm;

	clock->cc.mult = clock->nominal_mult + div64_s64(correction, 1000000LL << 16);
}

static int ionic_ptp_adjfine(struct ptp_clock_info *info, long scaled_ppm)
{
	struct ionic_clock *clock = to_ionic_clock(info);
	int err = ionic_clock_lock(clock, NULL);

	if (err)
		return err;
	clock->scaled_ppm = scaled_ppm;
	ionic_clock_set_rate(clock);
	ionic_clock_unlock(clock);
	return 0;
}

static int ionic_ptp_adjtime(struct ptp_clock_info *info, s64 delta)
{
	struct ionic_clock *clock = to_ionic_clock(info);
	int err = ionic_clock_lock(clock, NULL);

	if (err)
		return err;
	timecounter_adjtime(&clock->tc, delta);
	ionic_clock_unlock(clock);
	return 0;
}

static int ionic_ptp_gettimex64(struct ptp_clock_info *info, struct timespec64 *time,
				struct ptp_system_timestamp *system)
{
	struct ionic_clock *clock = to_ionic_clock(info);
	int err = ionic_clock_lock(clock, system);

	if (err)
		return err;
	*time = ns_to_timespec64(clock->tc.nsec);
	ionic_clock_unlock(clock);
	return 0;
}

static int ionic_ptp_settime64(struct ptp_clock_info *info, const struct timespec64 *time)
{
	struct ionic_clock *clock = to_ionic_clock(info);
	int err = ionic_clock_lock(clock, NULL);

	if (err)
		return err;
	timecounter_init(&clock->tc, &clock->cc, timespec64_to_ns(time));
	ionic_clock_unlock(clock);
	return 0;
}

/* From NAPI: the time of the completion that a queue with timestamps last gave, or 0. */
ktime_t ionic_completion_time(const struct ionic_lif_queue *queue)
{
	const struct ionic_eth_stamped *entries = queue->completions.cpu;
	u32 slot = ionic_queue_slot(queue, queue->completed - 1);
	u64 nanoseconds, ticks = le64_to_cpu(READ_ONCE(entries[slot].ticks));
	struct ionic_clock *clock = &queue->dev->net->clock;
	unsigned int sequence;

	if (ticks == IONIC_ETH_NO_STAMP)
		return 0;
	do {
		sequence = read_seqbegin(&clock->lock);
		nanoseconds = timecounter_cyc2time(&clock->tc, ticks);
	} while (read_seqretry(&clock->lock, sequence));
	return ns_to_ktime(nanoseconds);
}

/* The first device starts from the host's time, and each later one from where the last left off. */
static void ionic_clock_start(struct ionic_clock *clock, struct ionic_dev *dev)
{
	u64 now, time = clock->tc.nsec;

	write_seqlock_bh(&clock->lock);
	clock->dev = dev;
	ionic_clock_describe(dev, &clock->cc);
	clock->nominal_mult = clock->cc.mult;
	ionic_clock_set_rate(clock);

	clock->ticks = ionic_clock_read(dev, NULL) & clock->cc.mask;
	now = ktime_get_boottime_ns();
	time = clock->sampled_at ? time + now - clock->sampled_at : ktime_get_real_ns();
	clock->sampled_at = now;
	timecounter_init(&clock->tc, &clock->cc, time);
	ionic_clock_unlock(clock);
}

int ionic_clock_attach(struct ionic_dev *dev)
{
	struct ionic_clock *clock = &dev->net->clock;
	struct ptp_clock *ptp;

	if (!(dev->net->granted & IONIC_FEATURE_CLOCK))
		return 0;
	if (!clock->page)
		clock->page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!clock->page)
		return -ENOMEM;

	ionic_clock_start(clock, dev);
	if (dev->net->granted & IONIC_FEATURE_RDMA_STAMPS)
		dev->clock_page = clock->page;
	if (clock->ptp)
		return 0;

	/* Timestamps work without it, as they do in a kernel that has no PTP. */
	ptp = ptp_clock_register(&clock->info, &dev->pdev->dev);
	if (IS_ERR(ptp))
		dev_warn(&dev->pdev->dev, "cannot register the PTP clock: %pe\n", ptp);
	else
		clock->ptp = ptp;
	return 0;
}

void ionic_clock_detach(struct ionic_clock *clock)
{
	write_seqlock_bh(&clock->lock);
	clock->dev = NULL;
	write_sequnlock_bh(&clock->lock);
}

void ionic_clock_init(struct ionic_clock *clock)
{
	seqlock_init(&clock->lock);
	clock->cc.read = WEFT_CYCLECOUNTER_READ(ionic_clock_last_sample);
	clock->info = (struct ptp_clock_info){
		.owner = THIS_MODULE,
		.name = KBUILD_MODNAME,
		.max_adj = IONIC_CLOCK_MAX_PPB,
		.adjfine = ionic_ptp_adjfine,
		.adjtime = ionic_ptp_adjtime,
		.gettimex64 = ionic_ptp_gettimex64,
		.settime64 = ionic_ptp_settime64,
	};
}

void ionic_clock_destroy(struct ionic_clock *clock)
{
	if (clock->ptp)
		ptp_clock_unregister(clock->ptp);
	/* A program's mapping has a reference of its own. */
	if (clock->page)
		put_page(clock->page);
}

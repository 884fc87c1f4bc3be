// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A driver for QEMU's "edu" device, which publishes its interrupts and DMA transfers.
 *
 * Writing N to the device's sysfs file "transfer" sends N bytes to it and fetches them back.
 */
#include <linux/dma-mapping.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/pci.h>

#include <wavetap/driver.h>

#define EDU_IRQ_STATUS	0x24
#define EDU_IRQ_ACK	0x64
#define EDU_DMA_SOURCE	0x80
#define EDU_DMA_TARGET	0x88
#define EDU_DMA_COUNT	0x90
#define EDU_DMA_COMMAND 0x98

#define EDU_IRQ_DMA	BIT(8)
#define EDU_DMA_RUN	BIT(0)
#define EDU_DMA_TO_HOST BIT(1)
#define EDU_DMA_IRQ	BIT(2)

#define EDU_MEMORY	0x40000
#define EDU_BUFFER_SIZE 2048
#define EDU_DMA_BITS	28

struct edu {
	void __iomem *registers;
	void *buffer;
	dma_addr_t address;
	struct mutex lock; /* one transfer at a time */
	struct completion done;
	struct wavetap_channel channel;
};

enum { INTERRUPT = 1, DMA_BEGIN, DMA_END };

struct edu_interrupt {
	u32 status;
};

struct edu_dma {
	u32 bytes;
	char direction[12];
};

static const struct wavetap_declaration records[] = {
	{ INTERRUPT, WAVETAP_ROLE_INSTANT, "interrupt", .track = "interrupts",
	  .fields = { WAVETAP_FIELD(struct edu_interrupt, status, HEX) } },
	{ DMA_BEGIN, WAVETAP_ROLE_BEGIN, "dma", .title = "DMA {direction}", .track = "DMA",
	  .fields = { WAVETAP_FIELD(struct edu_dma, bytes, UINT),
		      WAVETAP_FIELD(struct edu_dma, direction, TEXT) } },
	{ DMA_END, WAVETAP_ROLE_END, "dma_end" },
};

/* With a ring for each CPU, any context may write without a lock. */
static const struct wavetap_channel events = {
	.desc = { "events", WAVETAP_FORMAT_DECLARED, "edu", WAVETAP_CHANNEL_PER_CPU },
	.declarations = records,
	.declaration_count = ARRAY_SIZE(records),
};

static irqreturn_t edu_interrupt(int irq, void *context)
{
	struct edu *edu = context;
	struct edu_interrupt record = { readl(edu->registers + EDU_IRQ_STATUS) };

	if (!record.status || record.status == U32_MAX)
		return IRQ_NONE;
	writel(record.status, edu->registers + EDU_IRQ_ACK);
	wavetap_write(&edu->channel, INTERRUPT, &record, sizeof(record));
	if (record.status & EDU_IRQ_DMA) {
		wavetap_write(&edu->channel, DMA_END, "", 0);
		complete(&edu->done);
	}
	return IRQ_HANDLED;
}

static int edu_copy(struct edu *edu, u32 bytes, bool to_host)
{
	struct edu_dma record = { bytes };

	strscpy(record.direction, to_host ? "to host" : "to device", sizeof(record.direction));
	wavetap_write(&edu->channel, DMA_BEGIN, &record, sizeof(record));

	reinit_completion(&edu->done);
	writel(to_host ? EDU_MEMORY : edu->address, edu->registers + EDU_DMA_SOURCE);
	writel(to_host ? edu->address : EDU_MEMORY, edu->registers + EDU_DMA_TARGET);
	writel(bytes, edu->registers + EDU_DMA_COUNT);
	writel(EDU_DMA_RUN | EDU_DMA_IRQ | (to_host ? EDU_DMA_TO_HOST : 0),
	       edu->registers + EDU_DMA_COMMAND);
	return wait_for_completion_timeout(&edu->done, 10 * HZ) ? 0 : -ETIMEDOUT;
}

static int edu_round_trip(struct edu *edu, u32 bytes)
{
	int err;

	memset(edu->buffer, 0xed, bytes);
	err = edu_copy(edu, bytes, false);
	memset(edu->buffer, 0, bytes);
	err = err ?: edu_copy(edu, bytes, true);
	return err ?: memchr_inv(edu->buffer, 0xed, bytes) ? -EIO : 0;
}

static ssize_t transfer_store(struct device *dev, struct device_attribute *attribute,
			      const char *text, size_t length)
{
	struct edu *edu = dev_get_drvdata(dev);
	u32 bytes;
	int err;

	if (kstrtou32(text, 0, &bytes) || !bytes || bytes > EDU_BUFFER_SIZE)
		return -EINVAL;
	mutex_lock(&edu->lock);
	err = edu_round_trip(edu, bytes);
	mutex_unlock(&edu->lock);
	return err ?: length;
}
static DEVICE_ATTR_WO(transfer);

static struct attribute *edu_attrs[] = { &dev_attr_transfer.attr, NULL };
ATTRIBUTE_GROUPS(edu);

static void edu_unpublish(void *tap)
{
	wavetap_unregister(tap);
}

static int edu_publish(struct pci_dev *pci, struct edu *edu)
{
	char name[WAVETAP_NAME_SIZE];
	struct wavetap_device *tap;

	snprintf(name, sizeof(name), "edu-%02x.%02x", pci->bus->number, PCI_SLOT(pci->devfn));
	edu->channel = events;
	tap = wavetap_register(name, &edu->channel, 1);
	if (IS_ERR(tap))
		return PTR_ERR(tap);
	return devm_add_action_or_reset(&pci->dev, edu_unpublish, tap);
}

static int edu_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct edu *edu = devm_kzalloc(&pci->dev, sizeof(*edu), GFP_KERNEL);
	int err;

	if (!edu)
		return -ENOMEM;
	mutex_init(&edu->lock);
	init_completion(&edu->done);
	pci_set_drvdata(pci, edu);

	err = pcim_enable_device(pci);
	err = err ?: dma_set_mask_and_coherent(&pci->dev, DMA_BIT_MASK(EDU_DMA_BITS));
	if (err)
		return err;
	pci_set_master(pci);
	edu->registers = pcim_iomap(pci, 0, 0);
	edu->buffer = dmam_alloc_coherent(&pci->dev, EDU_BUFFER_SIZE, &edu->address, GFP_KERNEL);
	if (!edu->registers || !edu->buffer)
		return -ENOMEM;

	/* Removal undoes these in reverse, so no interrupt writes to a channel that is gone. */
	err = edu_publish(pci, edu);
	return err ?: devm_request_irq(&pci->dev, pci->irq, edu_interrupt, IRQF_SHARED, "edu", edu);
}

static const struct pci_device_id edu_ids[] = { { PCI_DEVICE(0x1234, 0x11e8) }, {} };
MODULE_DEVICE_TABLE(pci, edu_ids);

static struct pci_driver edu_driver = {
	.name = "edu",
	.id_table = edu_ids,
	.probe = edu_probe,
	.dev_groups = edu_groups,
};
module_pci_driver(edu_driver);

MODULE_DESCRIPTION("QEMU's edu device, with a wavetap channel");
MODULE_LICENSE("Dual MIT/GPL");

// SPDX-License-Identifier: GPL-2.0-only
/*
 * One ring on the kernel's real GPU scheduler, with fences named as amdgpu's are.
 *
 * Words written to mock_sched in debugfs act for the writing process:
 *
 *   quick    submit a job that ends as soon as it is first on the ring
 *   stuck    submit one that ends only with one of the next two
 *   finish   end the first job on the ring
 *   timeout  let the scheduler's timeout strike now, which resets the ring
 *   evict    make an eviction fence, which stays unsignalled
 *   blocked  submit a job that waits for that fence, and so never reaches the ring
 */
#include <drm/gpu_scheduler.h>
#include <linux/debugfs.h>
#include <linux/delay.h>
#include <linux/devcoredump.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

#define RING	  "gfx_0.0.0"
#define CORE_DUMP "**** AMDGPU Device Coredump ****\nRing timed out details\n"

/* Tests say when it strikes, as they may run at any speed. */
#define TIMEOUT (600 * HZ)

struct job {
	struct drm_sched_job base;
	bool is_stuck;
};

struct hardware_fence {
	struct dma_fence base;
	struct list_head link;
	bool is_stuck;
};

static struct platform_device *device;
static struct drm_gpu_scheduler scheduler;
static struct drm_sched_entity entity, blocked_entity;
static struct dma_fence *eviction;
static struct dentry *file;

static DEFINE_MUTEX(submit_lock);
static DEFINE_MUTEX(ring_lock); /* for the next three */
static LIST_HEAD(ring);
static u64 ring_context, emitted;
static DEFINE_SPINLOCK(fence_lock);

static const char *driver_name(struct dma_fence *fence)
{
	return fence->context == ring_context ? "amdgpu" : "amdgpu_amdkfd_fence";
}

static const char *timeline_name(struct dma_fence *fence)
{
	return fence->context == ring_context ? RING : "evictee";
}

static const struct dma_fence_ops fence_ops = {
	.get_driver_name = driver_name,
	.get_timeline_name = timeline_name,
};

/* A full reset drops the fences of the jobs that it abandons without signalling them. */
static void retire(unsigned int stuck_ones, bool signals)
{
	struct hardware_fence *fence, *next;

	mutex_lock(&ring_lock);
	list_for_each_entry_safe(fence, next, &ring, link) {
		if (fence->is_stuck && !stuck_ones--)
			break;
		list_del(&fence->link);
		if (signals)
			dma_fence_signal(&fence->base);
		dma_fence_put(&fence->base);
	}
	mutex_unlock(&ring_lock);
}

static void run_ring(struct work_struct *work)
{
	retire(0, true);
}

static DECLARE_WORK(ring_work, run_ring);

static struct dma_fence *run_job(struct drm_sched_job *base)
{
	struct hardware_fence *fence = kzalloc(sizeof(*fence), GFP_KERNEL);

	if (!fence)
		return ERR_PTR(-ENOMEM);
	fence->is_stuck = container_of(base, struct job, base)->is_stuck;
	mutex_lock(&ring_lock);
	dma_fence_init(&fence->base, &fence_ops, &fence_lock, ring_context, ++emitted);
	list_add_tail(&fence->link, &ring);
	dma_fence_get(&fence->base);
	mutex_unlock(&ring_lock);
	schedule_work(&ring_work);
	return &fence->base;
}

static enum drm_gpu_sched_stat time_out(struct drm_sched_job *job)
{
	void *dump = vmalloc(strlen(CORE_DUMP));

	dev_info(&device->dev, "amdgpu: ring " RING " timeout, signaled seq=%llu\n", emitted);
	dev_info(&device->dev, "amdgpu: GPU reset begin!\n");
	drm_sched_stop(&scheduler, job);
	if (dump)
		dev_coredumpv(&device->dev, memcpy(dump, CORE_DUMP, strlen(CORE_DUMP)),
			      strlen(CORE_DUMP), GFP_KERNEL);
	retire(UINT_MAX, false);
	dma_fence_set_error(&job->s_fence->finished, -ECANCELED);
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
	drm_sched_start(&scheduler, true);
#else
	drm_sched_start(&scheduler);
#endif
	dev_info(&device->dev, "amdgpu: GPU reset(1) succeeded!\n");
	return DRM_GPU_SCHED_STAT_NOMINAL;
}

static void free_job(struct drm_sched_job *job)
{
	drm_sched_job_cleanup(job);
	kfree(job);
}

static int submit(struct drm_sched_entity *to, bool is_stuck, struct dma_fence *dependency)
{
	struct job *job = kzalloc(sizeof(*job), GFP_KERNEL);
	int err;

	if (!job)
		return -ENOMEM;
	job->is_stuck = is_stuck;
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 12, 0)
	err = drm_sched_job_init(&job->base, to, NULL);
#else
	err = drm_sched_job_init(&job->base, to, 1, NULL, 0);
#endif
	if (err) {
		kfree(job);
		return err;
	}
	err = drm_sched_job_add_dependency(&job->base, dma_fence_get(dependency));
	if (err) {
		free_job(&job->base);
		return err;
	}
	drm_sched_job_arm(&job->base);
	drm_sched_entity_push_job(&job->base);
	return 0;
}

static int evict(void)
{
	if (eviction)
		return -EEXIST;
	eviction = kzalloc(sizeof(*eviction), GFP_KERNEL);
	if (!eviction)
		return -ENOMEM;
	dma_fence_init(eviction, &fence_ops, &fence_lock, dma_fence_context_alloc(1), 1);
	return 0;
}

static int obey(const char *word)
{
	if (sysfs_streq(word, "quick") || sysfs_streq(word, "stuck"))
		return submit(&entity, sysfs_streq(word, "stuck"), NULL);
	if (sysfs_streq(word, "blocked") && eviction)
		return submit(&blocked_entity, false, eviction);
	if (sysfs_streq(word, "evict"))
		return evict();
	if (sysfs_streq(word, "timeout"))
		drm_sched_fault(&scheduler);
	else if (sysfs_streq(word, "finish"))
		retire(1, true);
	else
		return -EINVAL;
	return 0;
}

static ssize_t file_write(struct file *opened, const char __user *from, size_t size, loff_t *at)
{
	char word[16] = "";
	int err;

	if (size >= sizeof(word) || copy_from_user(word, from, size))
		return -EINVAL;
	mutex_lock(&submit_lock);
	err = obey(word);
	mutex_unlock(&submit_lock);
	return err ?: size;
}

static int __init mock_init(void)
{
	static const struct file_operations file_ops = { .owner = THIS_MODULE,
							 .write = file_write };
	static const struct drm_sched_backend_ops ops = {
		.run_job = run_job,
		.timedout_job = time_out,
		.free_job = free_job,
	};
	struct drm_sched_init_args args = {
		.ops = &ops,
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
#endif
		.credit_limit = 2,
		.timeout = TIMEOUT,
		.name = RING,
	};
	struct drm_gpu_scheduler *list = &scheduler;
	int err;

	device = platform_device_register_simple("mock_sched", PLATFORM_DEVID_NONE, NULL, 0);
	if (IS_ERR(device))
		return PTR_ERR(device);
	args.dev = &device->dev;
	ring_context = dma_fence_context_alloc(1);
	err = drm_sched_init(&scheduler, &args);
	if (err) {
		platform_device_unregister(device);
		return err;
	}
	drm_sched_entity_init(&entity, DRM_SCHED_PRIORITY_NORMAL, &list, 1, NULL);
	drm_sched_entity_init(&blocked_entity, DRM_SCHED_PRIORITY_NORMAL, &list, 1, NULL);
	file = debugfs_create_file("mock_sched", 0200, NULL, NULL, &file_ops);
	return 0;
}

static void __exit mock_exit(void)
{
	debugfs_remove(file);
	if (eviction)
		dma_fence_signal(eviction);
	while (spsc_queue_count(&entity.job_queue) || spsc_queue_count(&blocked_entity.job_queue) ||
	       !list_empty(&scheduler.pending_list)) {
		retire(UINT_MAX, true);
		msleep(20);
	}
	drm_sched_entity_destroy(&entity);
	drm_sched_entity_destroy(&blocked_entity);
	drm_sched_fini(&scheduler);
	flush_work(&ring_work);
	dma_fence_put(eviction);
	/* The scheduler's fences, and so their hold on ours, go after a grace period. */
	rcu_barrier();
	platform_device_unregister(device);
}

module_init(mock_init);
module_exit(mock_exit);
MODULE_DESCRIPTION("A mock ring on the GPU scheduler, for wavetap's tests");
MODULE_LICENSE("GPL");

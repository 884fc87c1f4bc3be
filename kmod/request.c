// SPDX-License-Identifier: GPL-2.0-only
/*
 * Starting, stopping and flushing providers.
 *
 * Only a node's work item calls its provider. Readers queue requests for it and
 * may give up waiting, so no provider can wedge one. Between requests it brings
 * the provider in line with who holds the channel; that is what stops a provider
 * whose reader has died, or whose start succeeded too late.
 */
#include <linux/sched.h>

#include "core.h"

/* A provider that uses all of its time still gets to say how much it owes. */
#define GRACE_MS 200

/* What a reader may be told. It would take any of the others for a signal, and ask for ever. */
static int plain_error(int result)
{
	return result > 0 || result == -EINTR || result <= -ERESTARTSYS ? -EIO : result;
}

#define call_provider(node, op, ...)                                       \
	({                                                                 \
		struct wavetap_channel *channel = (node)->channel;         \
		int result = 0;                                            \
                                                                           \
		mutex_unlock(&(node)->lock);                               \
		if (channel->ops && channel->ops->op)                      \
			result = channel->ops->op(channel, ##__VA_ARGS__); \
		mutex_lock(&(node)->lock);                                 \
		plain_error(result);                                       \
	})

/* Whether anyone holds the channel, and the fastest rate among those who do. */
static bool is_wanted(struct wavetap_node *node, u32 *rate_hz)
{
	struct wt_reader *reader;
	bool is_held = false;

	*rate_hz = 0;
	list_for_each_entry(reader, &node->readers, link) {
		if (reader->is_holding) {
			is_held = true;
			*rate_hz = max(*rate_hz, reader->settings.rate_hz);
		}
	}
	return is_held;
}

static int start_provider(struct wavetap_node *node, u32 rate_hz)
{
	int err;

	WRITE_ONCE(node->rate_hz, rate_hz);
	err = call_provider(node, start, rate_hz);
	if (err)
		WRITE_ONCE(node->rate_hz, 0);
	WRITE_ONCE(node->is_running, !err);
	node->stop_result = 0;
	return err;
}

static void stop_provider(struct wavetap_node *node)
{
	node->stop_result = call_provider(node, stop);
	WRITE_ONCE(node->is_running, false);
	WRITE_ONCE(node->rate_hz, 0);
}

static int set_rate(struct wavetap_node *node, u32 rate_hz)
{
	int err = call_provider(node, set_rate, rate_hz);

	if (!err)
		WRITE_ONCE(node->rate_hz, rate_hz);
	return err;
}

static void settle(struct wavetap_node *node)
{
	u32 rate_hz;

	node->timeout_ms = WT_TIMEOUT_MS;
	/* If it will not slow down, readers just skip more samples. */
	if (is_wanted(node, &rate_hz) && rate_hz < node->rate_hz)
		set_rate(node, rate_hz);
	if (node->is_running && !is_wanted(node, &rate_hz))
		stop_provider(node);
}

static int serve_start(struct wavetap_node *node, struct wt_reader *reader)
{
	u32 rate_hz = reader->settings.rate_hz;
	int err = 0;

	wt_reader_attach(reader);
	if (!node->is_running)
		err = start_provider(node, rate_hz);
	else if (rate_hz > node->rate_hz)
		err = set_rate(node, rate_hz);
	if (!err && node->serving)
		reader->is_holding = !reader->has_ended;
	return err;
}

static void finish(struct wt_request *request, int result)
{
	list_del_init(&request->link);
	request->result = result;
	complete(&request->done);
}

/* Once the provider has been called, @reader exists only if it is still node->serving. */
static void serve(struct wavetap_node *node, struct wt_reader *reader)
{
	struct wt_request *request = &reader->request;
	u32 timeout_ms = request->timeout_ms;
	u64 owed = 0;
	int err = 0;

	node->serving = reader;
	node->timeout_ms = timeout_ms;
	if (request->operation == WAVETAP_OP_START)
		err = serve_start(node, reader);
	else if (request->operation == WAVETAP_OP_STOP)
		err = node->stop_result; /* settle() has done it */
	else if (node->is_running)
		err = call_provider(node, flush, timeout_ms, &owed);

	if (node->serving) {
		request->owed = owed;
		finish(request, err);
	}
	node->serving = NULL;
}

void wt_serve_requests(struct work_struct *work)
{
	struct wavetap_node *node = container_of(work, struct wavetap_node, work);

	mutex_lock(&node->lock);
	for (settle(node); node->is_in_service && !list_empty(&node->requests); settle(node))
		serve(node, list_first_entry(&node->requests, struct wt_reader, request.link));
	mutex_unlock(&node->lock);
}

static void wake_worker(struct wavetap_node *node)
{
	lockdep_assert_held(&node->lock);
	if (node->is_in_service)
		queue_work(node->workqueue, &node->work);
}

/* Drops node->lock while it waits. */
static int ask(struct wt_reader *reader, enum wavetap_operation operation, u32 timeout_ms)
{
	struct wt_request *request = &reader->request;
	struct wavetap_node *node = reader->node;
	long left;

	request->owed = 0;
	if (!node->channel || reader->has_ended)
		return -ENODEV;
	request->operation = operation;
	request->timeout_ms = min_t(u32, timeout_ms ?: WT_TIMEOUT_MS, INT_MAX - GRACE_MS);
	reinit_completion(&request->done);
	list_add_tail(&request->link, &node->requests);
	wake_worker(node);

	mutex_unlock(&node->lock);
	left = wait_for_completion_killable_timeout(
		&request->done, msecs_to_jiffies(request->timeout_ms + GRACE_MS));
	mutex_lock(&node->lock);

	if (list_empty(&request->link))
		return request->result;
	list_del_init(&request->link);
	if (node->serving == reader)
		node->serving = NULL;
	return left < 0 ? -EINTR : -ETIMEDOUT;
}

static void detach(struct wt_reader *reader)
{
	if (wt_reader_detach(reader))
		wt_wait_for_writers();
}

int wt_request_start(struct wt_reader *reader, u32 timeout_ms)
{
	struct wavetap_node *node = reader->node;
	int err;

	mutex_lock(&node->lock);
	put_pid(reader->pid);
	reader->pid = get_task_pid(current, PIDTYPE_TGID);
	err = ask(reader, WAVETAP_OP_START, timeout_ms);
	if (err)
		detach(reader);
	mutex_unlock(&node->lock);
	return err;
}

int wt_request_stop(struct wt_reader *reader, u32 timeout_ms)
{
	struct wavetap_node *node = reader->node;
	u32 rate_hz;
	int err = 0;

	mutex_lock(&node->lock);
	if (reader->is_holding) {
		reader->is_holding = false;
		/* The last reader stays attached meanwhile, and so gets the provider's tail. */
		if (is_wanted(node, &rate_hz))
			wake_worker(node);
		else
			err = ask(reader, WAVETAP_OP_STOP, timeout_ms);
		detach(reader);
	} else {
		err = !node->channel || reader->has_ended ? -ENODEV : -EINVAL;
	}
	mutex_unlock(&node->lock);
	return err;
}

int wt_request_flush(struct wt_reader *reader, u32 timeout_ms, u64 *owed)
{
	struct wavetap_node *node = reader->node;
	int err = 0;

	*owed = 0;
	mutex_lock(&node->lock);
	if (reader->is_holding || reader->has_ended) {
		err = ask(reader, WAVETAP_OP_FLUSH, timeout_ms);
		*owed = reader->request.owed;
	}
	mutex_unlock(&node->lock);
	wt_wait_for_writers();
	return err;
}

/* Releases a closed reader's reference, without waiting for the provider. */
void wt_let_go(struct wt_reader *reader)
{
	struct wavetap_node *node = reader->node;

	mutex_lock(&node->lock);
	if (reader->is_holding)
		wake_worker(node);
	reader->is_holding = false;
	detach(reader);
	mutex_unlock(&node->lock);
}

/* Ends the readers that are attached, and with the provider gone the stopped ones too. */
static void end_readers(struct wavetap_node *node)
{
	struct wt_reader *reader;

	list_for_each_entry(reader, &node->readers, link) {
		reader->is_holding = false;
		if (wt_reader_detach(reader) || !node->channel)
			reader->has_ended = true;
	}
	wt_wait_for_writers();
	list_for_each_entry(reader, &node->readers, link)
		if (reader->has_ended)
			wt_reader_end(reader);
}

void wt_end_readers(struct wavetap_node *node)
{
	mutex_lock(&node->lock);
	end_readers(node);
	wake_worker(node);
	mutex_unlock(&node->lock);
}

void wt_put_in_service(struct wavetap_node *node)
{
	mutex_lock(&node->lock);
	node->is_in_service = true;
	wake_worker(node);
	mutex_unlock(&node->lock);
}

/* Parts a node from its provider. */
void wt_retire(struct wavetap_node *node)
{
	struct wt_request *request, *next;

	mutex_lock(&node->lock);
	node->is_in_service = false;
	mutex_unlock(&node->lock);
	cancel_work_sync(&node->work);

	mutex_lock(&node->lock);
	if (node->is_running)
		stop_provider(node);
	WRITE_ONCE(node->channel, NULL);
	wake_up_interruptible_poll(&node->gone, EPOLLHUP);
	end_readers(node);
	list_for_each_entry_safe(request, next, &node->requests, link)
		finish(request, -ENODEV);
	mutex_unlock(&node->lock);
}

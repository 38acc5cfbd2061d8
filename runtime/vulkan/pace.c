/* Decides how much goes into one batch. A driver resets a GPU that spends too long on one
 * submission, on some systems 2 s; yet each submission costs as much as a few small dispatches. So
 * the stream times its batches, and packs them by what each step took before.
 *
 * After a wait the device is idle until it gets a batch. So the first is short, and each is twice
 * as long as the last: the host then records one while the device runs the one before. */
#include <math.h>

#include "runtime/vulkan/private/batch.h"

#define BATCH_NS 1e8F
#define TRANSFER_NS_PER_BYTE 0.1F /* as across a slow bus */

enum {
    /* A shorter wait for a fence may have found it signalled long before. */
    WAITED_NS = 10 * 1000
};

vkml_batch_needs vkml_transfer_needs(uint64_t size_bytes)
{
    return (vkml_batch_needs){.load.ns = (float)size_bytes * TRANSFER_NS_PER_BYTE};
}

static vkml_estimate estimate(const vkml_launch *launch)
{
    vkml_cost *cost = launch->cost ? launch->cost : &vkml_vk_pipeline_of(launch->pipeline)->cost;
    const uint32_t *counts = launch->groups;
    float groups =
        launch->counts.buffer ? 1 : (float)counts[0] * (float)counts[1] * (float)counts[2];
    if (!cost->runs) {
        return (vkml_estimate){cost, BATCH_NS, groups};
    }
    /* Fewer groups may leave the device idle, and take no less time. */
    return (vkml_estimate){
        cost, groups > cost->groups ? cost->ns * groups / cost->groups : cost->ns, groups};
}

/* A step's time may change with the passes of a loop, so a batch holds it no more often than it has
 * been timed. That would end batches inside the stretches of a stopwatch, whose work has all run
 * before. */
vkml_load vkml_pace_estimate(const vkml_stream *stream, const vkml_launch *launch)
{
    vkml_estimate it = estimate(launch);
    const vkml_batch *batch = &stream->batches[stream->current];
    bool repeats = batch->recording && it.cost->batch == batch->serial;
    if (repeats && !stream->timing && it.ns * (float)it.cost->runs < BATCH_NS) {
        it.ns = BATCH_NS / (float)(it.cost->runs ? it.cost->runs : 1);
    }
    return (vkml_load){it.ns, 1};
}

bool vkml_pace_admits(const vkml_stream *stream, vkml_load load)
{
    const vkml_batch *batch = &stream->batches[stream->current];
    /* The first dispatch joins whatever came before it, unless that is a batch's worth. */
    float added_ns = load.dispatches && !batch->load.dispatches ? 0 : load.ns;
    return (load.ns == 0 || batch->load.ns == 0 || batch->load.ns + added_ns < BATCH_NS) &&
           batch->load.dispatches + load.dispatches <= stream->most_dispatches;
}

void vkml_pace_note(vkml_batch *batch, const vkml_launch *launch)
{
    vkml_estimate it = estimate(launch);
    it.cost->batch = batch->serial;
    batch->estimates[batch->load.dispatches++] = it;
}

/* Only the sum is known, so all estimates are scaled alike. If they come out too large the batch
 * splits, and its parts are timed apart. */
void vkml_pace_learn(vkml_stream *stream, const vkml_batch *batch, uint64_t start_ns,
                     uint64_t end_ns)
{
    const vkml_estimate *first = batch->estimates, *end = first + batch->load.dispatches;
    float taken_ns = (float)(end_ns - vkml_max(batch->sent_ns, stream->idle_ns)), expected_ns = 0;
    bool waited = end_ns - start_ns >= WAITED_NS;
    stream->idle_ns = waited ? end_ns : stream->idle_ns;
    for (const vkml_estimate *it = first; it < end; it++) {
        expected_ns += it->ns;
    }
    float scale = taken_ns / fmaxf(expected_ns, 1);
    for (const vkml_estimate *it = first; it < end; it++) {
        vkml_cost *cost = it->cost;
        /* Without a wait, the time is only a bound. */
        float ns = it->ns * (waited || scale < 1 || !cost->runs ? scale : 1);
        *cost = (vkml_cost){ns > 1 ? ns : 1, it->groups, cost->runs + (cost->runs < UINT32_MAX),
                            cost->batch};
    }
}

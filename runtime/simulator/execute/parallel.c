/* Groups on several cores, with the result that they give in order.
 *
 * Each worker takes its groups in order, and marks the bytes that it reads and writes. If no worker
 * wrote a byte that another touched, the order between them cannot have mattered. If one did, the
 * kernel has a race: the buffers are put back, and the groups run on one core. */
#include "base/parallel.h"
#include "runtime/simulator/execute/state.h"

enum {
    MAX_WORKERS = 64,
    BATCHES_PER_WORKER = 16,
    MIN_WORK = 1 << 23, /* about a millisecond, against what it takes to start workers */
    WORK_PER_COPIED_BYTE = 4,
};

/* A bit for each byte of a storage. */
struct sim_footprint {
    uint64_t *read, *written; /* NULL if the storage is taken to be constant */
    bool is_missed;           /* it is not, and a write was dropped */
};

typedef struct {
    sim_run *run;
    sim_worker *workers;
    size_t worker_count;
    uint64_t first, batch;
    uint8_t **copies; /* of each storage that is written */
} attempt;

static void mark(uint64_t *bits, uint64_t first, uint64_t end)
{
    while (first < end) {
        uint64_t count = vkml_min(end - first, 64 - first % 64);
        bits[first / 64] |= UINT64_MAX >> (64 - count) << first % 64;
        first += count;
    }
}

static void mark_part(uint64_t *bits, const sim_part *part)
{
    uint64_t first = 0, end = 0; /* a run that is yet to be marked */
    SIM_EACH_LANE(lane, part) {
        VKML_EACH(const sim_leaf, leaf, &part->access->leaves) {
            uint64_t at = part->region->offset_bytes + sim_offset(part, lane) + leaf->offset;
            if (at != end) {
                mark(bits, first, end);
                first = at;
            }
            end = at + leaf->size_bytes;
        }
    }
    mark(bits, first, end);
}

void vkml_sim_note_read(sim_worker *worker, const sim_part *part)
{
    const sim_storage *storage = part->region->storage;
    if (!storage->is_shared && storage->is_written) {
        mark_part(worker->footprints[storage->index].read, part);
    }
}

bool vkml_sim_note_write(sim_worker *worker, const sim_part *part)
{
    const sim_storage *storage = part->region->storage;
    if (storage->is_shared) {
        return true;
    }
    sim_footprint *footprint = &worker->footprints[storage->index];
    if (!storage->is_written) {
        footprint->is_missed = true;
        atomic_store(&worker->run->stops, true);
        return false;
    }
    mark_part(footprint->written, part);
    return true;
}

static uint64_t words_of(const sim_storage *storage)
{
    return vkml_divide_up(storage->buffer->size_bytes, 64);
}

static bool prepare(attempt *a, vkml_arena *arena, vkml_error *err)
{
    sim_run *run = a->run;
    a->copies = VKML_NEW(arena, uint8_t *, run->storages.count, err);
    a->workers = VKML_NEW(arena, sim_worker, a->worker_count, err);
    bool ok = a->copies && a->workers;
    for (size_t w = 0; ok && w < a->worker_count; w++) {
        a->workers[w].run = run;
        ok = (a->workers[w].footprints = VKML_NEW(arena, sim_footprint, run->storages.count, err));
    }
    for (size_t i = 0; ok && i < run->storages.count; i++) {
        const sim_storage *storage = &run->storages.items[i];
        for (size_t w = 0; ok && storage->is_written && w < a->worker_count; w++) {
            sim_footprint *footprint = &a->workers[w].footprints[i];
            ok = (footprint->read = VKML_NEW(arena, uint64_t, words_of(storage), err)) &&
                 (footprint->written = VKML_NEW(arena, uint64_t, words_of(storage), err));
        }
        if (ok && storage->is_written) {
            ok = (a->copies[i] = vkml_arena_copy(arena, storage->buffer->bytes,
                                                 storage->buffer->size_bytes, err));
        }
    }
    return ok;
}

static void run_batch(void *context, size_t index, size_t thread)
{
    attempt *a = context;
    uint64_t first = a->first + index * a->batch;
    vkml_sim_run_groups(&a->workers[thread], first,
                        vkml_min(first + a->batch, a->run->group_count));
}

static bool overlap(const attempt *a, const sim_storage *storage)
{
    for (uint64_t word = 0; storage->is_written && word < words_of(storage); word++) {
        uint64_t touched = 0, written = 0;
        for (size_t w = 0; w < a->worker_count; w++) {
            const sim_footprint *footprint = &a->workers[w].footprints[storage->index];
            if (footprint->written[word] & touched || footprint->read[word] & written) {
                return true;
            }
            written |= footprint->written[word];
            touched |= footprint->read[word] | written;
        }
    }
    return false;
}

typedef enum {
    SUCCEEDED,
    LEARNED, /* that one more storage is written */
    FAILED,
} outcome;

static outcome judge(const attempt *a)
{
    sim_run *run = a->run;
    outcome result = atomic_exchange(&run->stops, false) ? FAILED : SUCCEEDED;
    VKML_EACH(const sim_storage, storage, &run->storages) {
        result = result == SUCCEEDED && overlap(a, storage) ? FAILED : result;
    }
    for (size_t i = 0; result != SUCCEEDED && i < run->storages.count; i++) {
        sim_storage *storage = &run->storages.items[i];
        if (storage->is_written) {
            memcpy(storage->buffer->bytes, a->copies[i], storage->buffer->size_bytes);
        }
        for (size_t w = 0; w < a->worker_count; w++) {
            if (a->workers[w].footprints[i].is_missed) {
                storage->is_written = true;
                result = LEARNED;
            }
        }
    }
    return result;
}

/* A lack of memory is no failure of the dispatch, since one core needs less. */
static outcome try_once(sim_worker *worker, attempt a)
{
    vkml_arena arena = {0};
    outcome result = FAILED;
    if (prepare(&a, &arena, &worker->err)) {
        vkml_parallel_each(vkml_divide_up(a.run->group_count - a.first, a.batch), a.worker_count,
                           run_batch, &a);
        result = judge(&a);
        for (size_t w = 0; w < a.worker_count; w++) {
            worker->work += result == SUCCEEDED ? a.workers[w].work : 0;
            vkml_arena_release(&a.workers[w].arena);
        }
    }
    vkml_arena_release(&arena);
    return result;
}

static bool pays(const sim_run *run, double work)
{
    VKML_EACH(const sim_storage, storage, &run->storages) {
        work -=
            storage->is_written ? WORK_PER_COPIED_BYTE * (double)storage->buffer->size_bytes : 0;
    }
    return work >= MIN_WORK;
}

bool vkml_sim_run_in_parallel(sim_worker *worker, uint64_t first)
{
    sim_run *run = worker->run;
    uint64_t count = run->group_count - first;
    double work = (double)worker->work / (double)first * (double)count;
    outcome result = LEARNED;
    while (result == LEARNED && pays(run, work)) {
        attempt a = {run, .worker_count = vkml_min(vkml_min(vkml_core_count(), MAX_WORKERS), count),
                     .first = first};
        a.batch = vkml_divide_up(count, a.worker_count * BATCHES_PER_WORKER);
        result = a.worker_count > 1 ? try_once(worker, a) : FAILED;
    }
    return result == SUCCEEDED;
}

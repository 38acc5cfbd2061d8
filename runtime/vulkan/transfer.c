/* The stream's commands that move bytes. */
#include <string.h>

#include "runtime/vulkan/private/batch.h"

enum {
    STAGING_ALIGNMENT = 16,
    TILE_BYTES = 64 << 10,
    /* Above this, waiting for the device costs less than copying twice. */
    DIRECT_BYTES = 1 << 20,
    /* Some drivers count a command's bytes in 32 bits. */
    COMMAND_BYTES = 1 << 30,
};

static vkml_gpu_range part(vkml_gpu_range range, uint64_t skip_bytes, uint64_t most_bytes)
{
    return (vkml_gpu_range){range.buffer, range.offset_bytes + skip_bytes,
                            vkml_min(range.size_bytes - skip_bytes, most_bytes)};
}

static void record_copy(vkml_vk_device *device, const vkml_batch *batch, vkml_gpu_range from,
                        vkml_gpu_range to)
{
    device->vk->CmdCopyBuffer(
        batch->commands, vkml_vk_handle(from), vkml_vk_handle(to), 1,
        &(VkBufferCopy){vkml_vk_offset(from), vkml_vk_offset(to), to.size_bytes});
}

bool vkml_vk_copy(vkml_gpu *gpu, vkml_gpu_range from, vkml_gpu_range to, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    from.size_bytes = to.size_bytes;
    for (uint64_t done = 0; done < to.size_bytes; done += COMMAND_BYTES) {
        vkml_gpu_range source = part(from, done, COMMAND_BYTES);
        vkml_gpu_range target = part(to, done, COMMAND_BYTES);
        vkml_batch *batch = vkml_stream_batch(device, vkml_transfer_needs(target.size_bytes), err);
        if (!batch) {
            return false;
        }
        vkml_barriers_order(device, batch->commands, vkml_access_range(source, false),
                            vkml_access_range(target, true));
        record_copy(device, batch, source, target);
    }
    return true;
}

/* Records a copy between `range` and fresh staging memory, and gives that memory. */
static unsigned char *stage(vkml_vk_device *device, vkml_gpu_range range, bool upload,
                            vkml_batch **batch, vkml_error *err)
{
    uint64_t padded_bytes = vkml_round_up(range.size_bytes, STAGING_ALIGNMENT);
    *batch = vkml_stream_batch(device, (vkml_batch_needs){.staging_bytes = padded_bytes}, err);
    if (!*batch) {
        return NULL;
    }
    vkml_region *staging = &(*batch)->staging;
    vkml_gpu_range staged = {&staging->buffer->base, staging->used_bytes, range.size_bytes};
    staging->used_bytes += padded_bytes;
    vkml_barriers_order(device, (*batch)->commands, (vkml_access){0},
                        vkml_access_range(range, upload));
    record_copy(device, *batch, upload ? staged : range, upload ? range : staged);
    return staging->buffer->mapped + staged.offset_bytes;
}

bool vkml_vk_upload(vkml_gpu *gpu, vkml_gpu_range to, const void *bytes, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    unsigned char *mapped = vkml_vk_buffer_of(to.buffer)->mapped;
    if (mapped && to.size_bytes && !device->stream->guest &&
        (!device->stream->unfinished || to.size_bytes > DIRECT_BYTES)) {
        return vkml_vk_finish(gpu, err) && memcpy(mapped + to.offset_bytes, bytes, to.size_bytes);
    }
    for (uint64_t done = 0; done < to.size_bytes; done += VKML_STAGING_BYTES) {
        vkml_gpu_range piece = part(to, done, VKML_STAGING_BYTES);
        vkml_batch *batch = NULL;
        unsigned char *staged = stage(device, piece, true, &batch, err);
        if (!staged) {
            return false;
        }
        memcpy(staged, (const unsigned char *)bytes + done, piece.size_bytes);
    }
    return true;
}

static bool request_pieces(vkml_vk_device *device, vkml_gpu_range from, unsigned char *bytes,
                           vkml_error *err)
{
    for (uint64_t done = 0; done < from.size_bytes; done += VKML_STAGING_BYTES) {
        vkml_gpu_range piece = part(from, done, VKML_STAGING_BYTES);
        vkml_batch *batch = NULL;
        const unsigned char *staged = stage(device, piece, false, &batch, err);
        vkml_delivery *delivery =
            staged ? VKML_PUSH(&batch->scratch, &batch->deliveries, err) : NULL;
        if (!delivery) {
            return false;
        }
        delivery->to = bytes + done;
        delivery->from = staged;
        delivery->size_bytes = piece.size_bytes;
    }
    return true;
}

bool vkml_vk_prefetch(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    const unsigned char *mapped = vkml_vk_buffer_of(from.buffer)->mapped;
    if (device->stream->guest) {
        return vkml_vk_finish(gpu, err); /* which says why not */
    }
    if (mapped && from.size_bytes) {
        return vkml_vk_finish(gpu, err) &&
               memcpy(bytes, mapped + from.offset_bytes, from.size_bytes);
    }
    if (!request_pieces(device, from, bytes, err)) {
        /* No piece may arrive after the caller has given up `bytes`. */
        vkml_vk_finish(gpu, &(vkml_error){0});
        return false;
    }
    return true;
}

bool vkml_vk_download(vkml_gpu *gpu, vkml_gpu_range from, void *bytes, vkml_error *err)
{
    return vkml_vk_prefetch(gpu, from, bytes, err) && vkml_vk_finish(gpu, err);
}

static bool fill_words(vkml_vk_device *device, vkml_gpu_range to, uint32_t word, vkml_error *err)
{
    for (uint64_t done = 0; done < to.size_bytes; done += COMMAND_BYTES) {
        vkml_gpu_range piece = part(to, done, COMMAND_BYTES);
        vkml_batch *batch = vkml_stream_batch(device, vkml_transfer_needs(piece.size_bytes), err);
        if (!batch) {
            return false;
        }
        vkml_barriers_order(device, batch->commands, (vkml_access){0},
                            vkml_access_range(piece, true));
        device->vk->CmdFillBuffer(batch->commands, vkml_vk_handle(to), vkml_vk_offset(piece),
                                  piece.size_bytes, word);
    }
    return true;
}

/* Vulkan fills whole, aligned words only, so the ends are uploaded. */
static bool fill_periodic(vkml_vk_device *device, vkml_gpu_range to, const unsigned char *pattern,
                          uint64_t pattern_bytes, vkml_error *err)
{
    unsigned char repeated[8];
    for (size_t i = 0; i < sizeof repeated; i++) {
        repeated[i] = pattern[i % pattern_bytes];
    }
    vkml_gpu_range head = part(to, 0, -to.offset_bytes % 4);
    vkml_gpu_range middle = part(to, head.size_bytes, (to.size_bytes - head.size_bytes) / 4 * 4);
    vkml_gpu_range tail = part(to, head.size_bytes + middle.size_bytes, 4);
    uint32_t word = 0;
    memcpy(&word, repeated + head.size_bytes, sizeof word);
    return vkml_vk_upload(&device->gpu, head, repeated, err) &&
           fill_words(device, middle, word, err) && vkml_vk_upload(&device->gpu, tail, &word, err);
}

static bool repeats_each_word(const unsigned char *pattern, uint64_t pattern_bytes)
{
    for (uint64_t i = 0; i < pattern_bytes; i++) {
        if (pattern[i] != pattern[(i + 4) % pattern_bytes]) {
            return false;
        }
    }
    return true;
}

/* Starts the range with as many whole patterns as make a tile, and says how far that reached. */
static bool upload_tile(vkml_vk_device *device, vkml_gpu_range to, const unsigned char *pattern,
                        uint64_t pattern_bytes, uint64_t *done_bytes, vkml_error *err)
{
    vkml_gpu_range tile = part(to, 0, vkml_round_up(TILE_BYTES, pattern_bytes));
    *done_bytes = tile.size_bytes;
    if (tile.size_bytes <= pattern_bytes) {
        return vkml_vk_upload(&device->gpu, tile, pattern, err);
    }
    vkml_batch *batch = NULL;
    unsigned char *staged = stage(device, tile, true, &batch, err);
    for (uint64_t done = 0; staged && done < tile.size_bytes; done += pattern_bytes) {
        memcpy(staged + done, pattern, vkml_min(pattern_bytes, tile.size_bytes - done));
    }
    return staged;
}

bool vkml_vk_fill(vkml_gpu *gpu, vkml_gpu_range to, const void *pattern, uint64_t pattern_bytes,
                  vkml_error *err)
{
    vkml_vk_device *device = vkml_vk_device_of(gpu);
    if (!to.size_bytes) {
        return true;
    }
    if (pattern_bytes <= TILE_BYTES && repeats_each_word(pattern, pattern_bytes)) {
        return fill_periodic(device, to, pattern, pattern_bytes, err);
    }
    uint64_t done_bytes = 0;
    bool ok = upload_tile(device, to, pattern, pattern_bytes, &done_bytes, err);
    for (; ok && done_bytes < to.size_bytes; done_bytes *= 2) {
        ok = vkml_vk_copy(gpu, to, part(to, done_bytes, done_bytes), err);
    }
    return ok;
}

#include "runtime/tools/tune.h"

#include <inttypes.h>
#include <stdio.h>
#include <xxhash.h>

#include "runtime/plan/plan.h"

bool vkml_tune_list_variants(const vkml_tune_space *space, vkml_arena *arena,
                             vkml_variants *variants, vkml_error *err)
{
    uint64_t count = 1;
    VKML_EACH(const vkml_tune_axis, axis, &space->axes) {
        if (!vkml_multiply(count, axis->values.count, &count) || count > VKML_MAX_VARIANTS) {
            return vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                             "the tune space has more than %d variants; pin some axes with -p",
                             VKML_MAX_VARIANTS);
        }
    }
    for (uint64_t index = 0; index < count; index++) {
        vkml_settings variant = {0};
        uint64_t stride = count;
        VKML_EACH(const vkml_tune_axis, axis, &space->axes) {
            stride /= axis->values.count;
            vkml_setting setting = {axis->name,
                                    axis->values.items[index / stride % axis->values.count]};
            if (!VKML_APPEND(arena, &variant, setting, err)) {
                return false;
            }
        }
        if (!VKML_APPEND(arena, variants, variant, err)) {
            return false;
        }
    }
    return true;
}

static void add_bytes(XXH128_hash_t *hash, const void *bytes, size_t size_bytes)
{
    XXH128_hash_t both[] = {*hash, XXH3_128bits(bytes, size_bytes)};
    *hash = XXH3_128bits(both, sizeof both);
}

/* Members go one by one, since the padding between them holds anything. */
#define ADD(hash, ...)                                                                             \
    add_bytes(hash, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static void add_span(XXH128_hash_t *hash, vkml_span span)
{
    ADD(hash, span.buffer, span.offset_bytes, span.size_bytes);
}

static void add_data(XXH128_hash_t *hash, const vkml_data *data)
{
    if (data) {
        add_bytes(hash, data->bytes, data->bytes ? data->size_bytes : 0);
        VKML_EACH(const vkml_relocation, relocation, &data->relocations) {
            ADD(hash, relocation->offset_bytes);
            add_span(hash, relocation->target);
        }
    }
}

static void add_dispatch(XXH128_hash_t *hash, const vkml_dispatch *dispatch)
{
    ADD(hash, dispatch->kernel, dispatch->groups[0], dispatch->groups[1], dispatch->groups[2]);
    add_span(hash, dispatch->counts);
    add_data(hash, dispatch->arguments.push_constants);
    VKML_EACH(const vkml_binding, b, &dispatch->arguments.bindings) {
        ADD(hash, b->set, b->binding, b->element, b->format.dtype, b->format.channels,
            b->format.normalized, b->image, b->sampler.nearest, b->sampler.address,
            b->sampler.compare_less);
        add_data(hash, b->block);
        add_span(hash, b->span);
    }
}

static bool add_command(void *context, vkml_command *command, vkml_error *err)
{
    (void)err;
    XXH128_hash_t *hash = context;
    ADD(hash, command->kind);
    switch (command->kind) {
    case VKML_COMMAND_DISPATCH:
        add_dispatch(hash, &command->dispatch);
        break;
    case VKML_COMMAND_FILL:
        add_span(hash, command->fill.span);
        add_data(hash, &command->fill.pattern);
        break;
    case VKML_COMMAND_COPY:
        add_span(hash, command->copy.from);
        add_span(hash, command->copy.to);
        break;
    case VKML_COMMAND_LOOP:
        ADD(hash, command->loop.count, command->loop.body.count);
        break;
    case VKML_COMMAND_UNTIL:
        add_span(hash, command->until);
        break;
    default:
        break;
    }
    return true;
}

static vkml_fingerprint fingerprint_of(const vkml_plan_desc *desc, const vkml_text *recipes)
{
    XXH128_hash_t hash = XXH3_128bits(recipes->data, recipes->length);
    for (size_t i = 0; i < desc->kernels.count; i++) {
        const vkml_kernel *kernel = desc->kernels.items[i];
        ADD(&hash, kernel->subgroup_size); /* which the SPIR-V need not state */
        add_bytes(&hash, kernel->spirv, kernel->spirv_words * sizeof *kernel->spirv);
    }
    VKML_EACH(const vkml_plan_buffer_desc, buffer, &desc->buffers) {
        ADD(&hash, buffer->size_bytes, buffer->poisoned);
        add_data(&hash, &buffer->contents);
    }
    VKML_EACH(const vkml_image_desc, image, &desc->images) {
        ADD(&hash, image->format.dtype, image->format.channels, image->format.normalized,
            image->extent[0], image->extent[1], image->extent[2], image->layers, image->levels);
        add_span(&hash, image->texels);
    }
    vkml_fingerprint fingerprint = {""};
    if (!desc->formulas && vkml_commands_visit(&desc->commands, add_command, &hash, NULL)) {
        snprintf(fingerprint.text, sizeof fingerprint.text, "%016" PRIx64 "%016" PRIx64,
                 hash.high64, hash.low64);
    }
    return fingerprint;
}

bool vkml_tune_prepare(vkml_device *device, const vkml_job *job,
                       const vkml_program_options *variant, vkml_fingerprint *fingerprint,
                       vkml_error *err)
{
    vkml_program *program = vkml_program_bind(device, job, variant, err);
    if (!program) {
        return false;
    }
    bool ok = program->bound.check_count > 0 ||
              vkml_json_fail(err, job->root,
                             "the job has no expectation, so a wrong variant could win; add an "
                             "\"expect\" that names a file, or a buffer that a plain kernel fills");
    vkml_arena scratch = {0};
    vkml_text recipes = {.arena = &scratch};
    VKML_EACH(vkml_job_buffer *const, buffer, &program->bound.buffers) {
        vkml_recipe_describe(*buffer, &recipes);
    }
    ok = ok && vkml_plan_warm(device, &program->bound.desc, variant->mode, err) &&
         vkml_text_finish(&recipes, err);
    if (ok) {
        *fingerprint = fingerprint_of(&program->bound.desc, &recipes);
    }
    vkml_arena_release(&scratch);
    vkml_program_destroy(program);
    return ok;
}

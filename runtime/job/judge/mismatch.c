/* Collects the scalars that fail an expectation, and reports them in words and as a picture. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/file.h"
#include "runtime/job/judge/private.h"

static const char *diff_folder(const vkml_mismatches *all)
{
    return all->expectation->is_image ? all->judge->bound->options->diff_folder : NULL;
}

/* A pixel that fails is red, and yellower as its error nears the whole range of a channel. Layers
 * lie one below the other. */
static bool paint(vkml_mismatches *all, const vkml_mismatch *mismatch, vkml_error *err)
{
    vkml_shape shape = vkml_view_tensor_shape(&all->expectation->view);
    bool has_channel_axis = shape.rank > 2 && shape.dims[shape.rank - 1] <= 4;
    uint64_t channels = has_channel_axis ? shape.dims[shape.rank - 1] : 1;
    uint64_t pixels = vkml_shape_count(&shape) / channels;
    if (!all->picture.data) {
        uint64_t width = shape.rank ? shape.dims[shape.rank - 1 - has_channel_axis] : 1;
        all->picture = (vkml_tensor){VKML_U8,
                                     {3, {pixels / width, width, 3}},
                                     vkml_arena_alloc(&all->judge->scratch, pixels, 3, err)};
        if (!all->picture.data) {
            return false;
        }
    }
    const vkml_dtype_info *about = vkml_dtype_about(mismatch->dtype);
    double range = about->is_float ? 1 : ldexp(1, 8 * about->size_bytes);
    unsigned char *pixel = (unsigned char *)all->picture.data + mismatch->scalar / channels * 3;
    pixel[0] = UINT8_MAX;
    pixel[1] = (unsigned char)fmax(pixel[1], UINT8_MAX * fmin(1, mismatch->error / range));
    return true;
}

bool vkml_mismatches_add(vkml_mismatches *all, const vkml_mismatch *mismatch, vkml_error *err)
{
    if (all->count < VKML_COUNT(all->first)) {
        all->first[all->count] = *mismatch;
    }
    if (!all->count || mismatch->severity > all->worst.severity ||
        (mismatch->severity == all->worst.severity && mismatch->error > all->worst.error)) {
        all->worst = *mismatch;
    }
    all->count++;
    all->unwritten_count += mismatch->unwritten;
    return !diff_folder(all) || paint(all, mismatch, err);
}

static void describe_mismatch(const vkml_expectation *expectation, const char *lead,
                              const vkml_mismatch *mismatch, vkml_text *text)
{
    vkml_text_printf(text, "\n  %s", lead);
    vkml_view_describe_scalar(&expectation->view, mismatch->scalar, text);
    vkml_digits got = vkml_dtype_format(mismatch->dtype, mismatch->got);
    if (!mismatch->unwritten) {
        vkml_text_printf(text, ": got %s", got.text);
    } else if (vkml_dtype_size(mismatch->dtype) > 1) {
        vkml_text_printf(text, ": never written");
    } else {
        vkml_text_printf(text, ": got %s, or was never written", got.text);
    }
    if (mismatch->want_unwritten) {
        vkml_text_printf(text, ", and in '%s' it was never written",
                         expectation->other.buffer->name);
    } else if (vkml_has_reference(expectation)) {
        vkml_text_printf(text, ", expected %s",
                         vkml_dtype_format(mismatch->want_dtype, mismatch->want).text);
    }
    if (isfinite(mismatch->error) && expectation->tolerance.ulp >= 0) {
        vkml_text_printf(text, " (off by %.4g ulp)",
                         mismatch->error / vkml_dtype_ulp(mismatch->dtype, mismatch->want.real));
    } else if (isfinite(mismatch->error)) {
        vkml_text_printf(text, " (off by %.3g)", mismatch->error);
    }
}

static void describe_rule(const vkml_mismatches *all, vkml_text *text)
{
    const vkml_expectation *expectation = all->expectation;
    vkml_tolerance tolerance = vkml_tolerance_for(expectation->tolerance, all->worst.dtype);
    const char *verb = all->count == 1 ? "is" : "are";
    if (all->unwritten_count == all->count && vkml_dtype_size(all->worst.dtype) > 1) {
        vkml_text_printf(text, "%s never written", all->count == 1 ? "was" : "were");
    } else if (expectation->kind == VKML_EXPECT_BOUNDS) {
        vkml_text_printf(text, "%s outside [%s, %s]", verb,
                         vkml_number_format(expectation->min).text,
                         vkml_number_format(expectation->max).text);
    } else if (tolerance.ulp >= 0) {
        vkml_text_printf(text, "%s wrong by more than %g ulp", verb, tolerance.ulp);
    } else if (tolerance.rtol > 0 || tolerance.atol > 0) {
        vkml_text_printf(text, "%s wrong (rtol %g, atol %g)", verb, tolerance.rtol, tolerance.atol);
    } else {
        vkml_text_printf(text, "%s wrong", verb);
    }
}

static void save_picture(const vkml_mismatches *all, vkml_text *text, vkml_error *err)
{
    const vkml_expectation *expectation = all->expectation;
    const char *job = vkml_path_name(expectation->json->path);
    const vkml_job_buffer *buffer = expectation->view.buffer;
    const char *path = vkml_format(&all->judge->scratch, err, "%s/%.*s.%zu.%s.diff.png",
                                   diff_folder(all), (int)strcspn(job, "."), job,
                                   all->judge->bound->options->index, vkml_path_name(buffer->name));
    if (path && vkml_tensor_save(path, &(vkml_named_tensor){.tensor = all->picture}, 1, err)) {
        vkml_text_printf(text, "\n  the difference is drawn in %s", path);
    } else {
        vkml_text_printf(text, "\n  the difference could not be drawn: %s: %s", err->path,
                         err->message);
    }
}

void vkml_mismatches_report(const vkml_mismatches *all, vkml_error *err)
{
    const vkml_expectation *expectation = all->expectation;
    vkml_text text = {.arena = &all->judge->scratch};
    vkml_text_printf(&text, "%" PRIu64 " of %" PRIu64 " values ", all->count,
                     vkml_view_scalars(&expectation->view));
    describe_rule(all, &text);
    for (size_t i = 0; i < vkml_min(all->count, VKML_COUNT(all->first)); i++) {
        describe_mismatch(expectation, "", &all->first[i], &text);
    }
    if (all->count > VKML_COUNT(all->first) && all->unwritten_count < all->count) {
        describe_mismatch(expectation, "worst: ", &all->worst, &text);
    }
    vkml_shape shape = vkml_view_tensor_shape(&expectation->view);
    const vkml_shape *wanted = &expectation->shape;
    if (shape.rank > 1 && wanted->rank > 1 && shape.dims[0] != wanted->dims[0]) {
        vkml_text_printf(&text, "\n  the buffer has the shape %s, and the file %s",
                         vkml_shape_format(&shape).text, vkml_shape_format(wanted).text);
    }
    if (all->picture.data) {
        save_picture(all, &text, err);
    }
    if (vkml_text_finish(&text, err)) {
        vkml_error_set(err, VKML_ERR_CHECK, vkml_json_loc(&all->judge->scratch, expectation->json),
                       "%s", text.data);
    }
}

/* The points at which a function is checked: a value for each scalar that goes into it. */
#include <math.h>
#include <string.h>

#include "base/tensor/random.h"
#include "runtime/tools/gradcheck/function.h"

#define refuse(err, ...) vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE, __VA_ARGS__)

/* Integers are drawn as doubles. */
static const double most_integer = 0x1p52;

static bool parse_bounds(const char *range, const char *text, double *low, double *high,
                         vkml_error *err)
{
    vkml_number first = {0}, second = {0};
    size_t length = vkml_number_scan(text, &first);
    const char *rest = text + length + (length && text[length] == ':');
    if (rest == text + length || !*rest || rest[vkml_number_scan(rest, &second)] ||
        first.real > second.real) {
        return refuse(err, "--range takes [ARG=]LO:HI, with LO up to HI, not '%s'", range);
    }
    *low = first.real;
    *high = second.real;
    return true;
}

/* "ray" names "ray.origin[0]", but not "rays[0]". */
static bool is_named(const vkml_coordinate *coordinate, const char *name, size_t length)
{
    return strncmp(coordinate->name, name, length) == 0 && strchr(".[", coordinate->name[length]);
}

static bool refuse_name(const vkml_coordinates *inputs, const char *range, const char *function,
                        vkml_arena *arena, vkml_error *err)
{
    vkml_suggestion suggestion = {.wrong = vkml_arena_copy(arena, range, strcspn(range, "="), err)};
    if (!suggestion.wrong) {
        return false;
    }
    VKML_EACH(const vkml_coordinate, input, inputs) {
        const char *argument = vkml_arena_copy(arena, input->name, strcspn(input->name, ".["), err);
        if (!argument) {
            return false;
        }
        vkml_suggestion_offer(&suggestion, argument);
        vkml_suggestion_offer(&suggestion, input->name);
    }
    (void)refuse(err, "--range names '%s', which is no input of '%s'", suggestion.wrong, function);
    vkml_suggestion_append(&suggestion, err);
    return false;
}

static bool apply_range(vkml_coordinates *inputs, const char *range, const char *function,
                        vkml_arena *arena, vkml_error *err)
{
    const char *equals = strchr(range, '=');
    double low = 0, high = 0;
    bool found = !equals;
    if (!parse_bounds(range, equals ? equals + 1 : range, &low, &high, err)) {
        return false;
    }
    VKML_EACH(vkml_coordinate, input, inputs) {
        /* A range for all that holds no integer, such as 0.1:0.9, is not meant for those. */
        bool suits = vkml_dtype_about(input->value.dtype)->is_float ||
                     (input->value.dtype != VKML_BOOL && ceil(low) <= high);
        if (equals ? is_named(input, range, (size_t)(equals - range)) : suits) {
            input->low = low;
            input->high = high;
            found = true;
        }
    }
    return found || refuse_name(inputs, range, function, arena, err);
}

static bool fit_to_type(vkml_coordinate *coordinate, vkml_error *err)
{
    const vkml_dtype_info *about = vkml_dtype_about(coordinate->value.dtype);
    double most = about->is_float ? about->max / 2 : fmin(about->max, most_integer);
    if (!about->is_float) {
        coordinate->low = fmax(ceil(coordinate->low), about->is_signed ? -most : 0);
        coordinate->high = fmin(floor(coordinate->high), most);
    }
    if (coordinate->low > coordinate->high || coordinate->low < -most || coordinate->high > most) {
        return refuse(err, "the --range of '%s' does not suit its type, %s", coordinate->name,
                      about->slang_name);
    }
    return true;
}

bool vkml_points_set_ranges(vkml_coordinates *inputs, const vkml_strings *ranges,
                            const char *function, vkml_arena *arena, vkml_error *err)
{
    VKML_EACH(vkml_coordinate, input, inputs) {
        input->low = -2;
        input->high = 2;
    }
    /* Those without a name come first, so that the others override them. */
    for (int named = 0; named <= 1; named++) {
        VKML_EACH(const char *const, range, ranges) {
            if ((strchr(*range, '=') != NULL) == named &&
                !apply_range(inputs, *range, function, arena, err)) {
                return false;
            }
        }
    }
    VKML_EACH(vkml_coordinate, coordinate, inputs) {
        if (!fit_to_type(coordinate, err)) {
            return false;
        }
    }
    return true;
}

double vkml_points_value(const vkml_coordinates *inputs, uint64_t seed, vkml_probe probe,
                         size_t index)
{
    const vkml_coordinate *coordinate = &inputs->items[index];
    uint64_t bits = vkml_random_bits(seed, probe.sample * inputs->count + index);
    double width = coordinate->high - coordinate->low;
    if (!vkml_dtype_about(coordinate->value.dtype)->is_float) {
        return coordinate->low + floor((width + 1) * vkml_unit_interval(bits));
    }
    double value =
        vkml_round_to(coordinate->value.dtype, coordinate->low + width * vkml_unit_interval(bits));
    if (!probe.copy || (width == 0 && !coordinate->differential.dtype)) {
        return value;
    }
    return vkml_gradient_jitter(coordinate->value.dtype, value, width,
                                vkml_random_bits(bits, probe.copy));
}

#include "runtime/job/layers.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_LAYERS = 1000,
    MAX_WIDTH = 1 << 24 /* with MAX_LAYERS, no count of parameters can overflow */
};

static bool add_width(const vkml_scope *scope, const vkml_json *json, vkml_value width,
                      vkml_widths *widths, vkml_error *err)
{
    vkml_number number = width.number;
    if (width.text || !number.exact || number.real < 1 || number.real > MAX_WIDTH) {
        return vkml_json_fail(err, json, "a width is a whole number from 1 to %d, not %s",
                              MAX_WIDTH, width.text ? width.text : vkml_number_format(number).text);
    }
    return VKML_APPEND(&scope->owner->arena, widths, number.magnitude, err);
}

/* Text with commas serves as a list, since that is what a param can hold. */
static bool read_text(const vkml_scope *scope, const vkml_json *json, vkml_widths *widths,
                      vkml_error *err)
{
    vkml_environment environment = vkml_scope_environment(scope);
    const char *text = vkml_scope_text(scope, json, err), *at = text;
    for (vkml_value width; at; at++) {
        if (!vkml_placed(vkml_evaluate_start(&environment, &at, &width, err), json, err) ||
            !add_width(scope, json, width, widths, err)) {
            return false;
        }
        if (*at != ',') {
            return !*at || vkml_json_fail(err, json, "expected commas between \"%s\"", text);
        }
    }
    return false;
}

bool vkml_layers_read(const vkml_scope *scope, const vkml_json *json, vkml_widths *widths,
                      vkml_shape *shape, vkml_error *err)
{
    if (json->kind == VKML_JSON_STRING && !read_text(scope, json, widths, err)) {
        return false;
    }
    VKML_JSON_EACH(item, json) {
        vkml_value width = {0};
        if (!vkml_scope_number(scope, item, &width.number, err) ||
            !add_width(scope, item, width, widths, err)) {
            return false;
        }
    }
    if (widths->count < 2 || widths->count > MAX_LAYERS + 1) {
        return vkml_json_fail(err, json,
                              "expected the number of inputs, and then the outputs of each of 1 "
                              "to %d layers",
                              MAX_LAYERS);
    }
    *shape = (vkml_shape){.rank = 1};
    for (size_t i = 1; i < widths->count; i++) {
        shape->dims[0] += (widths->items[i - 1] + 1) * widths->items[i];
    }
    return true;
}

static const char *part_name(vkml_arena *arena, const char *module, size_t layer, const char *part,
                             vkml_error *err)
{
    return vkml_format(arena, err, "%s%s%zu.%s", module ? module : "", module ? "." : "", 2 * layer,
                       part);
}

bool vkml_layers_list(vkml_arena *arena, const vkml_widths *widths, const char *module,
                      vkml_layer_parts *parts, vkml_error *err)
{
    uint64_t first = 0;
    for (size_t i = 0; i + 1 < widths->count; i++) {
        uint64_t inputs = widths->items[i], outputs = widths->items[i + 1];
        vkml_layer_part weight = {
            part_name(arena, module, i, "weight", err), first, {2, {outputs, inputs}}};
        vkml_layer_part bias = {
            part_name(arena, module, i, "bias", err), first + outputs * inputs, {1, {outputs}}};
        if (!weight.name || !bias.name || !VKML_APPEND(arena, parts, weight, err) ||
            !VKML_APPEND(arena, parts, bias, err)) {
            return false;
        }
        first = bias.first + outputs;
    }
    return true;
}

static bool load_part(const vkml_scope *scope, vkml_file_source source, const vkml_layer_part *part,
                      vkml_dtype dtype, vkml_text *bytes, vkml_error *err)
{
    vkml_tensor tensor;
    source.tensor = part->name;
    if (!vkml_source_load(scope, &source, dtype, &tensor, err)) {
        return false;
    }
    vkml_shape_text found = vkml_shape_format(&tensor.shape),
                    wanted = vkml_shape_format(&part->shape);
    if (strcmp(found.text, wanted.text) != 0) {
        return vkml_json_fail(err, source.json,
                              "tensor '%s' has the shape %s, but 'layers' gives it %s", part->name,
                              found.text, wanted.text);
    }
    vkml_text_append(bytes, tensor.data, vkml_tensor_size_bytes(&tensor));
    return vkml_source_note_input(scope->owner, &source, err);
}

bool vkml_layers_load(const vkml_scope *scope, const vkml_file_source *source,
                      const vkml_widths *widths, vkml_dtype dtype, vkml_tensor *joined,
                      vkml_error *err)
{
    vkml_layer_parts parts = {0};
    vkml_file_source further = *source;
    further.tensor = part_name(scope->arena, source->tensor, widths->count - 1, "weight", err);
    if (!further.tensor || !vkml_layers_list(scope->arena, widths, source->tensor, &parts, err)) {
        return false;
    }
    vkml_text bytes = {.arena = scope->arena};
    VKML_EACH(const vkml_layer_part, part, &parts) {
        if (!load_part(scope, *source, part, dtype, &bytes, err)) {
            return false;
        }
    }
    vkml_error absent;
    if (vkml_source_load(scope, &further, VKML_DTYPE_NONE, joined, &absent)) {
        return vkml_json_fail(
            err, source->json,
            "the file has more layers than the %zu of 'layers': it holds '%s' too",
            widths->count - 1, further.tensor);
    }
    *joined = (vkml_tensor){
        dtype, {1, {bytes.length / vkml_dtype_size(dtype)}}, vkml_text_finish(&bytes, err)};
    return joined->data != NULL;
}

/* Buffers that hold a stack of linear layers: for each, its weights as [outputs, inputs] and then
 * its biases. In a safetensors file they are tensors with the names that PyTorch gives them in an
 * nn.Sequential with an activation after each layer: 0.weight, 0.bias, 2.weight and so on. */
#include <string.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_LAYERS = 1000,
    MAX_WIDTH = 1 << 24 /* with MAX_LAYERS, no count of parameters can overflow */
};

static bool add_width(vkml_binder *binder, const vkml_json *json, const vkml_value *width,
                      vkml_widths *widths, vkml_error *err)
{
    vkml_number number = vkml_pin(binder, width->amount);
    if (width->text || width->list || !number.exact || number.real < 1 || number.real > MAX_WIDTH) {
        const char *text = vkml_value_text(binder, width, err);
        return text && vkml_json_fail(err, json, "a width is a whole number from 1 to %d, not %s",
                                      MAX_WIDTH, text);
    }
    return VKML_APPEND(binder->lasting, widths, number.magnitude, err);
}

/* Text with commas serves as a list. */
static bool read_list(const vkml_scope *scope, const vkml_expr *layers, vkml_value *value,
                      vkml_error *err)
{
    bool ok = vkml_evaluate(scope, layers, value, err);
    if (!ok || value->list) {
        return ok;
    }
    vkml_names names = vkml_scope_names(scope, &(vkml_map){0});
    const char *text = vkml_value_text(scope->binder, value, err);
    text = text ? vkml_format(names.arena, err, "[%s]", text) : NULL;
    vkml_expr list;
    return text && vkml_parse_expression(&names, text, layers->json, &list, err) &&
           vkml_evaluate(scope, &list, value, err) &&
           (value->list ||
            vkml_json_fail(err, layers->json, "expected widths with commas between"));
}

bool vkml_layers_read(const vkml_scope *scope, const vkml_expr *layers, vkml_widths *widths,
                      vkml_shape *shape, vkml_error *err)
{
    const vkml_json *json = layers->json;
    vkml_value value;
    if (!read_list(scope, layers, &value, err)) {
        return false;
    }
    for (size_t i = 0; i < value.list->count; i++) {
        if (!add_width(scope->binder, json->count ? &json->items[i] : json, &value.list->items[i],
                       widths, err)) {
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

static bool load_part(vkml_binder *binder, vkml_data_source source, const vkml_layer_part *part,
                      vkml_dtype dtype, vkml_text *bytes, vkml_error *err)
{
    vkml_tensor tensor;
    source.tensor = part->name;
    if (!vkml_data_source_load_input(binder, &source, dtype, &tensor, err)) {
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
    return true;
}

bool vkml_layers_load(vkml_binder *binder, const vkml_data_source *source,
                      const vkml_widths *widths, vkml_dtype dtype, vkml_tensor *joined,
                      vkml_error *err)
{
    vkml_layer_parts parts = {0};
    vkml_data_source further = *source;
    further.tensor = part_name(binder->arena, source->tensor, widths->count - 1, "weight", err);
    if (!further.tensor || !vkml_layers_list(binder->arena, widths, source->tensor, &parts, err)) {
        return false;
    }
    vkml_text bytes = {.arena = binder->lasting};
    VKML_EACH(const vkml_layer_part, part, &parts) {
        if (!load_part(binder, *source, part, dtype, &bytes, err)) {
            return false;
        }
    }
    vkml_error absent;
    if (vkml_data_source_load(binder, &further, VKML_DTYPE_NONE, binder->arena, joined, &absent)) {
        return vkml_json_fail(
            err, source->json,
            "the file has more layers than the %zu of 'layers': it holds '%s' too",
            widths->count - 1, further.tensor);
    }
    *joined = (vkml_tensor){
        dtype, {1, {bytes.length / vkml_dtype_size(dtype)}}, vkml_text_finish(&bytes, err)};
    return joined->data != NULL;
}

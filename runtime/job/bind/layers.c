/* Buffers that hold a stack of linear layers: for each, its weights as [outputs, inputs] and then
 * its biases. In a safetensors file they are tensors with the names that PyTorch gives them in an
 * nn.Sequential with an activation after each layer: 0.weight, 0.bias, 2.weight and so on. */
#include <string.h>

#include "runtime/job/bind/binder.h"

enum {
    MAX_LAYERS = 1000,
    MAX_WIDTH = 1 << 24 /* with MAX_LAYERS, no count of parameters can overflow */
};

/* Text with commas serves as a list. */
static const vkml_values *read_list(const vkml_scope *s, const vkml_expr *layers)
{
    vkml_value value = vkml_evaluate(s, layers);
    if (!value.list) {
        const char *text = BIND_FORMAT(s, "[%s]", vkml_value_text(s, value, layers->json));
        vkml_names names = vkml_scope_names(s);
        vkml_expr list = vkml_parse_expression(&names, text, layers->json);
        value = vkml_evaluate(s, &list);
    }
    if (!value.list) {
        vkml_refuse(s, layers->json, "expected widths with commas between");
    }
    return value.list;
}

vkml_shape vkml_layers_read(const vkml_scope *s, const vkml_expr *layers, vkml_widths *widths)
{
    const vkml_json *json = layers->json;
    const vkml_values *list = read_list(s, layers);
    vkml_shape shape = {.rank = 1};
    for (size_t i = 0; i < list->count; i++) {
        vkml_value item = list->items[i];
        vkml_number width = vkml_pin(s, item.amount);
        if (item.text || item.list || !width.exact || width.real < 1 || width.real > MAX_WIDTH) {
            vkml_refuse(s, json->count ? &json->items[i] : json,
                        "a width is a whole number from 1 to %d, not %s", MAX_WIDTH,
                        vkml_value_text(s, item, json));
        }
        BIND_KEEP_IN(s, widths, width.magnitude);
        shape.dims[0] += i ? (widths->items[i - 1] + 1) * width.magnitude : 0;
    }
    if (list->count < 2 || list->count > MAX_LAYERS + 1) {
        vkml_refuse(s, json,
                    "expected the number of inputs, and then the outputs of each of 1 to %d layers",
                    MAX_LAYERS);
    }
    return shape;
}

size_t vkml_layers_parts(const vkml_widths *widths, const char *path)
{
    return widths->count && vkml_tensor_path_holds_several(path) ? 2 * (widths->count - 1) : 0;
}

const char *vkml_layers_name(const vkml_scope *s, const char *module, size_t part)
{
    return BIND_FORMAT(s, "%s%s%zu.%s", module ? module : "", module ? "." : "", part / 2 * 2,
                       part % 2 ? "bias" : "weight");
}

vkml_shape vkml_layers_shape(const vkml_widths *widths, size_t part)
{
    uint64_t inputs = widths->items[part / 2], outputs = widths->items[part / 2 + 1];
    return part % 2 ? (vkml_shape){1, {outputs}} : (vkml_shape){2, {outputs, inputs}};
}

vkml_tensor vkml_layers_load(const vkml_scope *s, vkml_data_source source,
                             const vkml_widths *widths, vkml_dtype dtype)
{
    const char *module = source.tensor;
    size_t parts = vkml_layers_parts(widths, source.path);
    vkml_text bytes = {.arena = s->binder->kept.arena};
    for (size_t part = 0; part < parts; part++) {
        source.tensor = vkml_layers_name(s, module, part);
        vkml_tensor tensor = vkml_load_input(s, &source, dtype);
        vkml_shape shape = vkml_layers_shape(widths, part);
        vkml_shape_text found = vkml_shape_format(&tensor.shape),
                        wanted = vkml_shape_format(&shape);
        if (strcmp(found.text, wanted.text) != 0) {
            vkml_refuse(s, source.json, "tensor '%s' has the shape %s, but 'layers' gives it %s",
                        source.tensor, found.text, wanted.text);
        }
        vkml_text_append(&bytes, tensor.data, vkml_tensor_size_bytes(&tensor));
    }
    source.tensor = vkml_layers_name(s, module, parts);
    if (vkml_try_load(s, &source, VKML_DTYPE_NONE, &(vkml_tensor){0})) {
        vkml_refuse(s, source.json,
                    "the file has more layers than the %zu of 'layers': it holds '%s' too",
                    parts / 2, source.tensor);
    }
    const void *data = bind_must_have(s, vkml_text_finish(&bytes, s->err));
    return (vkml_tensor){dtype, {1, {bytes.length / vkml_dtype_size(dtype)}}, data};
}

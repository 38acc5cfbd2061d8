/* The data files that a job reads, and those that it saves. */
#include <string.h>

#include "base/file.h"
#include "runtime/job/bind/binder.h"

enum {
    MAX_LAYERS = 1000,
    MAX_WIDTH = 1 << 24 /* with MAX_LAYERS, no count of parameters can overflow */
};

static vkml_data_file **slot_for(const vkml_scope *s, const char *path)
{
    return vkml_kept_entry(s, &s->binder->kept.files, path, strlen(path), sizeof(vkml_data_file *));
}

/* A file is kept under its resolved path, and under each spelling of that. */
static vkml_data_file *find_file(const vkml_scope *s, const char *path)
{
    vkml_data_file **spelt = slot_for(s, path);
    if (!*spelt) {
        path = bind_must_have(s, vkml_path_resolve(s->binder->kept.arena, path, s->err));
        vkml_data_file **resolved = slot_for(s, path), file = {.resolved_path = path};
        *spelt = *resolved = *resolved ? *resolved : BIND_KEEP(s, &file);
    }
    return *spelt;
}

/* Each bundle's files come through a store of their own, which never writes. */
static vkml_store *find_store(const vkml_scope *s)
{
    vkml_bundle *bundle = s->frame->job->bundle;
    if (!bundle) {
        return s->binder->bound->store;
    }
    vkml_store **store =
        vkml_kept_entry(s, &s->binder->kept.stores, &bundle, sizeof bundle, sizeof *store);
    if (!*store) {
        *store = bind_must_have(s, vkml_store_create(s->binder->kept.arena, false, s->err));
        vkml_store_set_mapper(*store, (vkml_file_mapper){vkml_bundle_map_data, bundle});
    }
    return *store;
}

vkml_data_source vkml_find_source(const vkml_scope *s, const vkml_expr *file,
                                  const vkml_expr *tensor)
{
    const char *path = vkml_evaluate_path(s, file, vkml_bundle_path);
    return (vkml_data_source){file->json, path, vkml_evaluate_text(s, tensor), find_file(s, path),
                              find_store(s)};
}

static bool load(const vkml_scope *s, const vkml_data_source *it, vkml_dtype dtype,
                 vkml_arena *arena, vkml_tensor *tensor)
{
    vkml_tell(s->binder->bound, VKML_EVENT_FILE_READ, it->path);
    bool loaded = vkml_store_read(it->store, arena, it->path, it->tensor, dtype, tensor, s->err);
    return vkml_placed_under(loaded, it->json, s->err);
}

bool vkml_try_load(const vkml_scope *s, const vkml_data_source *source, vkml_dtype dtype,
                   vkml_tensor *tensor)
{
    return load(s, source, dtype, s->binder->arena, tensor);
}

/* Loads it for good, and notes that it fills a buffer. */
static vkml_tensor load_input(const vkml_scope *s, const vkml_data_source *source, vkml_dtype dtype)
{
    const char *name = source->tensor ? source->tensor : "";
    vkml_tensor tensor;
    bind_must(s, load(s, source, dtype, s->binder->kept.arena, &tensor));
    vkml_kept_entry(s, &source->file->inputs, name, strlen(name), 1);
    return tensor;
}

bool vkml_source_is_input(const vkml_data_source *source)
{
    const vkml_map *inputs = &source->file->inputs;
    if (!source->tensor) {
        return inputs->count != 0;
    }
    return vkml_map_get(inputs, "", 0) ||
           vkml_map_get(inputs, source->tensor, strlen(source->tensor));
}

/* ---- Buffers that hold a stack of linear layers: for each, its weights as [outputs, inputs] and
 * then its biases. In a safetensors file they are tensors with the names that PyTorch gives them in
 * an nn.Sequential with an activation after each layer: 0.weight, 0.bias, 2.weight and so on. */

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

/* How many tensors a buffer of these widths is in this file; 0 where it is flat. */
static size_t count_parts(const vkml_widths *widths, const char *path)
{
    return widths->count && vkml_tensor_path_holds_several(path) ? 2 * (widths->count - 1) : 0;
}

static const char *part_name(const vkml_scope *s, const char *module, size_t part)
{
    return BIND_FORMAT(s, "%s%s%zu.%s", module ? module : "", module ? "." : "", part / 2 * 2,
                       part % 2 ? "bias" : "weight");
}

static vkml_shape part_shape(const vkml_widths *widths, size_t part)
{
    uint64_t inputs = widths->items[part / 2], outputs = widths->items[part / 2 + 1];
    return part % 2 ? (vkml_shape){1, {outputs}} : (vkml_shape){2, {outputs, inputs}};
}

/* The file must hold these layers and no further one. The source's `tensor` is their module. */
static vkml_tensor join_layers(const vkml_scope *s, vkml_data_source source,
                               const vkml_widths *widths, vkml_dtype dtype)
{
    const char *module = source.tensor;
    size_t parts = count_parts(widths, source.path);
    vkml_text bytes = {.arena = s->binder->kept.arena};
    for (size_t part = 0; part < parts; part++) {
        source.tensor = part_name(s, module, part);
        vkml_tensor tensor = load_input(s, &source, dtype);
        vkml_shape shape = part_shape(widths, part);
        vkml_shape_text found = vkml_shape_format(&tensor.shape),
                        wanted = vkml_shape_format(&shape);
        if (strcmp(found.text, wanted.text) != 0) {
            vkml_refuse(s, source.json, "tensor '%s' has the shape %s, but 'layers' gives it %s",
                        source.tensor, found.text, wanted.text);
        }
        vkml_text_append(&bytes, tensor.data, vkml_tensor_size_bytes(&tensor));
    }
    source.tensor = part_name(s, module, parts);
    if (vkml_try_load(s, &source, VKML_DTYPE_NONE, &(vkml_tensor){0})) {
        vkml_refuse(s, source.json,
                    "the file has more layers than the %zu of 'layers': it holds '%s' too",
                    parts / 2, source.tensor);
    }
    const void *data = bind_must_have(s, vkml_text_finish(&bytes, s->err));
    return (vkml_tensor){dtype, {1, {bytes.length / vkml_dtype_size(dtype)}}, data};
}

vkml_recipe vkml_load_recipe(const vkml_scope *s, const vkml_declaration *it, vkml_dtype dtype)
{
    vkml_data_source source = vkml_find_source(s, it->keys.contents.file, it->keys.contents.tensor);
    const char *tensor = source.tensor ? source.tensor : "";
    return (vkml_recipe){
        VKML_RECIPE_FILE, source.json, .path = source.file->resolved_path,
        .tensor = bind_must_have(s, vkml_format(s->binder->kept.arena, s->err, "%s", tensor)),
        .file = count_parts(&it->widths, source.path) ? join_layers(s, source, &it->widths, dtype)
                                                      : load_input(s, &source, dtype)};
}

/* ---- Outputs */

void vkml_check_output(const vkml_scope *s, const vkml_output *output)
{
    const vkml_tensor *tensor = &output->content.tensor;
    const vkml_job_buffer *buffer = output->view.buffer;
    if (!tensor->dtype && !vkml_path_has_extension(output->path, ".bin")) {
        vkml_refuse(s, output->json,
                    "'%s' holds %s, which mixes types, so only a .bin file can take it",
                    buffer->name, buffer->layout.type->name);
    }
    bool fits = vkml_tensor_can_save(output->path, tensor, s->err);
    bind_must(s, vkml_placed_under(fits, output->json, s->err));
}

static void add_save(const vkml_scope *s, const vkml_output *output, const vkml_data_file *file)
{
    vkml_bound *bound = s->binder->bound;
    if (file->reference) {
        vkml_refuse(s, output->json, "%s is the reference at %s:%u, which only --update may write",
                    output->path, file->reference->path, file->reference->line);
    }
    vkml_check_output(s, output);
    if (bound->options->save) {
        bind_must_at(s, output->json, vkml_store_check_save(bound->store, output->path, s->err));
    }
    bind_must(s, vkml_outputs_add(s->binder->arena, &bound->saves, output, s->err));
}

static void reshape(const vkml_scope *s, const vkml_expr *expr, vkml_tensor *tensor)
{
    vkml_shape shape = vkml_dims_pin(s, vkml_evaluate_dims(s, expr));
    if (vkml_shape_count(&shape) != vkml_shape_count(&tensor->shape)) {
        vkml_refuse(s, expr->json, "a buffer of shape %s cannot be saved as %s",
                    vkml_shape_format(&tensor->shape).text, vkml_shape_format(&shape).text);
    }
    tensor->shape = shape;
}

void vkml_bind_save(const vkml_scope *s, const vkml_save_expr *save)
{
    vkml_slice slice = vkml_use_slice(s, save->view);
    if (!vkml_slice_is_ready(s, &slice) || s->binder->is_draft) {
        return;
    }
    vkml_view view = vkml_slice_view(s, slice);
    vkml_data_source target = vkml_find_source(s, save->file, save->tensor);
    const char *path = bind_must_have(
        s, vkml_bundle_outside(s->frame->job->bundle, s->binder->arena, target.path, s->err));
    vkml_named_tensor content = {target.tensor ? target.tensor : save->view->text,
                                 vkml_view_describe(&view)};
    vkml_output output = {slice.json, path, target.file->resolved_path, content, .view = view};
    if (save->shape) {
        reshape(s, save->shape, &output.content.tensor);
    }
    const vkml_widths *widths = &slice.buffer->declaration->widths;
    size_t parts = save->shape || slice.sliced ? 0 : count_parts(widths, path);
    if (!parts) {
        add_save(s, &output, target.file);
    }
    for (size_t part = 0; part < parts; part++) {
        output.view.shape = part_shape(widths, part);
        output.content = (vkml_named_tensor){part_name(s, target.tensor, part),
                                             vkml_view_describe(&output.view)};
        add_save(s, &output, target.file);
        output.view.first += vkml_shape_count(&output.view.shape);
    }
}

/* Buffers that hold a stack of linear layers: for each, its weights as [outputs, inputs] and then
 * its biases. In a safetensors file they are tensors with the names that PyTorch gives them in an
 * nn.Sequential with an activation after each layer: 0.weight, 0.bias, 2.weight and so on. */
#ifndef VKML_RUNTIME_JOB_LAYERS_H
#define VKML_RUNTIME_JOB_LAYERS_H

#include "runtime/job/files.h"

/* The inputs, and then each layer's outputs. Empty for any other buffer. */
typedef VKML_LIST(uint64_t) vkml_widths;

typedef struct {
    const char *name;
    uint64_t first; /* in the buffer */
    vkml_shape shape;
} vkml_layer_part;

typedef VKML_LIST(vkml_layer_part) vkml_layer_parts;

/* Reads the key `layers`, and gives the flat shape of the buffer. */
bool vkml_layers_read(const vkml_scope *scope, const vkml_json *json, vkml_widths *widths,
                      vkml_shape *shape, vkml_error *err);

/* Whether a buffer of these widths is several tensors in this file; in any other it is flat. */
static inline bool vkml_layers_apply(const vkml_widths *widths, const char *path)
{
    return widths->count && vkml_tensor_path_holds_several(path);
}

/* The tensors, in order. Their names begin with `module` and a dot, unless it is NULL. */
bool vkml_layers_list(vkml_arena *arena, const vkml_widths *widths, const char *module,
                      vkml_layer_parts *parts, vkml_error *err);

/* Joins the tensors of a safetensors file, which must hold these layers and no further one. The
 * source's `tensor` is their module. They are noted as inputs. */
bool vkml_layers_load(const vkml_scope *scope, const vkml_file_source *source,
                      const vkml_widths *widths, vkml_dtype dtype, vkml_tensor *joined,
                      vkml_error *err);

#endif

/* Makes a bundle of a job, by binding each of its cases on each device. */
#ifndef VKML_RUNTIME_TOOLS_PACK_H
#define VKML_RUNTIME_TOOLS_PACK_H

#include "runtime/bundle/bundle.h"

typedef struct {
    const char *path;     /* of the job */
    vkml_strings devices; /* as --device names them, "sim:all" too; "" is the default one */
    vkml_settings params;
    bool embeds_data; /* however large; but a file that the job saves always stays outside */
    bool no_cache;
} vkml_pack_desc;

/* Gives the entries for vkml_bundle_encode, which belong to the arena. It runs nothing. A case that
 * a device cannot run is left out with a notice, and a device that can run none is an error. */
bool vkml_pack_job(vkml_arena *arena, const vkml_pack_desc *desc, const vkml_events *events,
                   vkml_entries *entries, vkml_error *err);

#endif

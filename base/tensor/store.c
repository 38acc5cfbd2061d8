#include "base/tensor/store.h"

#include <string.h>

#include "base/tensor/format.h"
#include "base/text.h"

enum {
    MOST_OPEN_FILES = 16
};

/* An open file, which lasts while the store or any arena with one of its tensors holds it. */
typedef struct {
    vkml_arena arena; /* which holds this too */
    size_t holders;
    const char *path;
    vkml_tensor_file *file;
} open_file;

typedef enum {
    RECORD_SAVED,
    RECORD_UPDATED,
    RECORD_WAITING, /* an update that is not yet in its file */
    RECORD_FOREIGN, /* a golden of another shard */
} record_kind;

/* The journal is the number of flushes so far, and then records. Each of these is followed by its
 * path and its name, both terminated, and by the values of a tensor that waits. */
typedef struct {
    uint64_t kind, path_bytes, name_bytes, data_bytes;
    vkml_tensor tensor; /* without `data` */
} record;

/* What the journal says of one tensor. */
typedef struct {
    const char *name; /* "" in a file of one tensor */
    record_kind kind;
    vkml_tensor tensor;
    uint64_t data_offset;
} logged_tensor;

/* What the journal says of one file. */
typedef struct {
    const char *path; /* as it was first spelt */
    bool saved, written;
    vkml_map goldens; /* of logged_tensor, by name */
    VKML_LIST(const logged_tensor *) waiting;
} logged_file;

/* The journal as far as this process has read it. */
typedef struct {
    vkml_arena arena;
    uint64_t flush_count, end_offset;
    vkml_map by_path; /* resolved */
    VKML_LIST(logged_file *) files;
} journal_view;

struct vkml_store {
    open_file *open[MOST_OPEN_FILES]; /* the latest first; NULL past the last */
    vkml_spool *journal;              /* or NULL */
    vkml_file_mapper mapper;
    journal_view view;
    vkml_arena scratch; /* for one call */
    vkml_store_role role;
    bool was_ahead;
};

/* ---- Open files */

void vkml_store_set_mapper(vkml_store *store, vkml_file_mapper mapper)
{
    store->mapper = mapper;
}

static void let_go(void *object)
{
    open_file *held = object;
    if (held && --held->holders == 0) {
        vkml_arena arena = held->arena;
        vkml_arena_release(&arena);
    }
}

static open_file *open_anew(const vkml_store *store, const char *path, vkml_error *err)
{
    vkml_arena arena = {0};
    open_file *made = VKML_NEW(&arena, open_file, 1, err);
    if (!made) {
        return NULL;
    }
    *made = (open_file){arena, .holders = 1};
    made->path = vkml_format(&made->arena, err, "%s", path);
    made->file = made->path ? vkml_tensor_open(&made->arena, path, store->mapper, err) : NULL;
    if (!made->file) {
        let_go(made);
        return NULL;
    }
    return made;
}

/* The file as it now is on the disk. It stays open until the arena is cleared. */
static vkml_tensor_file *hold(vkml_store *store, vkml_arena *arena, const char *path,
                              vkml_error *err)
{
    open_file **slot = store->open, **last = &store->open[MOST_OPEN_FILES - 1];
    while (slot < last && *slot && strcmp((*slot)->path, path) != 0) {
        slot++;
    }
    open_file *held = *slot;
    if (!held || strcmp(held->path, path) != 0 || !vkml_tensor_file_is_current(held->file)) {
        held = open_anew(store, path, err);
        if (!held) {
            return NULL;
        }
        let_go(*slot);
    }
    for (; slot > store->open; slot--) {
        slot[0] = slot[-1];
    }
    store->open[0] = held;
    held->holders++;
    return vkml_arena_defer(arena, let_go, held, err) ? held->file : NULL;
}

void vkml_store_evict(const vkml_store *store)
{
    for (size_t i = 0; i < MOST_OPEN_FILES && store->open[i]; i++) {
        vkml_tensor_file_evict(store->open[i]->file);
    }
}

/* ---- The journal */

static logged_file *file_for(vkml_store *store, const char *path, vkml_error *err)
{
    journal_view *view = &store->view;
    const char *key = vkml_path_resolve(&store->scratch, path, err);
    logged_file *file =
        key ? vkml_map_make(&view->arena, &view->by_path, key, strlen(key), sizeof *file, err)
            : NULL;
    if (file && !file->path) {
        file->path = path;
        return VKML_APPEND(&view->arena, &view->files, file, err) ? file : NULL;
    }
    return file;
}

static bool take_record(vkml_store *store, const record *r, uint64_t offset, vkml_error *err)
{
    vkml_arena *arena = &store->view.arena;
    uint64_t text_bytes = r->path_bytes + r->name_bytes;
    char *path = VKML_NEW(arena, char, text_bytes, err);
    if (!path || !vkml_spool_read(store->journal, offset, path, text_bytes, err)) {
        return false;
    }
    logged_file *file = file_for(store, path, err);
    if (!file) {
        return false;
    }
    file->written |= r->kind != RECORD_FOREIGN;
    if (r->kind == RECORD_SAVED) {
        file->saved = true;
        return true;
    }
    const char *name = path + r->path_bytes;
    logged_tensor *golden =
        vkml_map_make(arena, &file->goldens, name, strlen(name), sizeof *golden, err);
    if (!golden) {
        return false;
    }
    *golden = (logged_tensor){name, (record_kind)r->kind, r->tensor, offset + text_bytes};
    return r->kind != RECORD_WAITING || VKML_APPEND(arena, &file->waiting, golden, err);
}

/* Reads the records that are new. One that a dying process left unfinished does not count. */
static bool catch_up(vkml_store *store, vkml_error *err)
{
    journal_view *view = &store->view;
    uint64_t flush_count = 0, size_bytes = vkml_spool_size(store->journal);
    if (!vkml_spool_read(store->journal, 0, &flush_count, sizeof flush_count, err)) {
        return false;
    }
    if (!view->end_offset || flush_count != view->flush_count) {
        vkml_arena_release(&view->arena);
        *view = (journal_view){.flush_count = flush_count, .end_offset = sizeof flush_count};
    }
    for (record r; view->end_offset + sizeof r <= size_bytes;) {
        if (!vkml_spool_read(store->journal, view->end_offset, &r, sizeof r, err)) {
            return false;
        }
        uint64_t offset = view->end_offset + sizeof r;
        uint64_t end_offset = offset + r.path_bytes + r.name_bytes + r.data_bytes;
        if (end_offset > size_bytes) {
            break;
        }
        if (!take_record(store, &r, offset, err)) {
            return false;
        }
        view->end_offset = end_offset;
    }
    return true;
}

/* Adds a record to a journal that has been read to its end. */
static bool append(vkml_store *store, record_kind kind, const char *path,
                   const vkml_named_tensor *named, vkml_error *err)
{
    const char *name = named->name && vkml_tensor_path_holds_several(path) ? named->name : "";
    record r = {kind, strlen(path) + 1, strlen(name) + 1,
                kind == RECORD_WAITING ? vkml_tensor_size_bytes(&named->tensor) : 0,
                .tensor = {.dtype = named->tensor.dtype, .shape = named->tensor.shape}};
    vkml_bytes pieces[] = {{&r, sizeof r},
                           {path, r.path_bytes},
                           {name, r.name_bytes},
                           {named->tensor.data, r.data_bytes}};
    return vkml_spool_write(store->journal, store->view.end_offset, pieces, VKML_COUNT(pieces),
                            err) &&
           catch_up(store, err);
}

/* Where each call for a case starts. Finds what the journal says of the file, often nothing. */
static const logged_file *look_up(vkml_store *store, const char *path, vkml_error *err)
{
    static const logged_file nothing;
    vkml_arena_clear(&store->scratch);
    if (store->role == VKML_STORE_AHEAD) {
        store->was_ahead = true;
        vkml_error_set(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                       "an earlier case may yet write this file");
        return NULL;
    }
    if (store->journal && !catch_up(store, err)) {
        return NULL;
    }
    if (!store->view.files.count) {
        return &nothing;
    }
    const char *key = vkml_path_resolve(&store->scratch, path, err);
    const logged_file *file = key ? vkml_map_get(&store->view.by_path, key, strlen(key)) : NULL;
    return file || !key ? file : &nothing;
}

static const logged_tensor *find_golden(const logged_file *file, const char *name)
{
    return vkml_map_get(&file->goldens, name ? name : "", name ? strlen(name) : 0);
}

static bool read_waiting(const vkml_store *store, vkml_arena *arena, const logged_tensor *golden,
                         vkml_tensor *tensor, vkml_error *err)
{
    uint64_t size_bytes = vkml_tensor_size_bytes(&golden->tensor);
    char *data = VKML_NEW(arena, char, size_bytes, err);
    *tensor = (vkml_tensor){golden->tensor.dtype, golden->tensor.shape, data};
    return data && vkml_spool_read(store->journal, golden->data_offset, data, size_bytes, err);
}

/* ---- The store */

static void destroy(void *object)
{
    vkml_store *store = object;
    for (size_t i = 0; i < MOST_OPEN_FILES; i++) {
        let_go(store->open[i]);
    }
    vkml_arena_release(&store->view.arena);
    vkml_arena_release(&store->scratch);
}

static bool start_journal(vkml_store *store, uint64_t flush_count, vkml_error *err)
{
    return vkml_spool_write(store->journal, 0, &(vkml_bytes){&flush_count, sizeof flush_count}, 1,
                            err);
}

vkml_store *vkml_store_create(vkml_arena *arena, bool writable, vkml_error *err)
{
    vkml_store *store = VKML_NEW(arena, vkml_store, 1, err);
    if (!store || !vkml_arena_defer(arena, destroy, store, err)) {
        return NULL;
    }
    store->journal = writable ? vkml_spool_create(arena, err) : NULL;
    return !writable || (store->journal && start_journal(store, 0, err)) ? store : NULL;
}

/* The name of the only tensor that the file will hold after the flush; or NULL. */
static bool find_only_name(vkml_store *store, vkml_arena *arena, const char *path,
                           const logged_file *logged, const char **name, vkml_error *err)
{
    const char *waiting = logged->waiting.count ? logged->waiting.items[0]->name : NULL;
    *name = logged->waiting.count == 1 ? waiting : NULL;
    if (logged->waiting.count <= 1 && vkml_file_about(path).size_bytes) {
        const vkml_tensor_file *file = hold(store, &store->scratch, path, err);
        if (!file) {
            return false;
        }
        const vkml_tensor_index *index = vkml_tensor_file_index(file);
        if (index->entries.count) {
            const char *first = index->entries.items[0].name;
            bool is_alone = index->entries.count == 1 && (!waiting || strcmp(waiting, first) == 0);
            *name = is_alone ? first : NULL;
        }
    }
    return !*name || (*name = vkml_format(arena, err, "%s", *name));
}

bool vkml_store_read(vkml_store *store, vkml_arena *arena, const char *path, const char *name,
                     vkml_dtype dtype, vkml_tensor *tensor, vkml_error *err)
{
    const logged_file *logged = look_up(store, path, err);
    if (!logged || (!name && logged->waiting.count &&
                    !find_only_name(store, arena, path, logged, &name, err))) {
        return false;
    }
    const logged_tensor *golden = find_golden(logged, name);
    if (!golden || golden->kind != RECORD_WAITING) {
        vkml_tensor_file *file = hold(store, arena, path, err);
        return file && vkml_tensor_read(arena, file, name, dtype, tensor, err);
    }
    if (!read_waiting(store, arena, golden, tensor, err) ||
        !vkml_tensor_convert(arena, tensor, dtype, err)) {
        vkml_error_move(err, (vkml_loc){.path = path});
        return false;
    }
    return true;
}

bool vkml_store_name_golden(vkml_store *store, vkml_arena *arena, const char *path,
                            const char *buffer, const char **name, vkml_error *err)
{
    *name = NULL;
    if (!vkml_tensor_path_holds_several(path)) {
        return true;
    }
    const logged_file *logged = look_up(store, path, err);
    if (!logged || !find_only_name(store, arena, path, logged, name, err)) {
        return false;
    }
    *name = *name ? *name : buffer;
    return true;
}

bool vkml_store_wants_update(vkml_store *store, const char *path, const char *name, bool *wanted,
                             vkml_error *err)
{
    const logged_file *logged = look_up(store, path, err);
    if (!logged) {
        return false;
    }
    bool holds_several = vkml_tensor_path_holds_several(path);
    const logged_tensor *golden = find_golden(logged, holds_several ? name : NULL);
    *wanted = !golden || golden->kind == RECORD_FOREIGN;
    if (store->role == VKML_STORE_FOREIGN) {
        return append(store, RECORD_FOREIGN, path, &(vkml_named_tensor){.name = name}, err);
    }
    if (golden && golden->kind == RECORD_FOREIGN) {
        return vkml_fail(err, VKML_ERR_INPUT, (vkml_loc){.path = path},
                         "a test of another shard has this golden too, and shards cannot agree on "
                         "which of them writes it; run --update without --shard");
    }
    /* A file that cannot be merged into fails the case, and not the flush. */
    return !holds_several || !vkml_file_about(path).size_bytes ||
           hold(store, &store->scratch, path, err);
}

bool vkml_store_check_save(vkml_store *store, const char *path, vkml_error *err)
{
    const logged_file *logged = look_up(store, path, err);
    return logged && (!logged->written ||
                      vkml_fail(err, VKML_ERR_INPUT, VKML_NOWHERE,
                                "an earlier case %s %s too; put ${...} of the matrix in the path",
                                logged->saved ? "saves" : "writes", path));
}

static bool write_file(const char *verb, const char *path, const vkml_named_tensor *tensors,
                       size_t count, const vkml_events *events, vkml_error *err)
{
    if (!vkml_tensor_save(path, tensors, count, err)) {
        return false;
    }
    vkml_emit(events, VKML_EVENT_NOTICE, "%s %s", verb, path);
    return true;
}

bool vkml_store_update(vkml_store *store, const char *path, const vkml_named_tensor *tensors,
                       size_t count, const vkml_events *events, vkml_error *err)
{
    bool ok = look_up(store, path, err);
    if (!vkml_tensor_path_holds_several(path)) {
        return ok && write_file("updated", path, tensors, count, events, err) &&
               append(store, RECORD_UPDATED, path, tensors, err);
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = append(store, RECORD_WAITING, path, &tensors[i], err);
    }
    return ok;
}

bool vkml_store_save(vkml_store *store, const char *path, const vkml_named_tensor *tensors,
                     size_t count, const vkml_events *events, vkml_error *err)
{
    return look_up(store, path, err) && write_file("saved", path, tensors, count, events, err) &&
           append(store, RECORD_SAVED, path, tensors, err);
}

void vkml_store_set_role(vkml_store *store, vkml_store_role role)
{
    store->role = role;
    store->was_ahead = false;
}

bool vkml_store_was_ahead(const vkml_store *store)
{
    return store->was_ahead;
}

static bool flush_file(vkml_store *store, const logged_file *file, const vkml_events *events,
                       vkml_error *err)
{
    size_t count = file->waiting.count;
    vkml_arena_clear(&store->scratch);
    vkml_named_tensor *tensors = VKML_NEW(&store->scratch, vkml_named_tensor, count, err);
    bool ok = tensors;
    for (size_t i = 0; ok && i < count; i++) {
        tensors[i].name = file->waiting.items[i]->name;
        ok = read_waiting(store, &store->scratch, file->waiting.items[i], &tensors[i].tensor, err);
    }
    return ok && (!count || write_file("updated", file->path, tensors, count, events, err));
}

bool vkml_store_flush(vkml_store *store, const vkml_events *events, vkml_arena *arena,
                      vkml_strings *written, vkml_error *err)
{
    if (!store->journal) {
        return true;
    }
    if (!catch_up(store, err)) {
        return false;
    }
    bool ok = true;
    for (size_t i = 0; i < store->view.files.count; i++) {
        const logged_file *file = store->view.files.items[i];
        if (file->written) {
            const char *path = vkml_format(arena, err, "%s", file->path);
            ok &= path && VKML_APPEND(arena, written, path, err) &&
                  flush_file(store, file, events, err);
        }
    }
    vkml_arena_release(&store->scratch);
    return start_journal(store, store->view.flush_count + 1, err) && ok;
}

/* Threads and their locks. In glibc and musl, the initializers of locks are all zeros. */
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "base/os.h"

enum {
    STACK_BYTES = 16 << 20
};

struct vkml_thread {
    pthread_t handle;
    void (*run)(void *context);
    void *context;
};

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    size_t count;
} counter;

/* POSIX's own does not promise that writers go first. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t released;
    unsigned readers, writers; /* the latter with those that wait */
    bool is_written;
} rwlock;

static_assert(sizeof(rwlock) <= sizeof(vkml_rwlock), "a lock must fit");
static_assert(sizeof(pthread_mutex_t) <= sizeof(vkml_mutex), "a mutex must fit");
static_assert(sizeof(counter) <= sizeof(vkml_semaphore), "a semaphore must fit");

size_t vkml_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}

static void *run_thread(void *object)
{
    VKML_IN_C_LOCALE;
    const vkml_thread *thread = object;
    thread->run(thread->context);
    return NULL;
}

vkml_thread *vkml_thread_start(void (*run)(void *context), void *context)
{
    vkml_thread *thread = malloc(sizeof *thread);
    pthread_attr_t attributes;
    bool started = false;
    if (thread && pthread_attr_init(&attributes) == 0) {
        *thread = (vkml_thread){.run = run, .context = context};
        started = pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
                  pthread_create(&thread->handle, &attributes, run_thread, thread) == 0;
        pthread_attr_destroy(&attributes);
    }
    if (!started) {
        free(thread);
        return NULL;
    }
    return thread;
}

void vkml_thread_join(vkml_thread *thread)
{
    pthread_join(thread->handle, NULL);
    free(thread);
}

void vkml_mutex_lock(vkml_mutex *mutex)
{
    pthread_mutex_lock((pthread_mutex_t *)mutex);
}

void vkml_mutex_unlock(vkml_mutex *mutex)
{
    pthread_mutex_unlock((pthread_mutex_t *)mutex);
}

void vkml_semaphore_post(vkml_semaphore *semaphore)
{
    counter *c = (counter *)semaphore;
    pthread_mutex_lock(&c->lock);
    c->count++;
    pthread_cond_signal(&c->posted);
    pthread_mutex_unlock(&c->lock);
}

void vkml_semaphore_wait(vkml_semaphore *semaphore)
{
    counter *c = (counter *)semaphore;
    pthread_mutex_lock(&c->lock);
    while (!c->count) {
        pthread_cond_wait(&c->posted, &c->lock);
    }
    c->count--;
    pthread_mutex_unlock(&c->lock);
}

void vkml_rwlock_lock(vkml_rwlock *lock)
{
    rwlock *it = (rwlock *)lock;
    pthread_mutex_lock(&it->lock);
    it->writers++;
    while (it->is_written || it->readers) {
        pthread_cond_wait(&it->released, &it->lock);
    }
    it->is_written = true;
    pthread_mutex_unlock(&it->lock);
}

void vkml_rwlock_share(vkml_rwlock *lock)
{
    rwlock *it = (rwlock *)lock;
    pthread_mutex_lock(&it->lock);
    while (it->writers) {
        pthread_cond_wait(&it->released, &it->lock);
    }
    it->readers++;
    pthread_mutex_unlock(&it->lock);
}

void vkml_rwlock_unlock(vkml_rwlock *lock)
{
    rwlock *it = (rwlock *)lock;
    pthread_mutex_lock(&it->lock);
    if (it->is_written) {
        it->is_written = false;
        it->writers--;
    } else {
        it->readers--;
    }
    pthread_cond_broadcast(&it->released);
    pthread_mutex_unlock(&it->lock);
}

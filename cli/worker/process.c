/* A worker process, and the signals that end it and its parent. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/common/print.h"
#include "cli/worker/private.h"

/* How long a worker may take to leave once it is told to, and to close its device if it is idle.
 * A sanitizer's search for leaks is slow, and must not be cut short. */
enum {
    LEAVING_MS = 2000,
#ifdef __SANITIZE_ADDRESS__
    CLOSING_MS = 120000,
#else
    CLOSING_MS = 5000,
#endif
};

struct vkml_process {
    vkml_process *next;
    pid_t pid;
    vkml_channel channel;
    int stray_fd; /* its standard output and error; -1 once it has closed them */
    vkml_scoreboard *scoreboard;
    vkml_events events;
    bool busy;
};

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

/* The signal handler walks this list, which therefore changes only while signals are held. */
static vkml_process *processes;
static bool any_ended_badly;

static sigset_t ending_set(void)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < VKML_COUNT(ending_signals); i++) {
        sigaddset(&set, ending_signals[i]);
    }
    return set;
}

/* `how` is SIG_BLOCK or SIG_UNBLOCK. */
static void hold_signals(int how)
{
    sigset_t set = ending_set();
    sigprocmask(how, &set, NULL);
}

static void handle(int signal_number, void (*handler)(int))
{
    sigaction(signal_number, &(struct sigaction){.sa_handler = handler, .sa_mask = ending_set()},
              NULL);
}

/* Removes any file that is half written, and ends the process as the signal would have. */
static void die_of(int signal_number)
{
    vkml_file_abandon();
    handle(signal_number, SIG_DFL);
    raise(signal_number);
    hold_signals(SIG_UNBLOCK);
}

/* ---- The worker's side */

static void send_event(void *channel, const vkml_event *event)
{
    vkml_message message = {.kind = VKML_MESSAGE_EVENT, .event = event->kind};
    vkml_channel_send(channel, message, event->text);
}

static void serve(const vkml_pool_desc *desc, vkml_scoreboard *scoreboard, int socket)
{
    vkml_channel channel = {.fd = socket};
    vkml_executor executor = {
        .desc = desc, .scoreboard = scoreboard, .parent = {send_event, &channel}};
    while (vkml_channel_read(&channel, true)) {
        vkml_message task;
        const char *request = vkml_channel_take(&channel, &task);
        if (request) {
            char *result = vkml_executor_run(&executor, task.work, request);
            vkml_message message = {.kind = VKML_MESSAGE_RESULT};
            vkml_channel_send(&channel, message, result ? result : "");
            free(result);
        }
    }
    vkml_executor_finish(&executor);
    vkml_channel_close(&channel);
}

static void become_worker(pid_t parent, int stray_fd)
{
    /* Ctrl-C reaches the whole process group. The parent answers it, and sends SIGTERM. */
    handle(SIGINT, SIG_IGN);
    handle(SIGHUP, SIG_IGN);
    handle(SIGPIPE, SIG_IGN);
    handle(SIGTERM, die_of);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != parent) {
        _exit(EXIT_FAILURE);
    }
    hold_signals(SIG_UNBLOCK);

    for (const vkml_process *process = processes; process; process = process->next) {
        close(process->channel.fd);
        close(process->stray_fd);
    }
    dup2(stray_fd, STDOUT_FILENO);
    dup2(stray_fd, STDERR_FILENO);
    close(stray_fd);
    setvbuf(stdout, NULL, _IONBF, 0);
    setvbuf(stderr, NULL, _IONBF, 0);
}

/* ---- The parent's side */

/* Waits a while for a worker that was sent SIGTERM, and then kills it. Safe in a handler. */
static int reap(pid_t pid)
{
    int status = 0;
    for (int waited_ms = 0; waitpid(pid, &status, WNOHANG) == 0; waited_ms++) {
        if (waited_ms == LEAVING_MS) {
            kill(pid, SIGKILL);
        } else if (waited_ms == 2 * LEAVING_MS) {
            return SIGKILL; /* it is stuck in the kernel's driver, and will go when that lets it */
        }
        poll(NULL, 0, 1);
    }
    return status;
}

static void end_everything(int signal_number)
{
    const char *activity = "";
    for (const vkml_process *process = processes; process; process = process->next) {
        kill(process->pid, SIGTERM);
    }
    for (const vkml_process *process = processes; process; process = process->next) {
        reap(process->pid);
        activity = process->busy ? process->scoreboard->activity : activity;
    }
    if (signal_number != SIGPIPE) {
        vkml_print_from_handler(signal_number == SIGINT ? "interrupted" : "terminated", activity);
    }
    die_of(signal_number);
}

/* Or the next file to be opened would take the place of a closed one. Writing to it still fails. */
static void fill_standard_descriptors(void)
{
    int fd = 0;
    do {
        fd = open("/dev/null", O_RDONLY);
    } while (fd >= 0 && fd <= STDERR_FILENO);
    close(fd);
}

void vkml_workers_prepare(void)
{
    fill_standard_descriptors();
    for (size_t i = 0; i < VKML_COUNT(ending_signals); i++) {
        struct sigaction inherited;
        sigaction(ending_signals[i], NULL, &inherited);
        if (inherited.sa_handler != SIG_IGN) { /* as under nohup */
            handle(ending_signals[i], end_everything);
        }
    }
    handle(SIGCHLD, SIG_DFL);
    handle(SIGXFSZ, SIG_IGN); /* the write fails instead, and its error names the file */
}

bool vkml_workers_any_ended_badly(void)
{
    return any_ended_badly;
}

static void release(vkml_process *process)
{
    vkml_channel_close(&process->channel);
    if (process->stray_fd >= 0) {
        close(process->stray_fd);
    }
    if (process->scoreboard != MAP_FAILED) {
        munmap(process->scoreboard, sizeof *process->scoreboard);
    }
    free(process);
}

/* Returns only in the parent. On failure errno says why. */
static bool fork_worker(vkml_process *process, const vkml_pool_desc *desc, int socket, int stray_fd)
{
    vkml_error ignored;
    vkml_print_flush(&ignored); /* or the worker would inherit what is buffered */
    pid_t parent = getpid();
    hold_signals(SIG_BLOCK);
    process->pid = fork();
    if (process->pid >= 0) {
        process->next = processes;
        processes = process;
    }
    if (process->pid == 0) {
        become_worker(parent, stray_fd);
        serve(desc, process->scoreboard, socket);
        exit(EXIT_SUCCESS);
    }
    hold_signals(SIG_UNBLOCK);
    return process->pid > 0;
}

vkml_process *vkml_process_start(const vkml_pool_desc *desc, vkml_events events, vkml_error *err)
{
    vkml_process *process = malloc(sizeof *process);
    if (!process) {
        vkml_error_set(err, VKML_ERR_MEMORY, VKML_NOWHERE, "out of host memory for a worker");
        return NULL;
    }
    int sockets[2] = {-1, -1}, strays[2] = {-1, -1};
    vkml_scoreboard *scoreboard =
        mmap(NULL, sizeof *scoreboard, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    bool ok = scoreboard != MAP_FAILED &&
              socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
              pipe2(strays, O_CLOEXEC) == 0 && fcntl(strays[0], F_SETFL, O_NONBLOCK) == 0;
    *process = (vkml_process){.channel = {.fd = sockets[0]},
                              .stray_fd = strays[0],
                              .scoreboard = scoreboard,
                              .events = events};
    if (!ok || !fork_worker(process, desc, sockets[1], strays[1])) {
        vkml_error_set(err, VKML_ERR_ENVIRONMENT, VKML_NOWHERE, "cannot start a worker: %s",
                       strerror(errno));
        release(process);
        process = NULL;
    }
    close(sockets[1]);
    close(strays[1]);
    return process;
}

/* One read takes all that a pipe can hold. */
static void pass_on_strays(vkml_process *process)
{
    char text[64 * 1024 + 1];
    ssize_t length = process->stray_fd < 0 ? -1 : read(process->stray_fd, text, sizeof text - 1);
    if (length == 0) {
        close(process->stray_fd);
        process->stray_fd = -1;
    }
    if (length > 0) {
        text[length] = '\0';
    }
    for (ssize_t at = 0; at < length; at += (ssize_t)strlen(text + at) + 1) {
        vkml_emit(&process->events, VKML_EVENT_STRAY, "%s", text + at);
    }
}

/* The pipe closes when the worker exits. */
static bool await_exit(vkml_process *process, int limit_ms)
{
    uint64_t deadline_ns = vkml_now_ns() + (uint64_t)limit_ms * 1000000;
    while (process->stray_fd >= 0 && vkml_now_ns() < deadline_ns) {
        poll(&(struct pollfd){.fd = process->stray_fd, .events = POLLIN}, 1, 100);
        pass_on_strays(process);
    }
    return process->stray_fd < 0;
}

void vkml_process_hang_up(vkml_process *process)
{
    vkml_channel_close(&process->channel);
}

int vkml_process_stop(vkml_process *process)
{
    vkml_process_hang_up(process);
    bool exited = !process->busy && await_exit(process, CLOSING_MS);
    if (!exited) {
        kill(process->pid, SIGTERM);
        exited = await_exit(process, LEAVING_MS / 2);
    }

    hold_signals(SIG_BLOCK);
    int status = 0;
    if (!exited || waitpid(process->pid, &status, 0) < 0) {
        status = reap(process->pid);
    }
    vkml_process **link = &processes;
    while (*link != process) {
        link = &(*link)->next;
    }
    *link = process->next;
    hold_signals(SIG_UNBLOCK);

    any_ended_badly |= !process->busy && WIFEXITED(status) && WEXITSTATUS(status);
    release(process);
    return status;
}

void vkml_process_read_scoreboard(const vkml_process *process, vkml_scoreboard *scoreboard)
{
    *scoreboard = *process->scoreboard;
    scoreboard->activity[sizeof scoreboard->activity - 1] = '\0';
    scoreboard->device[sizeof scoreboard->device - 1] = '\0';
    scoreboard->error.path[sizeof scoreboard->error.path - 1] = '\0';
    scoreboard->error.key[sizeof scoreboard->error.key - 1] = '\0';
    scoreboard->error.message[sizeof scoreboard->error.message - 1] = '\0';
}

bool vkml_process_is_alive(const vkml_process *process)
{
    return poll(&(struct pollfd){.fd = process->channel.fd, .events = POLLRDHUP}, 1, 0) <= 0;
}

void vkml_process_send(vkml_process *process, vkml_work *work, const char *request)
{
    process->scoreboard->activity[0] = '\0';
    process->scoreboard->total = 0;
    process->busy = true;
    vkml_message message = {.kind = VKML_MESSAGE_TASK, .work = work};
    vkml_channel_send(&process->channel, message, request);
}

void vkml_process_poll_on(const vkml_process *process, struct pollfd fds[static VKML_PROCESS_FDS])
{
    fds[0] = (struct pollfd){.fd = process->channel.fd, .events = POLLIN};
    fds[1] = (struct pollfd){.fd = process->stray_fd, .events = POLLIN};
}

vkml_process_state vkml_process_receive(vkml_process *process, const char **result)
{
    bool open = vkml_channel_read(&process->channel, false);
    vkml_message message;
    const char *text = NULL;
    while ((text = vkml_channel_take(&process->channel, &message)) &&
           message.kind == VKML_MESSAGE_EVENT) {
        process->events.receive(process->events.context,
                                &(vkml_event){.kind = message.event, .text = text});
    }
    pass_on_strays(process);
    if (text) {
        *result = text;
        process->busy = false;
        return VKML_PROCESS_DONE;
    }
    return open ? VKML_PROCESS_WORKING : VKML_PROCESS_LOST;
}

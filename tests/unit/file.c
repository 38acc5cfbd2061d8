#include "base/file.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/unit/scratch.h"

static vkml_arena arena;
static vkml_error err;

static const char *text_of(const char *path)
{
    const char *text = vkml_file_read_text(&arena, path, &err);
    return text ? text : err.message;
}

static void test_reading(void)
{
    scratch_write("new földer/deep/bom.txt", "\xef\xbb\xbf"
                                             "text\r\n");
    CHECK_STR(text_of("new földer/deep/bom.txt"), "text\r\n");
    CHECK(vkml_file_write("wide.txt", (vkml_bytes[]){{"\xff\xfe", 2}, {"{\0}\0", 4}}, 2, &err));
    CHECK_CONTAINS(text_of("wide.txt"), "zero byte at offset 3, so it is UTF-16");
    CHECK_CONTAINS(text_of("new földer"), "it is a folder");
    CHECK_CONTAINS(text_of("absent"), "No such file");
    CHECK_STR(err.path, "absent");

    REQUIRE(mkfifo("fifo", 0600) == 0);
    CHECK_CONTAINS(text_of("fifo"), "it is a pipe");
    CHECK(!vkml_file_write("fifo", &(vkml_bytes){"a", 1}, 1, &err));

    vkml_bytes bytes;
    scratch_write("empty", "");
    CHECK(vkml_file_map(&arena, "empty", &bytes, &err) && bytes.size_bytes == 0);
    REQUIRE(truncate("empty", VKML_MAX_TEXT_BYTES + 1) == 0);
    CHECK_CONTAINS(text_of("empty"), "the limit for text is 256 MiB");
}

static void test_links_and_modes(void)
{
    struct stat status;
    REQUIRE(mkdir("links", 0700) == 0 && symlink("../target", "links/link") == 0);
    scratch_write("links/link", "one");
    REQUIRE(chmod("target", 0640) == 0);
    scratch_write("links/link", "two");
    CHECK_STR(text_of("target"), "two");
    CHECK(lstat("links/link", &status) == 0 && S_ISLNK(status.st_mode));
    CHECK(stat("target", &status) == 0 && (status.st_mode & 0777) == 0640);

    REQUIRE(symlink("loop", "loop") == 0);
    CHECK(!vkml_file_write("loop", NULL, 0, &err));
    CHECK(!vkml_folder_make("target", &err));
    CHECK_CONTAINS(err.message, "Not a directory");
}

/* As after `vkml ... -o /dev/stdout >>log`. */
static void test_redirected_stream(int stream, const char *path)
{
    scratch_write("log", "earlier ");
    int kept = dup(stream), log = open("log", O_WRONLY | O_APPEND);
    REQUIRE(kept >= 0 && log >= 0 && dup2(log, stream) == stream);
    bool ok = vkml_file_write(path, &(vkml_bytes){"new ", 4}, 1, &err);
    ok &= write(stream, "later", 5) == 5;
    REQUIRE(dup2(kept, stream) == stream && close(kept) == 0 && close(log) == 0);
    CHECK(ok);
    CHECK_STR(text_of("log"), "earlier new later");
}

/* A limit on file size stops the write halfway: as a full disk does, or else by a fatal signal. */
static int write_past_limit(const char *path, void (*on_limit)(int))
{
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, on_limit);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, 4});
        _exit(vkml_file_write(path, &(vkml_bytes){"new and long", 12}, 1, &err) ? 0
                                                                                : (int)err.status);
    }
    int status = 0;
    REQUIRE(waitpid(child, &status, 0) == child);
    return status;
}

static void test_failed_writes(void)
{
    scratch_write("golden/file", "old");
    int status = write_past_limit("golden/file", SIG_IGN);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == VKML_ERR_ENVIRONMENT);
    glob_t drafts;
    CHECK_INT(glob("golden/.vkml*", 0, NULL, &drafts), GLOB_NOMATCH);
    globfree(&drafts);

    status = write_past_limit("golden/file", SIG_DFL);
    CHECK(WIFSIGNALED(status));
    CHECK_STR(text_of("golden/file"), "old");
}

static void test_paths(void)
{
    CHECK_STR(vkml_path_beside(&arena, "a/b/job.json", "x.npy", &err), "a/b/x.npy");
    CHECK_STR(vkml_path_beside(&arena, "job.json", "x.npy", &err), "x.npy");
    CHECK_STR(vkml_path_beside(&arena, "a/job.json", "/x.npy", &err), "/x.npy");
    CHECK(vkml_file_exists(vkml_path_home(&arena, "slang", &err)));
    CHECK(vkml_path_has_extension("X.NPY", ".npy"));
    CHECK(!vkml_path_has_extension("npy", ".npy"));
}

int main(void)
{
    scratch_enter();
    test_reading();
    test_links_and_modes();
    test_redirected_stream(STDOUT_FILENO, "/dev/stdout");
    test_redirected_stream(STDERR_FILENO, "/dev/stderr");
    test_failed_writes();
    test_paths();
    scratch_leave();
    vkml_arena_release(&arena);
    return check_status();
}

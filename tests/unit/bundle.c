/* The stored bundle through the public header: from memory, with a host's buffers and params. */
#include <string.h>

#include "base/os.h"
#include "tests/unit/check.h"

static const float x_values[4][2] = {{1, -2}, {3, 5}, {0, 7}, {-4, 0.5f}};

static void check_call(vkml_device *device, const vkml_job *job, const vkml_param *param,
                       float scale)
{
    vkml_error err;
    vkml_buffer_desc rows = {.dtype = VKML_F32, .rank = 2, .shape = {4, 2}, .data = x_values};
    vkml_arg args[] = {{"x", vkml_buffer_create(device, &rows, &err)},
                       {"y", vkml_buffer_create(device, &rows, &err)}};
    vkml_program_desc desc = {args, VKML_COUNT(args), .params = param,
                              .param_count = param != NULL};
    vkml_program *program = vkml_program_create(device, job, &desc, &err);
    float y[4][2];
    REQUIRE(program && vkml_program_submit(program, &err) &&
            vkml_buffer_read(args[1].buffer, 0, y, sizeof y, &err));
    for (int i = 0; i < 4; i++) {
        float added = i % 2 ? 120.5f : 110.5f;
        CHECK(y[i][0] == added - scale * x_values[i][1]);
        CHECK(y[i][1] == added - scale * 2 * x_values[i][0]);
    }
    vkml_program_destroy(program);
    vkml_buffer_destroy(args[0].buffer);
    vkml_buffer_destroy(args[1].buffer);
}

static void check_refused(const void *bytes, size_t size_bytes)
{
    vkml_error err;
    CHECK(!vkml_job_load_memory(bytes, size_bytes, "a.vkml", &err));
    CHECK(err.status == VKML_ERR_INPUT && strcmp(err.path, "a.vkml") == 0);
}

int main(void)
{
    vkml_arena arena = {0};
    vkml_error err;
    vkml_bytes file;
    REQUIRE(vkml_file_read(&arena, "tests/stored/version1.vkml", &file, &err));
    unsigned char *bytes = (unsigned char *)file.data;
    for (size_t i = 0; i < file.size_bytes; i += i < 64 ? 1 : 7) {
        check_refused(bytes, i);
        bytes[i] ^= 1 << i % 8;
        check_refused(bytes, file.size_bytes);
        bytes[i] ^= 1 << i % 8;
    }
    vkml_job *job = vkml_job_load_memory(bytes, file.size_bytes, "a.vkml", &err);
    vkml_arena_release(&arena);

    vkml_device *device = vkml_device_open(&(vkml_device_desc){.name = "sim:minimal"}, &err);
    REQUIRE(job && device);
    check_call(device, job, NULL, 3);
    check_call(device, job, &(vkml_param){"scale", .number = -0.25}, -0.25f);

    vkml_program_desc other = {.params = &(vkml_param){"group", .number = 2}, .param_count = 1};
    CHECK(!vkml_program_create(device, job, &other, &err));
    CHECK(err.status == VKML_ERR_INPUT && strstr(err.message, "mix.slang -s GROUP=2"));

    vkml_device_close(device);
    vkml_job_destroy(job);
    return check_status();
}

/* Runs a job from C, with the group size that `vkml tune saxpy.json` has chosen for the device. */
#include <stdio.h>
#include <stdlib.h>
#include <vkml.h>

static vkml_error err;

static void require(bool succeeded)
{
    if (!succeeded) {
        char text[VKML_ERROR_TEXT_BYTES];
        fprintf(stderr, "%s\n", vkml_error_format(&err, text));
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    static float values[1 << 16] = {1, 2, 3};
    vkml_buffer_desc list = {.dtype = VKML_F32, .rank = 1, .shape = {1 << 16}, .data = values};

    vkml_device *device = vkml_device_open(&(vkml_device_desc){0}, &err);
    vkml_buffer *x = device ? vkml_buffer_create(device, &list, &err) : NULL;
    vkml_buffer *y = x ? vkml_buffer_create(device, &list, &err) : NULL;
    vkml_job *job = y ? vkml_job_load("saxpy.json", &err) : NULL;
    require(job);

    vkml_arg args[] = {{"x", x}, {"y", y}};
    vkml_param a = {"a", .number = 0, .varies = true};
    vkml_program_desc call = {.args = args, .arg_count = 2, .params = &a, .param_count = 1};
    vkml_program *saxpy = vkml_program_create(device, job, &call, &err);
    require(saxpy);

    for (int step = 1; step <= 4; step++) {
        require(vkml_program_set_param(saxpy, "a", step, &err) && vkml_program_submit(saxpy, &err));
    }
    require(vkml_buffer_read(y, 0, values, sizeof values, &err));
    printf("%g %g %g\n", values[0], values[1], values[2]); /* 11 22 33 */

    vkml_program_destroy(saxpy);
    vkml_job_destroy(job);
    vkml_buffer_destroy(x);
    vkml_buffer_destroy(y);
    vkml_device_close(device);
    return 0;
}

// The public header from C++, with its objects in smart pointers.
#include <array>
#include <cstdio>
#include <memory>

#include "include/vkml.h"

namespace
{

vkml_error err;

template <typename T> std::unique_ptr<T, void (*)(T *)> hold(T *object, void (*destroy)(T *))
{
    return {object, destroy};
}

bool run(std::array<float, 3> &values)
{
    vkml_device_desc defaults{};
    auto device = hold(vkml_device_open(&defaults, &err), vkml_device_close);
    if (!device) {
        return false;
    }
    vkml_buffer_desc list{VKML_F32, 1, {values.size()}, values.data()};
    auto y = hold(vkml_buffer_create(device.get(), &list, &err), vkml_buffer_destroy);
    const char *text = R"({"takes": ["y"], "kernel": "saxpy.slang", "threads": 3,
                           "args": {"n": 3, "a": 0.5, "x": [2, 4, 6]}})";
    auto job = hold(vkml_job_parse(text, "testdata/job.json", &err), vkml_job_destroy);
    if (!y || !job) {
        return false;
    }
    vkml_arg arg{"y", y.get()};
    vkml_program_desc call{};
    call.args = &arg;
    call.arg_count = 1;
    auto program =
        hold(vkml_program_create(device.get(), job.get(), &call, &err), vkml_program_destroy);
    return program && vkml_program_submit(program.get(), &err) &&
           vkml_buffer_read(y.get(), 0, values.data(), sizeof values, &err);
}

} // namespace

int main()
{
    std::array<float, 3> values{100, 200, 300};
    if (!run(values)) {
        std::fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    return values == std::array<float, 3>{101, 202, 303} ? 0 : 1;
}

#include "base/escape.h"

bool vkml_try(vkml_escape *escape, void (*work)(void *context), void *context)
{
    jmp_buf target, *outer = escape->target;
    if (setjmp(target)) {
        escape->target = outer;
        return false;
    }
    escape->target = &target;
    work(context);
    escape->target = outer;
    return true;
}

bool vkml_catch(vkml_escape *escape, void (*work)(void *context), void *context)
{
    bool succeeded = vkml_try(escape, work, context);
    vkml_must(escape, succeeded || escape->err->status != VKML_ERR_MEMORY);
    return succeeded;
}

void vkml_throw(const vkml_escape *escape)
{
    longjmp(*escape->target, 1);
}

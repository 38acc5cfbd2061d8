/* Goes through a plan's loops and choices, one command at a time. */
#include <assert.h>

#include "runtime/plan/private/state.h"

void vkml_walk_start(vkml_walk *walk, const vkml_plan_desc *desc, vkml_walk_mode mode)
{
    walk->formulas = desc->formulas;
    walk->mode = mode;
    walk->levels[0] = (vkml_walk_level){.commands = &desc->commands};
    walk->depth = 1;
}

static vkml_walk_level *descend(vkml_walk *walk, const vkml_commands *commands)
{
    assert(commands && walk->depth < VKML_COUNT(walk->levels));
    vkml_walk_level *level = &walk->levels[walk->depth++];
    *level = level[-1];
    level->commands = commands;
    level->next = 0;
    level->loop = NULL;
    return level;
}

static void start_pass(const vkml_walk *walk, vkml_walk_level *level, uint64_t pass)
{
    level->next = 0;
    level->pass = pass;
    level->repeated |= pass > 0;
    if (level->loop->loop.counter) {
        vkml_formula_set(walk->formulas, level->loop->loop.counter, vkml_amount_of(pass).number);
    }
}

static void enter_loop(vkml_walk *walk, vkml_command *loop)
{
    if (!loop->loop.count || (loop->loop.for_stops && walk->mode >= VKML_WALK_NO_STOPS)) {
        return;
    }
    vkml_walk_level *level = descend(walk, &loop->loop.body);
    level->loop = loop;
    level->outermost = level->outermost || loop->loop.count == 1 ? level->outermost : loop;
    start_pass(walk, level, 0);
}

void vkml_walk_break(vkml_walk *walk)
{
    const vkml_walk_level *level = NULL;
    do {
        level = &walk->levels[--walk->depth];
    } while (!level->loop);
    if (walk->mode == VKML_WALK_ALL) {
        level->loop->loop.passes_taken = level->pass + 1;
    }
}

static void leave(vkml_walk *walk, vkml_walk_level *level)
{
    vkml_command *loop = walk->mode == VKML_WALK_FIRST_PASSES ? NULL : level->loop;
    bool replays = walk->mode == VKML_WALK_NO_UNTILS;
    uint64_t next = level->pass + 1;
    if (loop && next < loop->loop.count && !(replays && next == loop->loop.passes_taken)) {
        start_pass(walk, level, next);
        return;
    }
    if (loop && walk->mode == VKML_WALK_ALL) {
        loop->loop.passes_taken = 0;
    }
    walk->depth--;
}

bool vkml_walk_next(vkml_walk *walk, vkml_command **command, vkml_error *err)
{
    for (*command = NULL; !*command && walk->depth;) {
        vkml_walk_level *level = &walk->levels[walk->depth - 1];
        if (level->next == level->commands->count) {
            leave(walk, level);
            continue;
        }
        vkml_command *it = &level->commands->items[level->next++];
        walk->moved = false;
        if (walk->formulas && !vkml_command_refresh(walk->formulas, it, &walk->moved, err)) {
            return false;
        }
        if (it->kind == VKML_COMMAND_LOOP) {
            enter_loop(walk, it);
        } else if (it->kind == VKML_COMMAND_CHOICE) {
            descend(walk, vkml_choice_select(walk->formulas, it->choice));
        } else if (!(it->kind == VKML_COMMAND_STOP && walk->mode >= VKML_WALK_NO_STOPS) &&
                   !(it->kind == VKML_COMMAND_UNTIL && walk->mode >= VKML_WALK_NO_UNTILS)) {
            *command = it;
        }
    }
    return true;
}

const vkml_command *vkml_walk_peek_until(const vkml_walk *walk)
{
    const vkml_walk_level *level = vkml_walk_place(walk);
    while (level->next == level->commands->count && !level->loop && level > walk->levels) {
        level--;
    }
    vkml_command *it =
        level->next < level->commands->count ? &level->commands->items[level->next] : NULL;
    while (it && it->kind == VKML_COMMAND_CHOICE) {
        const vkml_commands *chosen = vkml_choice_select(walk->formulas, it->choice);
        it = chosen->count ? chosen->items : NULL;
    }
    if (!it || it->kind != VKML_COMMAND_UNTIL) {
        return NULL;
    }
    vkml_span_refresh(walk->formulas, &it->until);
    return it;
}

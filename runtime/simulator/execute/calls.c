/* Ops that hand one lane's values to a function: those of maths.h, and printf. */
#include "runtime/simulator/execute/checks.h"
#include "runtime/simulator/floats.h"

uint8_t vkml_sim_get_value(const sim_subgroup *s, const sim_operand *operand, size_t lane,
                           vkml_sim_value *value)
{
    vkml_dtype dtype = value->dtype = operand->dtype;
    value->count = operand->count;
    bool wide = sim_is_wide(dtype);
    uint64_t sign = sim_is_signed(dtype) ? UINT64_C(1) << (8 * sim_size(dtype) - 1) : 0;
    uint8_t cause = 0;
    for (uint32_t i = 0; i < operand->count; i++) {
        uint64_t bits = sim_get(s, operand->slots[i], wide, lane);
        if (sim_is_float(dtype)) {
            value->at[i].f = vkml_sim_float_value(dtype, bits);
        } else {
            value->at[i].u = dtype == VKML_BOOL ? bits != 0 : (bits ^ sign) - sign;
        }
        cause = cause ? cause : sim_first_cause(sim_causes(s, operand->slots[i], wide, lane));
    }
    return cause;
}

void vkml_sim_set_value(sim_subgroup *s, const sim_operand *operand, size_t lane,
                        const vkml_sim_value *value, uint8_t cause)
{
    vkml_dtype dtype = operand->dtype;
    uint32_t size_bytes = sim_size(dtype);
    for (uint32_t i = 0; i < operand->count; i++) {
        uint64_t bits = sim_is_float(dtype) ? vkml_sim_float_bits(dtype, value->at[i].f)
                                            : value->at[i].u & UINT64_MAX >> (64 - 8 * size_bytes);
        sim_set(s, operand->slots[i], size_bytes == 8, lane, bits);
        sim_set_causes(s, operand->slots[i], size_bytes == 8, lane,
                       sim_all_bytes(cause, size_bytes));
    }
}

static uint8_t get_arguments(const sim_subgroup *s, const sim_call *call, size_t lane,
                             vkml_sim_value *arguments)
{
    uint8_t cause = 0;
    for (size_t i = 0; i < call->arguments.count; i++) {
        uint8_t own = vkml_sim_get_value(s, &call->arguments.items[i], lane, &arguments[i]);
        cause = cause ? cause : own;
    }
    return cause;
}

static void print(sim_subgroup *s, const sim_op *op)
{
    const sim_call *call = op->detail;
    const vkml_sim_dispatch *dispatch = s->run->dispatch;
    vkml_sim_value *arguments = s->group->worker->arguments;
    SIM_EACH_LANE(lane, s) {
        uint8_t cause = get_arguments(s, call, lane, arguments);
        if (cause) {
            vkml_sim_report_use(s, op, lane, "prints", cause);
        }
        if (dispatch->print) {
            dispatch->print(dispatch->print_context, call->format, arguments,
                            call->arguments.count);
        }
    }
}

static void call_for_lane(sim_subgroup *s, const sim_op *op, size_t lane, vkml_sim_value *arguments,
                          vkml_sim_value results[2])
{
    const sim_call *call = op->detail;
    uint8_t cause = get_arguments(s, call, lane, arguments);
    const char *reason = call->function(arguments, results);
    if (reason && !cause && s->run->checks) {
        cause = vkml_sim_cause(s, op, lane, reason);
    }
    for (size_t i = 0; i < 2; i++) {
        vkml_sim_set_value(s, &call->results[i], lane, &results[i], cause);
    }
}

void vkml_sim_execute_call(sim_subgroup *s, const sim_op *op)
{
    const sim_call *call = op->detail;
    if (!call->function) {
        print(s, op);
        return;
    }
    vkml_sim_value arguments[3] = {0}, results[2] = {0};
    for (size_t i = 0; i < 2; i++) {
        results[i].dtype = call->results[i].dtype;
        results[i].count = call->results[i].count;
    }
    SIM_EACH_LANE(lane, s) {
        call_for_lane(s, op, lane, arguments, results);
    }
    for (uint32_t i = 0; s->run->checks && i < call->results[0].count; i++) {
        vkml_sim_clean(s, call->results[0].slots[i], sim_is_wide(call->results[0].dtype));
    }
}

#include "cli/timing/session.h"

#include "cli/fields.h"
#include "cli/print.h"

bool vkml_session_open(const vkml_options *options, vkml_arena *arena, vkml_session *session,
                       vkml_error *err)
{
    *session = (vkml_session){.options = options,
                              .arena = arena,
                              .path = options->operands.items[0],
                              .code = VKML_EXIT_SKIP};
    session->job = vkml_job_load(arena, session->path, err);
    if (!session->job ||
        !vkml_job_list_cases(session->job, &options->params, arena, &session->names, err) ||
        !vkml_options_pick_cases(options, &session->names, &session->first, &session->end, err)) {
        return false;
    }
    cJSON *report = session->report = vkml_field_keep(arena, cJSON_CreateObject(), err);
    return report && ((cJSON_AddNumberToObject(report, "version", VKML_REPORT_VERSION) &&
                       cJSON_AddStringToObject(report, "job", session->path) &&
                       cJSON_AddStringToObject(report, "device", "") &&
                       vkml_field_add_settings(report, "params", &options->params) &&
                       cJSON_AddArrayToObject(report, "cases")) ||
                      vkml_fail_memory(err));
}

bool vkml_session_note_device(vkml_session *session, const vkml_outcome *outcome, vkml_error *err)
{
    return !outcome->device ||
           cJSON_SetValuestring(vkml_field_get(session->report, "device"), outcome->device) ||
           vkml_fail_memory(err);
}

bool vkml_session_add_case(vkml_session *session, size_t index, const vkml_error *verdict,
                           const cJSON *details, vkml_error *err)
{
    const char *name = session->names.items[index];
    int code = vkml_exit_code(verdict->status);
    bool skipped = code == VKML_EXIT_SKIP;
    session->code = vkml_exit_merge(session->code, code);
    char message[VKML_ERROR_TEXT_BYTES] = "";
    if (code != VKML_EXIT_OK) {
        vkml_print_styled(stderr, skipped ? VKML_YELLOW : VKML_RED, skipped ? "skip" : "FAIL");
        vkml_print_styled(stderr, VKML_PLAIN, "  %s%s%s%s\n%s\n", session->path, *name ? " [" : "",
                          name, *name ? "]" : "", vkml_error_format(verdict, message));
    }
    cJSON *item = vkml_field_add_item(vkml_field_get(session->report, "cases"));
    return (cJSON_AddStringToObject(item, "case", name) &&
            cJSON_AddStringToObject(item, "status",
                                    code == VKML_EXIT_OK ? "pass"
                                    : skipped            ? "skip"
                                                         : "fail") &&
            vkml_field_add_text(item, "message", message) && vkml_field_add_all(item, details)) ||
           vkml_fail_memory(err);
}

int vkml_session_finish(const vkml_session *session)
{
    const char *device = vkml_field_text(session->report, "device");
    if (session->options->json) {
        vkml_print_json(cJSON_Duplicate(session->report, true));
    } else if (*device && !session->options->quiet) {
        vkml_print_styled(stdout, VKML_DIM, "device: %s\n", device);
    }
    return session->code;
}

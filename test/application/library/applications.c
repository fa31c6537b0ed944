/* Calling an application from C99: streams, cancelling, limits, hooks and state. */
#define _POSIX_C_SOURCE 200809L
#include <signal.h>
#include <sys/time.h>

#include "expect.h"

static mln_session* session;

static mln_buffer* answer_to(const char* text) {
    mln_buffer* output = NULL;
    OK(say(session, text, NULL, NULL, &output));
    return output;
}

static mln_buffer* value(const char* name) {
    mln_buffer* found = NULL;
    OK(mln_session_get_value(session, name, &found));
    return found;
}

static int call(const char* name, const char* text, mln_buffer** output) {
    const mln_invoke_options options = {.size = sizeof options, .name = name};
    return mln_session_invoke(session, text, strlen(text), &options, output);
}

static void it_streams_and_keeps_state(void) {
    transcript notes = {0};
    mln_buffer* output = NULL;
    OK(say(session, "ab", note, &notes, &output));
    HOLDS(output, "61");
    /* 2 * (97 + 10 + 11 + 12), 2 * (98 + 20 + 21 + 22), 2 * (99 + 0 + 1 + 2) */
    OK(say(session, "c", note, &notes, NULL));
    EXPECT(strcmp(notes.text, "260/1/1 322/2/2 204/3/3 ") == 0);
    HOLDS(answer_to("members"), "3");
    HOLDS(value("log"), "acm");

    OK(call("scribe.hex", "\x01\xfe", &output));
    HOLDS(output, "01fe");
    FAILS(call("scribe.hax", "", NULL), MLN_NOT_FOUND, "did you mean \"scribe.hex\"?");
    FAILS(call("scribe.give_up", "", NULL), MLN_PROVIDER_FAILED, "the ink has run out");
}

static void values_are_the_programs_too(void) {
    mln_buffer* found = NULL;
    OK(mln_session_set_value(session, "log", "z", 1));
    OK(mln_session_set_value(session, "empty", NULL, 0));
    HOLDS(answer_to("a"), "7a61");
    HOLDS(value("empty"), "");
    OK(mln_session_list_values(session, &found));
    EXPECT(found->size == 10 && memcmp(found->data, "empty\0log", 10) == 0);
    mln_buffer_free(found);
    OK(mln_session_erase_value(session, "log"));
    OK(mln_session_erase_value(session, "log"));
    FAILS(mln_session_get_value(session, "log", &found), MLN_NOT_FOUND, "no value \"log\"");
}

static void a_failed_call_changes_no_value_and_drops_the_members(void) {
    HOLDS(answer_to("members"), "1");
    FAILS(say(session, "refuse", NULL, NULL, NULL), MLN_REFUSED, "not today");
    HOLDS(value("log"), "m");
    HOLDS(answer_to("members"), "1");
}

static void needs_reset_after(const char* command, int status, const char* words) {
    tiny_call arrays;
    mln_buffer* saved = NULL;
    prepare(&arrays);
    HOLDS(answer_to("a"), "61");
    FAILS(say(session, command, NULL, NULL, NULL), status, words);
    FAILS(say(session, "a", NULL, NULL, NULL), MLN_NEEDS_RESET, words);
    FAILS(run(session, NULL, &arrays), MLN_NEEDS_RESET, words);
    FAILS(mln_session_save(session, &saved), MLN_NEEDS_RESET, words);
    HOLDS(value("log"), "a");
    OK(mln_session_reset(session));
}

static void limits_stop_it_until_a_reset(void) {
    needs_reset_after("trap", MLN_TRAPPED, "trapped");
    needs_reset_after("descend", MLN_STACK_OVERFLOW, "recursed too deeply");
    needs_reset_after("grow", MLN_MEMORY_LIMIT, "268435456");
    HOLDS(answer_to("members"), "1");
    OK(mln_session_erase_value(session, "log"));
    OK(mln_session_set_limits(session, 8 << 20, 0));
    needs_reset_after("grow", MLN_MEMORY_LIMIT, "8388608");
    needs_reset_after("fill", MLN_MEMORY_LIMIT, "the session's values exceed");

    OK(mln_session_set_limits(session, 0, 0.01));
    FAILS(say(session, "loop", NULL, NULL, NULL), MLN_DEADLINE_PASSED, "deadline of 0.01 s");
    FAILS(say(session, "a", NULL, NULL, NULL), MLN_NEEDS_RESET, "deadline");
    OK(mln_session_reset(session));
    const mln_invoke_options hasty = {.size = sizeof hasty, .deadline_seconds = 0.002};
    FAILS(mln_session_invoke(session, "loop", 4, &hasty, NULL), MLN_DEADLINE_PASSED, "deadline of 0.002 s");
    OK(mln_session_reset(session));
    OK(mln_session_set_limits(session, 0, 1e300));
    HOLDS(answer_to("a"), "61");
}

static int stop_at_once(void* pieces, const void* data, size_t size) {
    (void)data, (void)size;
    return ++*(int*)pieces;
}

static void cancel_session(int number) {
    (void)number;
    mln_session_cancel(session);
}

static int set_alarm(void* user, const void* data, size_t size) {
    const struct itimerval soon = {.it_value = {.tv_usec = 1000}};
    (void)user, (void)data, (void)size;
    signal(SIGALRM, cancel_session);
    return setitimer(ITIMER_REAL, &soon, NULL);
}

static void a_cancel_ends_one_call(void) {
    int pieces = 0;
    FAILS(say(session, "abc", stop_at_once, &pieces, NULL), MLN_CANCELLED, "cancelled");
    EXPECT(pieces == 1);
    FAILS(say(session, "loop", set_alarm, NULL, NULL), MLN_CANCELLED, "cancelled");

    mln_cancel_flag flag = {0};
    const mln_invoke_options flagged = {.size = sizeof flagged, .cancel = &flag};
    mln_cancel_flag_raise(&flag);
    FAILS(mln_session_invoke(session, "loop", 4, &flagged, NULL), MLN_CANCELLED, "cancelled");
    mln_session_cancel(session);
    HOLDS(answer_to("a"), "61");
    HOLDS(answer_to("version"), "2"); /* The cancelled call of the graph counts. */
}

static int come_back_in(void* user, const void* data, size_t size) {
    (void)user, (void)data, (void)size;
    FAILS(say(session, "a", NULL, NULL, NULL), MLN_BUSY, "in another call");
    FAILS(mln_session_reset(session), MLN_BUSY, "in another call");
    FAILS(mln_session_free(session), MLN_BUSY, "in another call");
    return 0;
}

static void a_callback_finds_the_session_busy(void) {
    mln_buffer* output = NULL;
    OK(say(session, "a", come_back_in, NULL, &output));
    HOLDS(output, "61");
}

static int note_path(void* notes, const char* path, const void* data, size_t size, mln_buffer** replacement) {
    (void)data, (void)size, (void)replacement;
    return note(notes, path, strlen(path)) + note(notes, " ", 1);
}

static int drop_first(void* user, const char* path, const void* data, size_t size, mln_buffer** replacement) {
    (void)user, (void)path;
    return size == 0 ? 7 : mln_buffer_create((const char*)data + 1, size - 1, replacement);
}

static void hooks_see_and_replace_outputs(void) {
    transcript notes = {0};
    mln_buffer* output = NULL;
    OK(mln_session_set_hook(session, "*.*", note_path, &notes));
    OK(mln_session_set_hook(session, "*", note_path, &notes));
    HOLDS(answer_to("a"), "61");
    OK(call("forward", "", NULL));
    EXPECT(strcmp(notes.text, "model.forward scribe.count scribe.hex application model.forward ") == 0);

    OK(mln_session_set_hook(session, "*.*", NULL, NULL));
    OK(mln_session_set_hook(session, "*", drop_first, NULL));
    OK(mln_session_set_hook(session, "*.hex", drop_first, NULL));
    OK(mln_session_set_hook(session, "scribe.hex", drop_first, NULL));
    HOLDS(answer_to("b"), "2");
    OK(call("scribe.hex", "ab", &output));
    HOLDS(output, "62");
    FAILS(call("scribe.hex", "", NULL), MLN_FAILED, "the hook at \"scribe.hex\" returned 7");
    FAILS(mln_session_set_hook(session, "scribe.h*", drop_first, NULL), MLN_BAD_ARGUMENT, "is no pattern");
    FAILS(mln_session_set_hook(session, "scribe.", drop_first, NULL), MLN_BAD_ARGUMENT, "is no pattern");
}

static void a_provider_cannot_ignore_a_hook_that_gave_up(void) {
    mln_buffer* output = NULL;
    OK(call("scribe.attempt", "scribe.give_up", &output));
    HOLDS(output, "scribe.give_up failed: the ink has run out");
    OK(mln_session_set_hook(session, "scribe.hex", drop_first, NULL));
    FAILS(call("scribe.attempt", "scribe.hex", NULL), MLN_FAILED, "the hook at \"scribe.hex\" returned 7");
}

static void what_a_provider_lends_outlasts_the_call_that_it_makes(void) {
    transcript notes = {0};
    mln_buffer* output = NULL;
    OK(mln_session_set_hook(session, "*.*", note_path, &notes));
    OK(call("scribe.lend", "", &output));
    HOLDS(output, "scribe.turn");
    EXPECT(strcmp(notes.text, "scribe.turn scribe.lend ") == 0);
}

/* By any other name, a graph would escape the hooks at its path. */
static void an_application_knows_a_graph_only_by_its_logical_name(void) {
    const char* const names[] = {"forward", ""};
    for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
        mln_buffer* output = NULL;
        OK(call("scribe.attempt", names[i], &output));
        EXPECT(strstr(output->data, "has no graph or function") && strstr(output->data, "\"model.forward\""));
        mln_buffer_free(output);
    }
}

static void a_value_that_is_replaced_counts_once(void) {
    enum { PAGE = 6 << 20, LIMIT = PAGE + 1024 };
    static char page[LIMIT];
    OK(mln_session_set_limits(session, LIMIT, 0));
    OK(mln_session_set_value(session, "page", page, PAGE));
    OK(mln_session_set_value(session, "other", page, 2048));
    OK(call("scribe.turn", "", NULL));
    OK(mln_session_set_value(session, "other", page, LIMIT));
    FAILS(call("scribe.turn", "", NULL), MLN_MEMORY_LIMIT, "the session's values exceed");
}

static void a_saved_state_has_the_values_and_the_graphs(void) {
    enum { VERSION_AT = 8 };
    mln_buffer *fresh = NULL, *saved = NULL;
    OK(mln_session_save(session, &fresh));
    HOLDS(answer_to("ab"), "61");
    OK(mln_session_save(session, &saved));
    char* bytes = saved->data;
    EXPECT(((char*)fresh->data)[VERSION_AT] == 1 && bytes[VERSION_AT] == 2);

    HOLDS(answer_to("c"), "6163");
    for (size_t size = 0; size < saved->size; ++size)
        FAILS(mln_session_restore(session, bytes, size), MLN_TRUNCATED, "is truncated");
    FAILS(mln_session_restore(session, "text", 4), MLN_BAD_ARGUMENT, "not a saved state");
    bytes[VERSION_AT] = 3;
    FAILS(mln_session_restore(session, bytes, saved->size), MLN_NEWER_FORMAT, "of version 3");
    bytes[VERSION_AT] = 2;
    bytes[saved->size - 33] ^= 1;
    FAILS(mln_session_restore(session, bytes, saved->size), MLN_CORRUPT, "is damaged");
    bytes[saved->size - 33] ^= 1;
    HOLDS(value("log"), "ac");

    transcript notes = {0};
    FAILS(say(session, "trap", NULL, NULL, NULL), MLN_TRAPPED, "");
    OK(mln_session_restore(session, bytes, saved->size));
    HOLDS(answer_to("version"), "2");
    OK(say(session, "c", note, &notes, NULL));
    EXPECT(strcmp(notes.text, "204/3/1 ") == 0); /* The provider starts anew. */
    HOLDS(value("log"), "avc");
    OK(mln_session_restore(session, fresh->data, fresh->size));
    HOLDS(answer_to("b"), "62");
    mln_buffer_free(fresh);
    mln_buffer_free(saved);
}

static void an_application_needs_no_graph(void) {
    mln_model* model = load("scribe.mln");
    const mln_model_info* info = NULL;
    const mln_asset_info* asset = NULL;
    OK(mln_model_describe(model, &info));
    EXPECT(info->entry == MLN_ENTRY_NATIVE && info->graph_count == 0 && info->cpu[0] == '\0');
    EXPECT(info->function_count == 6 && strcmp(info->functions[0], "scribe.attempt") == 0);
    OK(mln_model_find_asset(model, "title", &asset));
    EXPECT(info->asset_count == 2 && asset == info->assets[1]);
    EXPECT(asset->size == 6 && memcmp(asset->data, "ledger", 6) == 0);
    FAILS(mln_model_find_asset(model, "titel", &asset), MLN_NOT_FOUND, "did you mean \"title\"?");

    mln_buffer* saved = NULL;
    session = start(model, 0);
    HOLDS(answer_to("hi"), "6869");
    FAILS(mln_session_run(session, NULL, NULL, 0, NULL, 0), MLN_NOT_FOUND, "has no graph");
    OK(mln_session_save(session, &saved));
    OK(mln_session_restore(session, saved->data, saved->size));
    mln_buffer_free(saved);
    OK(mln_session_free(session));
    mln_model_free(model);
}

int main(void) {
    void (*const tests[])(void) = {it_streams_and_keeps_state,
                                   values_are_the_programs_too,
                                   a_failed_call_changes_no_value_and_drops_the_members,
                                   limits_stop_it_until_a_reset,
                                   a_cancel_ends_one_call,
                                   a_callback_finds_the_session_busy,
                                   hooks_see_and_replace_outputs,
                                   a_provider_cannot_ignore_a_hook_that_gave_up,
                                   what_a_provider_lends_outlasts_the_call_that_it_makes,
                                   an_application_knows_a_graph_only_by_its_logical_name,
                                   a_value_that_is_replaced_counts_once,
                                   a_saved_state_has_the_values_and_the_graphs};
    mln_model* model = load("ledger.mln");
    for (size_t i = 0; i < sizeof tests / sizeof *tests; ++i) {
        session = start(model, 1);
        tests[i]();
        OK(mln_session_free(session));
    }
    mln_model_free(model);
    an_application_needs_no_graph();
    return 0;
}

#include "cli/app_name.h"
#include "cli/commands.h"

#include "unit.h"

#define PARSE(...) args_parse(cli_commands, (const char *[]){__VA_ARGS__, NULL}, &args, unit_err)

static struct args args;

TEST(args_take_options_anywhere_and_in_both_forms) {
    EXPECT_OK(PARSE("--data", "dir", "--json", "deploy", "--timeout=2s", "a.wasm", "--name", "old", "--name", "new"));
    assert_string_equal(args.command->name, "deploy");
    assert_string_equal(args.operands[0], "a.wasm");
    assert_string_equal(args_text(&args, "data"), "dir");
    assert_string_equal(args_text(&args, "name"), "new");
    assert_non_null(args_text(&args, "json"));
    assert_null(args_text(&args, "fuel"));
    assert_int_equal(args_number(&args, "timeout"), 2000);
}

TEST(args_keep_every_value_of_a_list_in_order) {
    EXPECT_OK(PARSE("deploy", "--allow-host", "b.example", "a.wasm", "--allow-host=a.example"));
    struct args_list hosts = args_list(&args, "allow-host");
    assert_string_equal(hosts.items[0], "b.example");
    assert_string_equal(hosts.items[1], "a.example");
    assert_null(hosts.items[2]);
}

TEST(args_give_serve_its_defaults) {
    EXPECT_OK(PARSE("serve"));
    assert_string_equal(args_text(&args, "listen"), "127.0.0.1:8443");
    assert_null(args_text(&args, "memory"));  // the platform chooses
    assert_int_equal(args_number(&args, "egress-deadline"), 60000);
    assert_null(args_text(&args, "allow-private-egress"));
}

TEST(args_take_a_dash_and_all_after_two_dashes_as_operands) {
    EXPECT_OK(PARSE("call", "app", "run", "-"));
    assert_string_equal(args.operands[2], "-");
    EXPECT_OK(PARSE("call", "--", "--help", "run"));
    assert_string_equal(args.operands[0], "--help");
    assert_null(args.operands[2]);
    assert_false(args.wants_help);
}

TEST(args_let_help_win_over_what_is_missing) {
    EXPECT_OK(PARSE("tenant", "add", "-h"));
    assert_true(args.wants_help);
    assert_string_equal(command_name(args.command).text, "tenant add");
    EXPECT_OK(PARSE("help", "tenant"));
    assert_true(args.wants_help && !args.command);
    assert_string_equal(args.group, "tenant");
}

TEST(args_suggest_what_was_probably_meant) {
    EXPECT_ERR(PARSE("depoly"), ERR_MALFORMED, "did you mean 'deploy'?");
    EXPECT_ERR(PARSE("tenant", "limits"), ERR_MALFORMED, "did you mean 'limit'?");
    EXPECT_ERR(PARSE("deploy", "a.wasm", "--memory", "1M"), ERR_MALFORMED, "did you mean --app-memory?");
    EXPECT_ERR(PARSE("xyzzy"), ERR_MALFORMED, "unknown command 'xyzzy'");
    assert_null(strstr(unit_err->message, "did you mean"));
}

TEST(args_name_what_is_missing_or_too_much) {
    EXPECT_ERR(PARSE("tenant"), ERR_MALFORMED, "a command is missing");
    EXPECT_ERR(PARSE("call", "app"), ERR_MALFORMED, "FUNCTION is missing");
    EXPECT_ERR(PARSE("call", "app", "run", "{\"a\":", "1}"), ERR_MALFORMED, "unexpected argument '1}'; put quotes");
    EXPECT_ERR(PARSE("apps", "--data", "--json"), ERR_MALFORMED, "--data needs a value: DIR");
    EXPECT_ERR(PARSE("deploy", "a.wasm", "--public=no"), ERR_MALFORMED, "takes no value");
}

TEST(args_let_a_setting_be_turned_off) {
    EXPECT_OK(PARSE("serve", "--allow-private-egress", "--allow-private-egress=no"));
    assert_null(args_text(&args, "allow-private-egress"));
    EXPECT_ERR(PARSE("serve", "--allow-private-egress=perhaps"), ERR_MALFORMED, "is not true or false");
}

TEST(args_take_joined_letters_as_grep_does) {
    EXPECT_OK(PARSE("docs", "search", "-inm5", "-we", "--help", "notes", "-e", "", "-prefix=a"));
    assert_non_null(args_text(&args, "ignore-case"));
    assert_non_null(args_text(&args, "word-regexp"));
    assert_int_equal(args_number(&args, "max-count"), 5);
    assert_string_equal(args_list(&args, "regexp").items[0], "--help");
    assert_string_equal(args_list(&args, "regexp").items[1], "");
    assert_string_equal(args.operands[0], "notes");
    EXPECT_OK(PARSE("deploy", "a.wasm", "-fuel", "5"));
    assert_int_equal(args_number(&args, "fuel"), 5);
    EXPECT_ERR(PARSE("docs", "search", "-iv", "notes", "a"), ERR_MALFORMED, "there is no option -v, as in -iv");
}

TEST(args_limit_the_number_of_operands) {
    static const char *words[ARGS_MAX_OPERANDS + 4] = {"docs", "put"};
    for (size_t i = 0; i < ARGS_MAX_OPERANDS; i++) {
        words[2 + i] = "a";
    }
    EXPECT_OK(args_parse(cli_commands, words, &args, unit_err));
    words[2 + ARGS_MAX_OPERANDS] = "a";
    EXPECT_ERR(args_parse(cli_commands, words, &args, unit_err), ERR_LIMIT, "more than 32768 arguments");
}

TEST(args_hold_numbers_to_their_range) {
    EXPECT_OK(PARSE("serve", "--memory", "16M"));
    EXPECT_ERR(PARSE("serve", "--memory", "256"), ERR_LIMIT, "--memory: 256 B is too small; the least is 16 MiB");
    EXPECT_ERR(PARSE("serve", "--memory", "65G"), ERR_LIMIT, "the most is 64 GiB");
    EXPECT_ERR(PARSE("deploy", "a.wasm", "--fuel", "-1"), ERR_MALFORMED, "--fuel: '-1' is not a whole number");
}

TEST(args_limit_the_number_of_options) {
    const char *words[ARGS_MAX_OPTIONS + 4] = {"deploy", "a.wasm"};
    for (size_t i = 0; i <= ARGS_MAX_OPTIONS; i++) {
        EXPECT_OK(args_parse(cli_commands, words, &args, unit_err));
        words[2 + i] = "--allow-host=a.example";
    }
    EXPECT_ERR(args_parse(cli_commands, words, &args, unit_err), ERR_LIMIT, "more than 256 options");
}

static void expect_flag_in_all_or_none(const struct option *option) {
    for (const struct command *command = cli_commands; command->name; command++) {
        const struct option *other = NULL;
        for (size_t i = 0; (other = command_option(command, i)); i++) {
            if (strcmp(other->name, option->name) == 0) {
                assert_int_equal(other->kind == OPTION_FLAG, option->kind == OPTION_FLAG);
            }
        }
    }
}

TEST(args_can_tell_values_from_operands_before_the_command_is_known) {
    for (const struct command *command = cli_commands; command->name; command++) {
        for (size_t i = 0; command_option(command, i); i++) {
            expect_flag_in_all_or_none(command_option(command, i));
        }
    }
}

TEST(app_name_is_made_from_any_file_name) {
    assert_string_equal(app_name_from_path("build/v1.2/my_app.wasm").text, "my_app");
    assert_string_equal(app_name_from_path("_My App (1).component.WASM").text, "my-app-1-component");
    assert_string_equal(app_name_from_path("日本.wasm").text, "");
    char long_name[200] = "";
    memset(long_name, 'a', sizeof long_name - 1);
    assert_int_equal(strlen(app_name_from_path(long_name).text), APP_NAME_MAX_BYTES);
}

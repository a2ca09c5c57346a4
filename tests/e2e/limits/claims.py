"""For the rows of docs/limits.md that edges do not cover in full: the tests that do, and what is left untried.

A key is how the row's first cell starts. A test is named as FILE::NAME, under tests/ and without `test_`.
For one case of many, NAME is words that the file holds.
"""

from typing import NamedTuple


class Claim(NamedTuple):
    tests: tuple[str, ...]
    untried: str


def tried(*tests, but=""):
    return Claim(tests, but)


def untried(reason):
    return Claim((), reason)


REAL_TIME = "passes outside the enclave, where an answer just within it would make a timed test"
ESTIMATE = "the exact point depends on what else is in memory"
EDGES, HARDWARE = "e2e/limits/test_edges.py::", "e2e/test_client_hardware.py::"
LEAVES, EXPR = "unit/enclave/identity_test.c::", "unit/enclave/pattern_expr_test.c::"
MEMORY, SCANNER = "e2e/test_memory.py::", "search/test_scanner.py::"
SLOW, IDENTITY = "e2e/test_slow_clients.py::", "e2e/test_enclave_os_identity.py::"
COMPONENT = "component_model/test_component_model.py::a_component_may_reach_a_limit_but_not_pass_it"
QUOTE_SIZES = "attest/test_generated_quotes.py::a_size_may_reach_its_limit_but_not_pass_it"

CLAIMS = {
    "Memory budget": tried(MEMORY + "four_times_the_budget_offered_at_once_is_served_or_refused"),
    "Memory that tenants share": tried(
        MEMORY + "with_default_limits_no_tenant_takes_the_last_of_the_budget", but=ESTIMATE
    ),
    "Either budget": tried(
        "e2e/test_platform.py::the_first_generation_profile_refuses_a_budget_that_does_not_fit",
        "e2e/test_platform.py::the_first_generation_profile_refuses_a_large_compile_with_the_numbers",
    ),
    "A quote: its size": tried(
        "unit/host/quote_library_test.c::quote_library_reports_intels_code_and_an_oversized_quote",
        but="the simulated quoter answers before 256 can wait",
    ),
    "A [PROXY header]": tried(
        "e2e/test_balancer.py::v2 at the limit",
        "e2e/test_balancer.py::a_connection_without_a_proper_header_is_closed_and_logged",
        "unit/host/proxy_header_test.c::proxy_header_line_has_a_limit",
    ),
    "Metrics tokens": tried("e2e/test_metrics.py::metrics_tokens_have_a_limit"),
    "A settings file": tried("e2e/test_settings.py::a_file_has_a_limit_and_must_exist"),
    "Clients' connections": tried("e2e/test_proxy.py::clients_wait_while_the_host_is_out_of_descriptors", but=ESTIMATE),
    "A stop's wait": tried("e2e/test_lifecycle.py::the_drain_timeout_or_a_second_signal_cuts_off_what_is_left"),
    "Restarts in a row": tried("e2e/test_lifecycle.py::the_host_gives_up_on_an_enclave_that_never_becomes_ready_again"),
    "Running on without": tried("unit/enclave/timeline_test.c::timeline_stops_after_the_holdover"),
    "DNS lookups at once": tried(
        "unit/host/resolver_test.c::resolver_refuses_a_lookup_beyond_its_limit_but_not_a_literal"
    ),
    "Addresses tried for a name": tried(
        EDGES + "a_silent_dns_server_is_given_up_before_the_egress_deadline", but=f"14 s {REAL_TIME}"
    ),
    "Time for a handshake": tried(
        SLOW + "an_unfinished_handshake_is_dropped",
        SLOW + "neither_a_long_call_nor_a_pause_between_calls_counts_as_slow",
    ),
    "Rate of a body": tried(
        SLOW + "a_byte_at_a_time_does_not_put_the_timeout_off",
        SLOW + "a_reply_that_is_never_read_is_dropped",
        but="the kernel's buffers hide the exact rate at which a reply is read",
    ),
    "Idle connection": tried(SLOW + "an_idle_connection_is_closed"),
    "The same, in a small budget": tried(MEMORY + "an_argument_that_can_never_fit_is_refused", but=ESTIMATE),
    "An error's text": tried(
        "unit/common/err_test.c::err_keeps_399_bytes", "unit/common/err_test.c::err_quotes_124_bytes"
    ),
    "Fields of a record": tried("e2e/test_values.py::types_at_the_limits_of_depth_and_width"),
    "Memory, `--memory`": tried(MEMORY + "a_tenants_apps_share_its_limit", but=ESTIMATE),
    "Memory for waiting": tried(MEMORY + "a_full_queue_answers_503_with_retry_after_and_calls_nothing", but=ESTIMATE),
    "Disk, `--disk`": tried("e2e/test_documents.py::the_disk_limit_counts_uploads_while_they_stream"),
    "A download, a search": tried(
        "e2e/test_documents_access.py::revoking_a_token_ends_its_downloads_and_searches_and_no_others",
        "e2e/test_documents_access.py::a_batch_stores_nothing_once_its_token_is_revoked",
        "e2e/test_documents_search.py::a_client_that_stops_reading_is_dropped",
    ),
    "Deploys waiting": tried(EDGES + "sixteen_deploys_wait_for_the_compiler"),
    "Guest memory of all calls": tried(MEMORY + "growth_past_the_apps_limit_fails_in_that_guest_alone"),
    "Deadline of a call": tried(
        "e2e/test_deadlines.py::a_calls_deadline_covers_computing_and_sleeping",
        "e2e/test_access.py::an_apps_settings_stay_under_its_tenants_ceilings",
    ),
    "Fuel of a call": tried(
        "e2e/test_bad_input.py::a_failing_guest_fails_only_its_own_call",
        "e2e/test_access.py::an_apps_settings_stay_under_its_tenants_ceilings",
    ),
    "Calls at once": tried(MEMORY + "a_full_queue_answers_503_with_retry_after_and_calls_nothing"),
    "An app's queue": tried(EDGES + "1024_calls_wait_in_an_apps_queue"),
    "Outbound connections": tried("e2e/test_egress_reuse.py::an_app_opens_no_more_connections_than_its_limit"),
    "Wasm stack": tried(
        "e2e/test_bad_input.py::a_failing_guest_fails_only_its_own_call", but="the compiler chooses the frames' sizes"
    ),
    "Nested calls": tried("component_model/scripts/composed.wast::nest more than 8 deep"),
    "Pollables in one": tried("e2e/test_wasi.py::one_request_for_random_bytes_is_limited"),
    "An app's [log]": tried(
        "e2e/test_logs.py::lines_have_times_and_a_long_one_is_cut_between_characters",
        "e2e/test_logs.py::the_log_says_how_many_lines_it_has_dropped",
        "e2e/test_logs.py::a_trace_is_bounded_in_frames_and_in_the_length_of_names",
    ),
    "Clients that follow": tried("e2e/test_logs.py::followers_are_limited_and_one_that_leaves_frees_its_place"),
    "Code and one call": tried(
        MEMORY + "an_app_that_can_never_fit_is_refused_at_deploy_with_the_numbers", but=ESTIMATE
    ),
    "The compiler's time": tried(
        "e2e/test_bad_input.py::a_component_that_exhausts_the_compilers_memory_fails_alone",
        "e2e/test_lifecycle.py::a_compiler_that_outlasts_its_time_is_stopped",
        but="the kernel counts the 300 s, and Cranelift decides the time and memory that an input takes",
    ),
    "Core modules": tried(COMPONENT),
    "Nesting of components": tried(COMPONENT),
    "Exported functions": tried(COMPONENT),
    "Deadline, `--egress-deadline`": tried(
        "e2e/test_deadlines.py::the_egress_deadline_ends_a_fetch_at_whatever_stage",
        "e2e/test_web_outgoing.py::an_owner_sets_the_egress_deadline_up_to_the_ceiling",
    ),
    "Response body": tried(
        "e2e/test_fetch.py::a_body_at_the_limit_is_returned",
        "e2e/test_fetch.py::a_broken_response_is_an_error_that_names_the_cause",
    ),
    "URL; its host": tried("unit/common/url_test.c::url_and_its_host_have_limits"),
    "A [wasi:http]": tried("e2e/test_web_outgoing.py::that_buffer_has_a_limit_which_fails_by_name"),
    "Idle connections": tried(
        "e2e/test_egress_reuse.py::an_app_keeps_only_so_many_idle_connections",
        EDGES + "a_shorter_egress_deadline_ends_idling_sooner",
    ),
    **dict.fromkeys(
        ["Secrets of an app", "A secret's name", "A secret's value"],
        tried(
            "e2e/test_secrets.py::an_app_holds_as_many_secrets_as_the_limits_say_until_it_is_removed",
            "e2e/test_secrets.py::a_bad_secret_is_refused",
        ),
    ),
    "All of an app's settings": tried(
        EDGES + "an_apps_settings_have_a_limit_together", but="the record's framing moves the point"
    ),
    "An app's host names": tried("e2e/test_hostnames.py::an_app_has_as_many_names_as_the_limits_say"),
    "Requests that wait for a quote": tried(
        "e2e/test_ratls.py::challenges_beyond_the_queue_get_503_and_hold_up_no_deterministic_quote"
    ),
    "Leaves kept at hand": tried(LEAVES + "identity_keeps_the_leaves_last_used_and_makes_others_again"),
    "An app's claims": tried(
        IDENTITY + "extensions_have_limits_and_the_largest_leaf_works",
        LEAVES + "claims_may_fill_their_limit_and_make_a_leaf_but_not_pass_it",
    ),
    "Collateral from a PCCS": tried(
        "e2e/test_verdicts.py::a_hardware_quote_must_lead_to_intels_root",
        but="the hour needs a fresh quote that leads to Intel's root",
    ),
    "A quote; a chain": tried(QUOTE_SIZES),
    "Collateral; one part": tried(QUOTE_SIZES, HARDWARE + "an_answer_of_the_pccs_may_reach_its_limit"),
    "An attestation message": tried(QUOTE_SIZES, HARDWARE + "a_reply_to_the_challenge_may_reach_its_limit"),
    "A verdict's advisories": tried(QUOTE_SIZES),
    "A quote's stated time": tried("unit/local/ratls_test.c::ratls_takes_a_quote_dated_from"),
    "A client's wait": tried(EDGES + "a_client_gives_up_on_a_server_that_sends_no_quote", but=f"30 s {REAL_TIME}"),
    "Collections of a tenant": tried("e2e/test_documents.py::tokens_are_limited_in_number"),
    "A document, or a batch": tried(
        "e2e/test_documents.py::the_disk_limit_counts_uploads_while_they_stream",
        "e2e/test_documents.py::an_old_version_counts_against_the_disk_limit_until_its_last_reader_ends",
    ),
    "A page of a list": tried("e2e/test_documents_access.py::a_guest_lists_and_searches_in_pages"),
    "Searches at once": tried("e2e/test_documents_search.py::searches_are_bounded_and_end_when_their_clients_leave"),
    "A pattern with its boundaries": tried(
        SCANNER + "bad_or_costly_pattern_is_refused_with_its_reason",
        EXPR + "expr_may_spell_out_to_200000_parts_and_no_more",
        EXPR + "expr_may_have_200_levels_and_no_more",
    ),
    "Compiling a search's": tried(
        SCANNER + "bad_or_costly_pattern_is_refused_with_its_reason", but="Vectorscan decides the sizes and the time"
    ),
    "Compiled queries": tried(
        "e2e/limits/edges_caches.py::queries_of_a_tenant", but="Vectorscan decides the sizes that add up to 4 MiB"
    ),
    "A guest's `read`": tried("e2e/test_documents_access.py::a_guest_is_told_of_a_cut_line_a_limit_and_a_bad_pattern"),
    "Keys in a call's table": tried("e2e/test_enclave_os_crypto.py::names_and_the_table_have_limits"),
    "Users in a role table": tried(
        IDENTITY + "ids_and_lists_of_roles_have_limits",
        IDENTITY + "a_full_table_takes_no_new_user_and_a_damaged_one_ends_the_call",
    ),
    "A guest's extensions": tried(IDENTITY + "extensions_have_limits_and_the_largest_leaf_works"),
    "A name; a path": tried("e2e/test_files.py::refusals_have_the_errors_of_posix"),
    "A file, with its holes": tried("e2e/test_files.py::a_hole_costs_nothing_and_reads_as_zeros"),
    "All files and directories": tried(
        "e2e/test_files.py::the_disk_limit_refuses_the_write_that_passes_it_and_allows_deletions"
    ),
    "A bucket's name": tried(
        "e2e/test_keyvalue.py::a_bucket_name_has_a_limit",
        "e2e/test_keyvalue.py::a_value_comes_back_until_it_is_deleted",
        "e2e/test_keyvalue.py::a_batch_above_a_limit_changes_nothing",
    ),
    "A page of keys": tried("e2e/test_keyvalue.py::a_listing_skips_nothing_while_its_keys_are_deleted"),
    "Files or names on one": tried(
        "unit/cli/args_test.c::args_limit_the_number_of_operands",
        "unit/cli/args_test.c::args_limit_the_number_of_options",
    ),
    "A `Batch` in Java": untried("takes a gigabyte of heap"),
}

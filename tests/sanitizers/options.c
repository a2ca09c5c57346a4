// The sanitizers' settings, in every program of the sanitized build.
#define HOOK __attribute__((visibility("default"), used, no_sanitize_address))

HOOK const char *__asan_default_options(void);
HOOK const char *__ubsan_default_options(void);

const char *__asan_default_options(void) {
    return "detect_stack_use_after_return=1:allocator_may_return_null=1:malloc_context_size=12:quarantine_size_mb=32:"
           "exitcode=99";
}

const char *__ubsan_default_options(void) {
    return "print_stacktrace=1:exitcode=99";
}

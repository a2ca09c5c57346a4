// The real enclave against a simulated host. See docs/testing.md.
#include "clients.h"
#include "endpoint.h"
#include "host.h"
#include "seams.h"
#include "seeds.h"
#include "sweep.h"

#include <stdio.h>
#include <stdlib.h>

#define USAGE                                                                                                          \
    "usage: simulation seeds FIRST LAST\n"                                                                             \
    "       simulation seed N                  tells all that happens\n"                                               \
    "       simulation sweep FAULT PATH MOST   either may be `all`, and MOST 0 for every chance\n"                     \
    "       simulation fail FAULT PATH N       tells all that happens\n"

int REAL(main)(void);
int WRAP(main)(int argc, char **argv);

static struct {
    uint64_t first_seed, last_seed;
    struct sweep_options sweep;
    bool is_verbose;
} command;

static bool parse_command(int argc, char **argv) {
    struct slice verb = slice_from_text(argc > 2 ? argv[1] : "");
    uint64_t number = 0;
    if (!slice_to_u64(slice_from_text(argv[argc - 1]), &number)) {
        return false;
    }
    command.is_verbose = slice_is(verb, "seed") || slice_is(verb, "fail");
    if (argc == 5) {
        command.sweep = (struct sweep_options){.fault = argv[2], .path = argv[3]};
        *(command.is_verbose ? &command.sweep.only : &command.sweep.most) = number;
        return slice_is(verb, "sweep") || slice_is(verb, "fail");
    }
    command.last_seed = number;
    return ((argc == 3 && slice_is(verb, "seed")) || (argc == 4 && slice_is(verb, "seeds"))) &&
           slice_to_u64(slice_from_text(argv[2]), &command.first_seed);
}

static void run_command(void) {
    world->is_verbose = command.is_verbose;
    if (command.sweep.fault) {
        sweep_run(&command.sweep);
    } else {
        seeds_run(command.first_seed, command.last_seed);
    }
}

// So that runs begin with code to load and pages to read.
static void empty_caches(void) {
    faults_take_stock();
    client_queue(0, CALL);
    host_when_idle(run_command);
}

static void use_everything_once(void) {
    for (unsigned client = 0; client < CLIENT_COUNT; client++) {
        for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
            // A sweep also covers what is set up at the first outbound connection, and then kept.
            if (!command.sweep.fault || (operation != FETCH && operation != PROXY)) {
                client_queue(client, operation);
            }
        }
    }
    host_when_idle(empty_caches);
}

static int run_enclave(enum abi_role role) {
    host_start(role);
    is_outside = false;
    return REAL(main)();
}

static int live(enum life life) {
    world_open(false);
    if (life == LIFE_ISSUE) {
        endpoints_issue_certificates();
        world_end_life(ENDING_FINISHED);
    }
    if (life == LIFE_RESUME) {
        seeds_resume();
    }
    return run_enclave(life == LIFE_COMPILE ? ABI_ROLE_COMPILER : ABI_ROLE_SERVER);
}

int WRAP(main)(int argc, char **argv) {
    MUST(setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    if (argc == 3 && strcmp(argv[1], "life") == 0) {
        return live((enum life)argv[2][0]);
    }
    if (!parse_command(argc, argv)) {
        (void)fputs(USAGE, stderr);
        return 2;
    }
    MUST(setenv(ABI_MEMORY_VARIABLE, "100663296", true) == 0);
    world_open(true);
    world->run = (struct run){.name = "setting up"};
    MUST(world_run_life(LIFE_ISSUE));
    for (int i = 0; i < PREPARE_COUNT; i++) {
        client_queue(0, PREPARE);
    }
    host_when_idle(use_everything_once);
    return run_enclave(ABI_ROLE_SERVER);
}

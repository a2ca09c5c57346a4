// What the hook and the pager agree on. harness/epc.py starts them.
#pragma once

#include <stdint.h>

#define EPC_PAGER_VARIABLE "EPC_PAGER"
// A file that holds a struct epc_board.
#define EPC_BOARD_VARIABLE "EPC_BOARD"
#define EPC_PAGE_BYTES 4096

// The pager gets these open: the arena's memory, and the userfaultfd that watches the enclave's mapping of it.
#define EPC_MEMORY_FD 20
#define EPC_FAULTS_FD 21

struct epc_board {
    uint64_t resident_pages_max;
    uint64_t first_touches;
    uint64_t reloads;  // faults on a page that had been evicted
};

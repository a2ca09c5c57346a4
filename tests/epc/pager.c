// Keeps only so many of the arena's pages resident, as the CPU does with the EPC: the oldest is encrypted and put
// aside, and decrypted again when the enclave touches it. The enclave has one thread, which is stopped in its fault
// whenever a page is evicted, so no write is lost. Usage: epc-pager BOARD

#include "epc.h"

#include <err.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <openssl/evp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define TAG_BYTES 16

struct evicted {
    uint64_t nonce[2];  // zero until it has been evicted once
    uint8_t tag[TAG_BYTES];
    uint8_t bytes[EPC_PAGE_BYTES];
};

static struct {
    volatile struct epc_board *board;
    uint64_t address;
    size_t page_count;
    struct evicted *evicted;
    size_t *order;  // a ring of the resident pages
    size_t oldest;
    size_t resident;
    uint64_t evictions;
    EVP_CIPHER_CTX *cipher;
    _Alignas(EPC_PAGE_BYTES) uint8_t page[EPC_PAGE_BYTES];
} pager;

static void check(bool is_fine, const char *what) {
    if (!is_fine) {
        err(1, "%s", what);
    }
}

static void transform(bool encrypts, struct evicted *page, const uint8_t *from, uint8_t *to) {
    int len = 0;
    check(EVP_CipherInit_ex(pager.cipher, NULL, NULL, NULL, (const uint8_t *)page->nonce, encrypts) &&
              EVP_CipherUpdate(pager.cipher, to, &len, from, EPC_PAGE_BYTES) &&
              (encrypts || EVP_CIPHER_CTX_ctrl(pager.cipher, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, page->tag)) &&
              EVP_CipherFinal_ex(pager.cipher, to, &len) &&
              (!encrypts || EVP_CIPHER_CTX_ctrl(pager.cipher, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, page->tag)),
          "cipher");
}

static void evict_oldest(void) {
    size_t index = pager.order[pager.oldest++ % pager.page_count];
    off_t offset = (off_t)(index * EPC_PAGE_BYTES);
    struct evicted *page = &pager.evicted[index];
    check(pread(EPC_MEMORY_FD, pager.page, EPC_PAGE_BYTES, offset) == EPC_PAGE_BYTES, "read");
    page->nonce[0] = ++pager.evictions;
    transform(true, page, pager.page, page->bytes);
    check(fallocate(EPC_MEMORY_FD, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, EPC_PAGE_BYTES) == 0, "evict");
    pager.resident--;
}

static void supply(size_t index) {
    while (pager.resident >= pager.board->resident_pages_max) {
        evict_oldest();
    }
    struct evicted *page = &pager.evicted[index];
    if (page->nonce[0]) {
        transform(false, page, page->bytes, pager.page);
        pager.board->reloads++;
    } else {
        memset(pager.page, 0, sizeof pager.page);
        pager.board->first_touches++;
    }
    pager.order[(pager.oldest + pager.resident++) % pager.page_count] = index;
    struct uffdio_copy copy = {pager.address + index * EPC_PAGE_BYTES, (uintptr_t)pager.page, EPC_PAGE_BYTES};
    check(ioctl(EPC_FAULTS_FD, UFFDIO_COPY, &copy) == 0, "supply");
}

int main(int count, char **arguments) {
    struct stat memory = {0};
    int board = count == 2 ? open(arguments[1], O_RDWR) : -1;
    check(board >= 0 && fstat(EPC_MEMORY_FD, &memory) == 0, "start");
    pager.board = mmap(NULL, sizeof *pager.board, PROT_READ | PROT_WRITE, MAP_SHARED, board, 0);
    pager.address = (uint64_t)lseek(EPC_MEMORY_FD, 0, SEEK_CUR);
    pager.page_count = (size_t)memory.st_size / EPC_PAGE_BYTES;
    pager.evicted = calloc(pager.page_count + 1, sizeof *pager.evicted);
    pager.order = calloc(pager.page_count + 1, sizeof *pager.order);
    pager.cipher = EVP_CIPHER_CTX_new();
    // The cipher is here for what it costs, and keeps nothing secret.
    static const uint8_t key[16];
    check(pager.board != MAP_FAILED && pager.page_count && pager.evicted && pager.order && pager.cipher &&
              EVP_EncryptInit_ex(pager.cipher, EVP_aes_128_gcm(), NULL, key, NULL),
          "start");
    for (struct uffd_msg fault; read(EPC_FAULTS_FD, &fault, sizeof fault) == sizeof fault;) {
        supply((fault.arg.pagefault.address - pager.address) / EPC_PAGE_BYTES);
    }
    return 0;
}

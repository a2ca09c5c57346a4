// OpenSSL 3.0 looks its algorithms up by name, through several locks and tables, at every step of a handshake,
// and has no way to be handed them. So the linker sends those calls here (--wrap, in cmake/product.cmake), where the
// last few answers are kept. They stay right because the enclave has one thread and never changes its providers.
#include "base/defs.h"

#include <openssl/evp.h>
#include <openssl/kdf.h>
#include <string.h>

#define REMEMBERED_MAX 8
#define NAME_BYTES 24

struct remembered {
    const OSSL_LIB_CTX *library;
    char name[NAME_BYTES];
    void *algorithm;  // holds a reference
};

struct cache {
    struct remembered entries[REMEMBERED_MAX];
    size_t oldest;
};

static bool is_plain(const char *name, const char *properties) {
    return name && strlen(name) < NAME_BYTES && (!properties || !*properties);
}

static void *find(const struct cache *cache, const OSSL_LIB_CTX *library, const char *name) {
    for (const struct remembered *entry = cache->entries; entry < cache->entries + REMEMBERED_MAX; entry++) {
        if (entry->library == library && strcmp(entry->name, name) == 0) {
            return entry->algorithm;
        }
    }
    return NULL;
}

// Returns the algorithm that had to make room, or NULL.
static void *remember(struct cache *cache, const OSSL_LIB_CTX *library, const char *name, void *algorithm) {
    struct remembered *entry = &cache->entries[cache->oldest++ % REMEMBERED_MAX];
    void *forgotten = entry->algorithm;
    *entry = (struct remembered){.library = library, .algorithm = algorithm};
    memcpy(entry->name, name, strlen(name));
    return forgotten;
}

// NOLINTBEGIN(bugprone-macro-parentheses, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's
// names
#define DEFINE_CACHED_FETCH(kind)                                                                                      \
    __typeof__(kind##_fetch) __real_##kind##_fetch, __wrap_##kind##_fetch;                                             \
    __attribute__((used))                                                                                              \
    kind *__wrap_##kind##_fetch(OSSL_LIB_CTX *library, const char *name, const char *properties) {                     \
        static struct cache cache;                                                                                     \
        if (!is_plain(name, properties)) {                                                                             \
            return __real_##kind##_fetch(library, name, properties);                                                   \
        }                                                                                                              \
        kind *algorithm = find(&cache, library, name);                                                                 \
        if (!algorithm) {                                                                                              \
            algorithm = __real_##kind##_fetch(library, name, properties);                                              \
            kind##_free(algorithm ? remember(&cache, library, name, algorithm) : NULL);                                \
        }                                                                                                              \
        return algorithm && kind##_up_ref(algorithm) ? algorithm : NULL;                                               \
    }

DEFINE_CACHED_FETCH(EVP_MD)
DEFINE_CACHED_FETCH(EVP_MAC)
DEFINE_CACHED_FETCH(EVP_KDF)
DEFINE_CACHED_FETCH(EVP_CIPHER)
// NOLINTEND(bugprone-macro-parentheses, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

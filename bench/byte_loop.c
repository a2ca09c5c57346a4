// The published back end's method, without its enclave: read 5 MB, decrypt it, and compare the pattern at each byte.
// Usage: byte-loop FILE PATTERN. The file is AES-256-CTR under a key and a counter of zeros. It prints the count.

#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

#define BATCH_BYTES 5000000

static unsigned char sealed[BATCH_BYTES];
static unsigned char plain[BATCH_BYTES];

static size_t count_in(size_t len, const char *pattern) {
    size_t pattern_len = strlen(pattern);
    size_t count = 0;
    for (size_t start = 0; start + pattern_len <= len; start++) {
        size_t same = 0;
        while (same < pattern_len && plain[start + same] == (unsigned char)pattern[same]) {
            same++;
        }
        count += same == pattern_len;
    }
    return count;
}

static int search(FILE *file, EVP_CIPHER_CTX *cipher, const char *pattern) {
    size_t count = 0;
    while (!feof(file)) {
        int len = (int)fread(sealed, 1, sizeof sealed, file);
        if (ferror(file) || !EVP_DecryptUpdate(cipher, plain, &len, sealed, len)) {
            return 1;
        }
        count += count_in((size_t)len, pattern);
    }
    return printf("%zu\n", count) < 0;
}

int main(int count, char **arguments) {
    static const unsigned char zeros[32];
    FILE *file = count == 3 ? fopen(arguments[1], "rb") : NULL;
    if (!file) {
        return 2;
    }
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    int status = !cipher || !EVP_DecryptInit_ex(cipher, EVP_aes_256_ctr(), NULL, zeros, zeros) ||
                 search(file, cipher, arguments[2]);
    EVP_CIPHER_CTX_free(cipher);
    return fclose(file) || status;
}

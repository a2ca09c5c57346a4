// The smallest app: a string in, a string out.
#include "hello.h"

#include <stdlib.h>
#include <string.h>

// WIT strings are a pointer and a length, with no NUL at the end. The bindings free `ret` after the call.
void exports_hello_hello(hello_string_t *name, hello_string_t *ret) {
    static const char greeting[] = "Hello, ";
    const size_t greeting_len = sizeof greeting - 1;
    ret->len = greeting_len + name->len + 1;
    ret->ptr = malloc(ret->len);
    if (!ret->ptr) {
        abort();
    }
    memcpy(ret->ptr, greeting, greeting_len);
    memcpy(ret->ptr + greeting_len, name->ptr, name->len);
    ret->ptr[ret->len - 1] = '!';
    hello_string_free(name);
}

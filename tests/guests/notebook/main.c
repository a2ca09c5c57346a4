#include "notebook.h"

#include <stdlib.h>
#include <string.h>

struct exports_test_notebook_pages_page_t {
    notebook_string_t text;
};
typedef exports_test_notebook_pages_page_t page;

static uint32_t page_count;

static void *resize(void *block, size_t bytes) {
    void *resized = realloc(block, bytes);
    if (!resized) {
        abort();
    }
    return resized;
}

exports_test_notebook_pages_own_page_t exports_test_notebook_pages_constructor_page(notebook_string_t *title) {
    page *self = resize(NULL, sizeof *self);
    notebook_string_dup_n(&self->text, (const char *)title->ptr, title->len);
    page_count++;
    return exports_test_notebook_pages_page_new(self);
}

void exports_test_notebook_pages_page_destructor(page *rep) {
    notebook_string_free(&rep->text);
    free(rep);
    page_count--;
}

void exports_test_notebook_pages_method_page_append(page *self, notebook_list_string_t *words) {
    notebook_string_t *text = &self->text;
    for (size_t i = 0; i < words->len; i++) {
        const notebook_string_t *word = &words->ptr[i];
        text->ptr = resize(text->ptr, text->len + 1 + word->len);
        text->ptr[text->len++] = ' ';
        memcpy(text->ptr + text->len, word->ptr, word->len);
        text->len += word->len;
    }
}

void exports_test_notebook_pages_method_page_text(page *self, notebook_string_t *ret) {
    notebook_string_dup_n(ret, (const char *)self->text.ptr, self->text.len);
}

uint32_t exports_test_notebook_pages_count(void) {
    return page_count;
}

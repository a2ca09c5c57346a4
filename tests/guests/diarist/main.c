#include "diarist.h"

void exports_diarist_write(diarist_string_t *title, diarist_list_string_t *words,
                           diarist_tuple3_string_u32_u32_t *ret) {
    test_notebook_pages_own_page_t page = test_notebook_pages_constructor_page(title);
    test_notebook_pages_method_page_append(test_notebook_pages_borrow_page(page), words);
    test_notebook_pages_method_page_text(test_notebook_pages_borrow_page(page), &ret->f0);
    ret->f1 = test_notebook_pages_count();
    test_notebook_pages_page_drop_own(page);
    ret->f2 = test_notebook_pages_count();
}

#include "shop.h"

#include <string.h>

#define LIST_CENTS 1000

bool exports_shop_quote(shop_string_t *sku, shop_discount_t *discount, shop_price_t *ret, shop_string_t *err) {
    uint32_t percent = discount->tag == SHOP_DISCOUNT_PERCENT ? discount->val.percent : 0;
    ret->net_cents = LIST_CENTS - LIST_CENTS * percent / 100;
    shop_string_dup(err, "no such article");
    return sku->len > 0;
}

uint32_t exports_shop_tally(void) {
    return 1;
}

bool exports_shop_configure(shop_string_t *key, shop_string_t *err) {
    if (key->len == strlen("trap") && memcmp(key->ptr, "trap", key->len) == 0) {
        __builtin_trap();
    }
    shop_string_dup(err, "the key is empty");
    return key->len > 0;
}

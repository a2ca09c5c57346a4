#include "enclave/apps/roles.h"

#include "base/utf8.h"
#include "enclave/auth/words.h"
#include "enclave/store/record.h"
#include "enclave/task/sliced.h"

#include <stdlib.h>

#define ROW_MAX_BYTES (ROLES_USER_MAX_BYTES + ROLES_LIST_MAX_BYTES + 64)
#define SORT_COST_NS 200
#define DAMAGED "the app's role table is damaged"

// What follows APP_DATA_ROLES in a key.
#define DEFAULT_ROLES "d"
#define USER_COUNT "n"
#define ROW_AT_POSITION "p"
#define POSITION_OF_USER "u"

bool roles_may_change(const struct caller *caller) {
    return caller->kind == CALLER_OWNER || words_contain(buf_slice(&caller->roles), SLICE("admin"));
}

bool roles_may_read(const struct caller *caller) {
    return roles_may_change(caller) || words_contain(buf_slice(&caller->roles), SLICE("user-management"));
}

static int compare_roles(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

result roles_of_caller(const struct caller *caller, struct buf *out, struct err *err) {
    size_t count = 0;
    struct slice rest = buf_slice(&caller->roles);
    DEFER(freep) struct slice *roles = calloc(rest.len / sizeof(uint32_t) + 1, sizeof *roles);
    REQUIRE_MEMORY(roles, err);
    while (slice_take_prefixed(&rest, &roles[count])) {
        count++;
    }
    qsort(roles, count, sizeof *roles, compare_roles);
    *out = buf_with_limit(caller->roles.len);
    for (size_t i = 0; i < count; i++) {
        if (!i || !slice_equal(roles[i - 1], roles[i])) {
            buf_put_prefixed(out, roles[i]);
        }
    }
    TRY(buf_finish(out, "the caller's roles", err));
    return task_step(count * SORT_COST_NS, err);
}

static struct slice table_key(const struct app *app, const char *part, struct slice rest, struct store_key *room) {
    return store_key_join(room, app_data_key(&app->data, APP_DATA_ROLES, slice_from_text(part), room), rest);
}

// Big-endian, so that rows sort by position.
static struct slice row_key(const struct app *app, uint32_t position, struct store_key *room) {
    uint32_t swapped = __builtin_bswap32(position);
    return table_key(app, ROW_AT_POSITION, SLICE_OF(swapped), room);
}

static result check_user(struct slice user, struct err *err) {
    REQUIRE(user.len <= ROLES_USER_MAX_BYTES, err, ERR_LIMIT, "the user's id is longer than the limit of %d bytes",
            ROLES_USER_MAX_BYTES);
    REQUIRE(utf8_is_valid(user), err, ERR_MALFORMED, "the user's id is not UTF-8");
    return OK;
}

static result check_roles(struct slice roles, struct err *err) {
    REQUIRE(roles.len <= ROLES_LIST_MAX_BYTES, err, ERR_LIMIT,
            "the list of roles is longer than the limit of %zu bytes", ROLES_LIST_MAX_BYTES);
    for (struct slice role; roles.len;) {
        REQUIRE(slice_take_prefixed(&roles, &role) && utf8_is_valid(role), err, ERR_MALFORMED, "a role is not UTF-8");
    }
    return OK;
}

// A tenant knows its store's key, so it could have written anything in the table.
static result take_row(struct slice row, struct slice *user, struct slice *roles, struct err *err) {
    REQUIRE(record_find(row, "user", user) && record_find(row, "roles", roles) && !failed(check_user(*user, err)) &&
                !failed(check_roles(*roles, err)),
            err, ERR_HOST, DAMAGED);
    return OK;
}

// `number` is left as it is if there is no such key.
static result read_number(const struct app *app, struct slice key, uint32_t *number, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = app->data.store};
    TRY(store_find(&cursor, key, err));
    struct slice value = cursor.entry.value;
    REQUIRE(!cursor.has_entry || (slice_take_u32(&value, number) && *number <= ROLES_USERS_MAX), err, ERR_HOST,
            DAMAGED);
    return OK;
}

static result read_roles(const struct app *app, struct slice key, struct buf *out, struct err *err) {
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = app->data.store};
    struct slice user;
    struct slice roles = {0};
    TRY(store_find(&cursor, key, err));
    TRY(cursor.has_entry ? take_row(cursor.entry.value, &user, &roles, err) : OK);
    *out = buf_with_limit(ROLES_LIST_MAX_BYTES);
    buf_put(out, roles);
    return buf_finish(out, "the list of roles", err);
}

result roles_get(const struct app *app, struct slice user, struct buf *out, struct err *err) {
    struct store_key room;
    uint32_t position = ROLES_USERS_MAX;
    TRY(read_number(app, table_key(app, POSITION_OF_USER, user, &room), &position, err));
    return position < ROLES_USERS_MAX ? read_roles(app, row_key(app, position, &room), out, err) : OK;
}

result roles_get_default(const struct app *app, struct buf *out, struct err *err) {
    return read_roles(app, table_key(app, DEFAULT_ROLES, SLICE(""), &(struct store_key){0}), out, err);
}

result roles_list(const struct app *app, struct buf *out, size_t *count, struct err *err) {
    struct store_key room;
    struct slice prefix = table_key(app, ROW_AT_POSITION, SLICE(""), &room);
    DEFER(store_cursor_end) struct store_cursor cursor = {.store = app->data.store};
    *out = buf_with_limit(ROLES_USERS_MAX * ROW_MAX_BYTES);
    TRY(store_seek(&cursor, prefix, SLICE(""), err));
    for (*count = 0; cursor.has_entry; ++*count) {
        struct slice user;
        struct slice roles;
        TRY(take_row(cursor.entry.value, &user, &roles, err));
        TRY(sliced_reserve(out, 2 * sizeof(uint32_t) + user.len + roles.len, "the role table", err));
        buf_put_prefixed(out, user);
        buf_put_prefixed(out, roles);
        TRY(task_step(2 * (user.len + roles.len), err));
        TRY(store_next(&cursor, prefix, err));
    }
    return OK;
}

static result put_row(struct store_batch *batch, struct slice key, struct slice user, struct slice roles,
                      struct err *err) {
    TRY(check_user(user, err));
    TRY(check_roles(roles, err));
    DEFER(buf_free) struct buf row = buf_with_limit(ROW_MAX_BYTES);
    record_put(&row, "user", user);
    record_put(&row, "roles", roles);
    store_batch_put(batch, key, buf_slice(&row));
    return buf_finish(&row, "the list of roles", err);
}

static result add_user(const struct app *app, struct slice user, struct store_batch *batch, uint32_t *position,
                       struct err *err) {
    struct store_key room;
    struct slice count_key = table_key(app, USER_COUNT, SLICE(""), &room);
    *position = 0;
    TRY(read_number(app, count_key, position, err));
    REQUIRE(*position < ROLES_USERS_MAX, err, ERR_LIMIT, "the role table has %d users, which is the limit",
            ROLES_USERS_MAX);
    uint32_t count = *position + 1;
    store_batch_put(batch, count_key, SLICE_OF(count));
    store_batch_put(batch, table_key(app, POSITION_OF_USER, user, &room), SLICE_OF(*position));
    return OK;
}

result roles_set(const struct app *app, struct slice user, struct slice roles, struct err *err) {
    DEFER(lock_release) struct lock_turn turn = {0};
    TRY(lock_acquire(&app->tenant->changing, &turn, err));
    DEFER(store_batch_free) struct store_batch batch = {0};
    struct store_key room;
    uint32_t position = ROLES_USERS_MAX;
    TRY(read_number(app, table_key(app, POSITION_OF_USER, user, &room), &position, err));
    TRY(position < ROLES_USERS_MAX ? OK : add_user(app, user, &batch, &position, err));
    TRY(put_row(&batch, row_key(app, position, &room), user, roles, err));
    return app_data_commit(&app->data, &batch, err);
}

result roles_set_default(const struct app *app, struct slice roles, struct err *err) {
    DEFER(store_batch_free) struct store_batch batch = {0};
    TRY(put_row(&batch, table_key(app, DEFAULT_ROLES, SLICE(""), &(struct store_key){0}), SLICE(""), roles, err));
    return app_data_commit(&app->data, &batch, err);
}

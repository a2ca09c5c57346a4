#include "enclave/apps/roles.h"
#include "enclave/guest/enclave_os.h"
#include "enclave/store/record.h"

#define ROLES "list<string>"
#define ROLE_COST_NS 50

static result require_known(const struct service *service, struct err *err) {
    REQUIRE(service->guest->caller->kind != CALLER_UNKNOWN, err, ERR_UNAUTHENTICATED, "not authenticated");
    return OK;
}

static result require_reader(const struct service *service, struct err *err) {
    TRY(require_known(service, err));
    REQUIRE(roles_may_read(service->guest->caller), err, ERR_DENIED, "requires 'admin' or 'user-management' role");
    return OK;
}

static result require_admin(const struct service *service, struct err *err) {
    TRY(require_known(service, err));
    REQUIRE(roles_may_change(service->guest->caller), err, ERR_DENIED, "requires 'admin' role");
    return OK;
}

static result place_roles(struct place place, struct slice roles, struct err *err) {
    size_t count = 0;
    struct slice role;
    for (struct slice rest = roles; slice_take_prefixed(&rest, &role);) {
        count++;
    }
    struct place_list list;
    TRY(place_list(place, count, &list, err));
    for (uint32_t i = 0; slice_take_prefixed(&roles, &role); i++) {
        TRY(place_string(place_element(list, i), role, err));
        TRY(task_step(ROLE_COST_NS, err));
    }
    return OK;
}

static result place_users(struct place place, struct slice users, size_t count, struct err *err) {
    struct place_list list;
    TRY(place_list(place, count, &list, err));
    struct slice user;
    struct slice roles;
    for (uint32_t i = 0; record_take(&users, &user, &roles); i++) {
        TRY(place_string(place_field(place_element(list, i), 0), user, err));
        TRY(place_roles(place_field(place_element(list, i), 1), roles, err));
        TRY(task_step(ROLE_COST_NS, err));
    }
    return OK;
}

static result get_caller_id(struct service *service, struct err *err) {
    TRY(require_known(service, err));
    return service_answer(service, buf_slice(&service->guest->caller->subject), err);
}

static result get_my_roles(struct service *service, struct err *err) {
    DEFER(buf_free) struct buf roles = {0};
    TRY(require_known(service, err));
    TRY(roles_of_caller(service->guest->caller, &roles, err));
    return service_in_guest(service, place_roles(service->ok, buf_slice(&roles), err));
}

static result list_users(struct service *service, struct err *err) {
    DEFER(buf_free) struct buf users = {0};
    size_t count = 0;
    TRY(require_reader(service, err));
    TRY(roles_list(service->guest->app, &users, &count, err));
    return service_in_guest(service, place_users(service->ok, buf_slice(&users), count, err));
}

static result get_user_roles(struct service *service, struct err *err) {
    DEFER(buf_free) struct buf roles = {0};
    struct slice user;
    TRY(require_reader(service, err));
    TRY(service_text(service, 0, &user, err));
    TRY(roles_get(service->guest->app, user, &roles, err));
    return service_in_guest(service, place_roles(service->ok, buf_slice(&roles), err));
}

static result replace_roles(struct service *service, struct slice roles, const char *verb, struct err *err) {
    struct slice user;
    TRY(service_text(service, 0, &user, err));
    TRY(roles_set(service->guest->app, user, roles, err));
    DEFER(buf_free) struct buf message = buf_with_limit(2 * ROLES_USER_MAX_BYTES);
    buf_printf(&message, "roles %s for '", verb);
    buf_put(&message, user);
    buf_put_text(&message, "'");
    TRY(buf_finish(&message, "the answer", err));
    return service_answer(service, buf_slice(&message), err);
}

static result set_user_roles(struct service *service, struct err *err) {
    DEFER(buf_free) struct buf roles = buf_with_limit(ROLES_LIST_MAX_BYTES);
    struct value_list list;
    TRY(require_admin(service, err));
    TRY(value_list(host_argument(service->call, 1), &list, err));
    for (uint32_t i = 0; i < list.count; i++) {
        struct slice role;
        TRY(value_string(value_element(list, i), &service->spare, &role, err));
        buf_put_prefixed(&roles, role);
        TRY(buf_finish(&roles, "the list of roles", err));
    }
    return replace_roles(service, buf_slice(&roles), "updated", err);
}

static result remove_user_roles(struct service *service, struct err *err) {
    TRY(require_admin(service, err));
    return replace_roles(service, SLICE(""), "removed", err);
}

static const struct host_function functions[] = {
    SERVICE("get-caller-id", "", "string", get_caller_id),
    SERVICE("get-my-roles", "", ROLES, get_my_roles),
    SERVICE("list-users", "", "list<tuple<string, " ROLES ">>", list_users),
    SERVICE("get-user-roles", "string", ROLES, get_user_roles),
    SERVICE("set-user-roles", "string, " ROLES, "string", set_user_roles),
    SERVICE("remove-user-roles", "string", "string", remove_user_roles),
};

const struct host_interface enclave_os_auth = {"privasys:enclave-os/auth@0.1.0", functions, COUNT_OF(functions)};

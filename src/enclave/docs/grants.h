// Which apps may use a collection. A grant is to an app's random id, so a later app of the same name has none, and to
// its tenant's id too, since the operator can give its own apps any id. These wait for the disk.
#pragma once

#include "enclave/apps/app.h"
#include "enclave/docs/collection.h"

#define GRANTS_MAX 256

// Replaces any grant under the app's name, and writes the new one as a JSON object.
RESULT grant_give(struct collection *collection, const struct app *app, enum collection_access access, struct buf *out,
                  struct err *err);
// By the name that the app had, so it works after the app has gone.
RESULT grant_revoke(struct collection *collection, struct slice app_name, struct err *err);
// Writes the elements of a JSON array.
RESULT grants_list(const struct collection *collection, struct buf *out, struct err *err);

// ERR_DENIED unless the app has this access now.
RESULT grant_check(const struct collection *collection, const struct app *app, enum collection_access needed,
                   struct err *err);
// Opens `NAME` of the app's own tenant, or `TENANT/NAME`. A collection that does not exist is denied like one that is
// not granted.
RESULT grant_open(const struct app *app, struct slice path, struct collection **out, struct err *err);

// cloister:docs, on the collections that are granted to the app. wit/docs/ has the interface.
#pragma once

#include "enclave/component/imports.h"

extern const struct host_interface cloister_docs_collections;

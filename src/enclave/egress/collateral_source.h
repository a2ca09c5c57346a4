// Where the collateral for other enclaves' quotes comes from: one file, or a PCCS whose answers are cached.
#pragma once

#include "attest/collateral.h"

#define COLLATERAL_CACHED_MAX 8

// `setting` is empty, a PCCS's URL, or a file's JSON. The URL, or the file's hash, goes in the security settings.
RESULT collateral_source_init(struct slice setting, struct err *err);

struct collateral_loan;

// It may wait for the PCCS.
RESULT collateral_source_lend(const struct quote *quote, struct collateral_loan **out, struct err *err);
const struct collateral *collateral_loan_contents(const struct collateral_loan *loan);
// Says that a quote has verified with it, so it is worth keeping.
void collateral_loan_approve(struct collateral_loan *loan, uint64_t valid_for_s);
void collateral_loan_end(struct collateral_loan *loan);
DEFINE_FREEP(struct collateral_loan, collateral_loan_end)

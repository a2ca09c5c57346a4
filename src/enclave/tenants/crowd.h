// Keeps part of the tenants' pool for those who hold little, for as long as several tenants are busy. Rationing alone
// leaves the third tenant a ninth of a ninth, which in a small budget is less than its admitted calls need to finish.
#pragma once

struct tenant;

// Call it whenever a tenant asks for work that takes memory.
void crowd_note(struct tenant *tenant);

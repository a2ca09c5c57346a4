// A long computation in constant memory. It never offers to yield: the runtime interrupts it.
#include "compute.h"

static bool odd_is_prime(uint32_t number) {
    for (uint32_t divisor = 3; (uint64_t)divisor * divisor <= number; divisor += 2) {
        if (number % divisor == 0) {
            return false;
        }
    }
    return true;
}

uint32_t exports_compute_count_primes(uint32_t limit) {
    uint32_t count = limit >= 2;
    for (uint64_t number = 3; number <= limit; number += 2) {
        count += odd_is_prime((uint32_t)number);
    }
    return count;
}

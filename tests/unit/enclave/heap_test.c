#include "enclave/memory/heap.h"

#include "small_arena.h"

static struct account owner = {.name = "the owner", .limit = SIZE_MAX};

TEST(heap_serves_rust_from_the_reserve_when_it_refuses_others) {
    DEFER(free_all_pages) void *pages = take_all_pages(&owner);
    assert_null(heap_alloc(5000, 1));
    assert_null(heap_alloc(200 * KIB, 1));
    void *small = heap_alloc_reserved(5000, 1);
    void *large = heap_alloc_reserved(200 * KIB, 1);
    assert_true(is_filled_with(small, 5000, 0) && is_filled_with(large, 200 * KIB, 0));
    heap_free(small);
    heap_free(large);
}

TEST(heap_wastes_at_most_a_quarter_on_a_small_block) {
    for (size_t bytes = 0; bytes <= HEAP_SMALL_MAX_BYTES; bytes++) {
        void *block = heap_alloc(bytes, 1);
        assert_in_range(heap_size_of(block), bytes, bytes + max_u64(16, bytes / 4));
        assert_int_equal((uintptr_t)block % 16, 0);
        heap_free(block);
    }
}

TEST(heap_hands_out_only_zeroed_aligned_blocks_that_do_not_overlap) {
    void *blocks[250] = {0};
    for (int round = 0; round < 40000; round++) {
        uint8_t index = (uint8_t)unit_random(COUNT_OF(blocks));
        if (blocks[index]) {
            assert_true(is_filled_with(blocks[index], heap_size_of(blocks[index]), index + 1));
            heap_free(TAKE(blocks[index]));
            continue;
        }
        size_t bytes = unit_random((size_t)1 << unit_random(16));
        size_t alignment = (size_t)1 << unit_random(13);
        blocks[index] = heap_alloc(bytes, alignment);
        assert_int_equal((uintptr_t)blocks[index] % alignment, 0);
        assert_true(heap_size_of(blocks[index]) >= bytes);
        assert_true(is_filled_with(blocks[index], heap_size_of(blocks[index]), 0));
        fill_with(blocks[index], heap_size_of(blocks[index]), index + 1);
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        heap_free(blocks[i]);
    }
}

TEST(heap_wipes_a_block_as_it_is_freed) {
    void *neighbour = heap_alloc(64, 1);
    uint8_t *secret = memset(heap_alloc(64, 1), 0xAA, 64);
    heap_free(secret);
    // The first word links the free blocks.
    assert_true(is_filled_with(secret + sizeof(void *), 64 - sizeof(void *), 0));
    heap_free(neighbour);
}

TEST(heap_gives_empty_slabs_back_to_the_arena) {
    static void *blocks[4000];
    size_t idle_bytes = arena_usage().used_bytes;
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = heap_alloc(1000, 1);
    }
    assert_true(arena_usage().used_bytes > idle_bytes + 3 * MIB);
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        heap_free(blocks[i * 7 % COUNT_OF(blocks)]);
    }
    assert_true(arena_usage().used_bytes <= idle_bytes + 2 * ARENA_PAGE_BYTES);
}

TEST(heap_charges_large_blocks_to_whoever_asked_for_them) {
    struct account app = {.name = "the app", .limit = MIB};
    heap_set_account(&app);
    void *small = heap_alloc(HEAP_SMALL_MAX_BYTES, 1);
    void *large = heap_alloc(MIB, 1);
    void *refused = heap_alloc(HEAP_SMALL_MAX_BYTES + 1, 1);
    heap_set_account(NULL);
    assert_true(small && large && !refused && app.used == MIB);
    assert_false(heap_extend(large, MIB + 1));
    assert_false(heap_extend(small, HEAP_SMALL_MAX_BYTES + 1));
    heap_free(small);
    heap_free(large);
    assert_int_equal(app.used, 0);
}

TEST(heap_charges_the_runtime_only_within_the_block_that_says_so) {
    heap_set_account(&owner);
    {
        HEAP_RUNTIME_PAYS;
        assert_ptr_equal(heap_account(), ledger_system());
    }
    assert_ptr_equal(heap_account(), &owner);
    heap_set_account(NULL);
}

TEST(heap_refuses_impossible_sizes_and_alignments) {
    assert_null(heap_alloc(SIZE_MAX, 1));
    assert_null(heap_alloc(1, 2 * ARENA_PAGE_BYTES));
}

package cloister;

import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;

/** A reply about collections, documents, tokens or grants. It crosses whole, in two arrays. */
final class Entries {
    record Entry(String name, String id, String tenant, String token, long bytes, Instant time, Access access) {}

    private static final int TEXTS = 4;
    private static final int NUMBERS = 3;

    // Each entry's, and then one of the reply's own.
    private final String[] texts;
    private final long[] numbers;

    Entries(Handle handle, Native.Order order, String collection, String first, String second, int number)
        throws CloisterException {
        byte[] words = Native.pack(collection, first, second);
        Object[] arrays = handle.run(address -> {
            var out = new Object[2];
            Native.manage(address, order.ordinal(), words, number, out);
            return out;
        });
        texts = new String((byte[]) arrays[0], StandardCharsets.UTF_8).split("\0", -1);
        numbers = (long[]) arrays[1];
    }

    <T> List<T> map(Function<Entry, T> convert) {
        return IntStream.range(0, numbers.length / NUMBERS).mapToObj(this::entry).map(convert).toList();
    }

    /** Where the next page starts, or empty. */
    String next() {
        return texts[numbers.length / NUMBERS * TEXTS];
    }

    long removed() {
        return numbers[numbers.length - 1];
    }

    private Entry entry(int index) {
        int text = index * TEXTS;
        int number = index * NUMBERS;
        return new Entry(texts[text], texts[text + 1], texts[text + 2], texts[text + 3], numbers[number],
                         Instant.ofEpochSecond(numbers[number + 1]), Access.values()[(int) numbers[number + 2]]);
    }
}

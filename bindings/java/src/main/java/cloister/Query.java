package cloister;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** What to search for, and what to report. A line matches if any pattern does. */
public final class Query {
    /** As cloister_report in cloister.h. */
    enum Report { LINES, COUNTS, NAMES, OCCURRENCES }

    private static final int FIXED = 1;
    private static final int IGNORE_CASE = 2;
    private static final int WORDS = 4;
    private static final int LINE_NUMBERS = 8;

    private final ByteBuffer patterns;
    private final int[] lengths;
    private int flags;
    private long maxCount;
    private String prefix;
    Report report = Report.LINES;
    int batchEvents = 8192;  // the most that cross at once

    private Query(List<byte[]> encoded, int flags) {
        this.flags = flags;
        lengths = encoded.stream().mapToInt(pattern -> pattern.length).toArray();
        patterns = ByteBuffer.allocateDirect(Math.toIntExact(Arrays.stream(lengths).asLongStream().sum()));
        encoded.forEach(patterns::put);
    }

    /** grep -E */
    public static Query regex(String... patterns) {
        return new Query(Arrays.stream(patterns).map(Native::utf8).toList(), 0);
    }

    /** grep -F */
    public static Query literal(String... patterns) {
        return new Query(Arrays.stream(patterns).map(Native::utf8).toList(), FIXED);
    }

    /** Counts these bytes in each document, without overlaps and with no notion of text. */
    public static Query occurrences(byte[] bytes) {
        return new Query(List.of(bytes), FIXED).report(Report.OCCURRENCES);
    }

    /** grep -i */
    public Query ignoreCase() {
        return flag(IGNORE_CASE);
    }

    /** grep -w */
    public Query words() {
        return flag(WORDS);
    }

    /** grep -n */
    public Query lineNumbers() {
        return flag(LINE_NUMBERS);
    }

    /** grep -c */
    public Query counts() {
        return report(Report.COUNTS);
    }

    /** grep -l */
    public Query names() {
        return report(Report.NAMES);
    }

    /** grep -m */
    public Query maxCount(long count) {
        if (count < 1) {
            throw new IllegalArgumentException("the count must be at least 1");
        }
        maxCount = count;
        return this;
    }

    /** Only documents whose names start with this. */
    public Query prefix(String start) {
        prefix = Objects.requireNonNull(start);
        return this;
    }

    private Query flag(int flag) {
        flags |= flag;
        return this;
    }

    private Query report(Report wanted) {
        if (report != Report.OCCURRENCES) {
            report = wanted;
        }
        return this;
    }

    void start(long address, String collection) throws CloisterException {
        Native.search(address, Native.pack(collection, prefix), patterns, lengths, flags, report.ordinal(), maxCount);
    }
}

package cloister;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Objects;

/**
 * A batch of a search's results, valid only while the sink runs. Each is a matching line; or, for counts, names and
 * occurrences, a document. Reading them makes no native call.
 */
public final class Matches {
    public interface Sink {
        void accept(Matches matches) throws IOException;
    }

    // An event as native.c writes it, and its kinds as in cloister.h.
    private static final int KIND = 0, NUMBER = 1, OFFSET = 2, TEXT_END = 3, FIELDS = 4;
    private static final int DOCUMENT = 1, LINE_PART = 2, LINE = 3, COUNT = 4, END = 5;

    private final boolean hasLines;
    private final long[] events;
    private final int[] eventOf;
    private final String[] documents;
    private ByteBuffer text;
    private int size;

    Matches(Query query) {
        int most = query.batchEvents;
        hasLines = query.report == Query.Report.LINES;
        events = new long[most * FIELDS];
        eventOf = new int[most];
        documents = new String[most];
    }

    public int size() {
        return size;
    }

    public String document(int index) {
        return documents[Objects.checkIndex(index, size)];
    }

    /** A document's count. It is 0 for a line. */
    public long count(int index) {
        long number = field(index, NUMBER);
        return hasLines ? 0 : number;
    }

    /** From 1, or 0 unless the query asks for line numbers. */
    public long lineNumber(int index) {
        long number = field(index, NUMBER);
        return hasLines ? number : 0;
    }

    /** Of the line's first byte. */
    public long offset(int index) {
        return field(index, OFFSET);
    }

    /** A long line comes in parts, each with its number and offset. This is true for all but the last. */
    public boolean continues(int index) {
        return field(index, KIND) == LINE_PART;
    }

    /** The line without its LF or CRLF, as a view of the batch's buffer. */
    public ByteBuffer bytes(int index) {
        return textOf(eventOf[Objects.checkIndex(index, size)]);
    }

    /** Bytes that are not UTF-8 become U+FFFD. A part may end inside a character, so join those as bytes. */
    public String text(int index) {
        return decode(bytes(index));
    }

    Statistics stream(Handle handle, long address, Sink sink) throws IOException {
        text = handle.buffer.asReadOnlyBuffer();
        String document = null;
        Statistics statistics = null;
        while (statistics == null) {
            int count = Native.next(address, handle.buffer, events);
            for (int event = 0; event < count; event++) {
                long kind = events[event * FIELDS + KIND];
                if (kind == DOCUMENT) {
                    document = decode(textOf(event));
                } else if (kind == END) {
                    statistics = Statistics.parse(decode(textOf(event)));
                } else if (hasLines ? kind == LINE || kind == LINE_PART : kind == COUNT) {
                    eventOf[size] = event;
                    documents[size++] = document;
                }
            }
            try {
                if (size > 0) {
                    sink.accept(this);
                }
            } finally {
                size = 0;
            }
            handle.checkCancelled();
        }
        return statistics;
    }

    private long field(int index, int field) {
        return events[eventOf[Objects.checkIndex(index, size)] * FIELDS + field];
    }

    private ByteBuffer textOf(int event) {
        int start = event == 0 ? 0 : (int) events[(event - 1) * FIELDS + TEXT_END];
        return text.slice(start, (int) events[event * FIELDS + TEXT_END] - start);
    }

    private static String decode(ByteBuffer view) {
        var bytes = new byte[view.remaining()];
        view.get(bytes);
        return new String(bytes, StandardCharsets.UTF_8);
    }
}

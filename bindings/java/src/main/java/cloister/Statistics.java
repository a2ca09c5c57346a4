package cloister;

import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a search found and cost, as docs/documents.md describes it. */
public record Statistics(long documents, long matchedDocuments, long matches, long bytes, long batches,
                         long peakFootprintBytes, Duration load, Duration decrypt, Duration search, Duration total) {

    /** The JSON is one flat object of whole numbers. */
    static Statistics parse(String json) {
        return new Statistics(number(json, "documents"), number(json, "matched_documents"), number(json, "matches"),
                              number(json, "bytes"), number(json, "batches"), number(json, "peak_footprint_bytes"),
                              time(json, "load_us"), time(json, "decrypt_us"), time(json, "search_us"),
                              time(json, "total_us"));
    }

    private static long number(String json, String key) {
        Matcher member = Pattern.compile("\"" + key + "\":(\\d{1,18})").matcher(json);
        return member.find() ? Long.parseLong(member.group(1)) : 0;
    }

    private static Duration time(String json, String key) {
        return Duration.of(number(json, key), ChronoUnit.MICROS);
    }
}

package cloister;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Locale;
import java.util.regex.Matcher;

/** Batched against item-by-item crossing, through a real server. An argument names a page to write the table into. */
public final class CrossingBenchmark {
    private interface Work {
        void run() throws IOException;
    }

    private static final int ROUNDS = 5;
    private static final int STORED = 100;
    private static final int LISTED = 1000;
    private static final int LINES = 500_000;

    private CrossingBenchmark() {}

    public static void main(String[] arguments) throws IOException {
        Path folder = Files.createTempDirectory(Server.BUILD, "java-bench");
        var table = new StringBuilder("| Work | Item by item | Batched | Ratio |\n|---|---|---|---|\n");
        try (var server = new Server(folder); var cloister = server.connect()) {
            Documents documents = cloister.createCollection("bench");
            table.append(row("Store %,d documents of 1 KiB", STORED,
                             () -> putEach(documents), () -> putBatch(documents, STORED)));
            putBatch(documents, LISTED);
            table.append(row("List %,d documents", LISTED, () -> list(documents, 1), () -> list(documents, 1000)));
            documents.put("lines", "a line that matches\n".repeat(LINES).getBytes(StandardCharsets.UTF_8));
            table.append(row("Receive %,d matching lines", LINES,
                             () -> search(documents, true), () -> search(documents, false)));
        } finally {
            try (var files = Files.walk(folder)) {
                files.sorted(Comparator.reverseOrder()).forEach(file -> file.toFile().delete());
            }
        }
        table.append(
            "\nMedians of %d rounds after one to warm up, without SGX, on Java %s and %d cores of %s.\n".formatted(
                ROUNDS, Runtime.version().feature(), Runtime.getRuntime().availableProcessors(), processor()));
        System.out.print(table);
        if (arguments.length > 0) {
            Path page = Path.of(arguments[0]);
            Files.writeString(page, Files.readString(page).replaceFirst("(?s)(?<=<!-- figures -->\n).*(?=<!-- end -->)",
                                                                        Matcher.quoteReplacement(table.toString())));
        }
    }

    private static String processor() throws IOException {
        return Files.readString(Path.of("/proc/cpuinfo")).replaceFirst("(?s).*?model name\\s*: ([^\n]*).*", "$1");
    }

    /** The two take turns, so that a busy moment costs both alike. */
    private static String row(String title, int count, Work single, Work batched) throws IOException {
        Work[] ways = {single, batched};
        var times = new double[ways.length][ROUNDS + 1];
        for (int round = 0; round <= ROUNDS; round++) {
            for (int way = 0; way < ways.length; way++) {
                long start = System.nanoTime();
                ways[way].run();
                times[way][round] = (System.nanoTime() - start) / 1e6;
            }
        }
        return String.format(Locale.ROOT, "| " + title + " | %.1f ms | %.1f ms | %.1fx |\n", count, median(times[0]),
                             median(times[1]), median(times[0]) / median(times[1]));
    }

    private static double median(double[] times) {
        return Arrays.stream(times).skip(1).sorted().toArray()[ROUNDS / 2];
    }

    private static void putEach(Documents documents) throws IOException {
        for (int i = 0; i < STORED; i++) {
            documents.put("small/" + i, new byte[1024]);
        }
    }

    private static void putBatch(Documents documents, int count) throws IOException {
        var batch = new Batch();
        for (int i = 0; i < count; i++) {
            batch.add("small/" + i, new byte[1024]);
        }
        documents.put(batch);
    }

    private static void list(Documents documents, int limit) throws IOException {
        long count = 0;
        String after = null;
        do {
            Documents.Page page = documents.list("small/", after, limit);
            count += page.documents().size();
            after = page.next().orElse(null);
        } while (after != null);
        expect(LISTED, count);
    }

    private static void search(Documents documents, boolean isSingly) throws IOException {
        Query query = Query.literal("matches").prefix("lines");
        query.batchEvents = isSingly ? 1 : query.batchEvents;
        long[] count = {0};
        documents.search(query, matches -> {
            for (int i = 0; i < matches.size(); i++) {
                count[0] += matches.bytes(i).get(0) == 'a' ? 1 : 0;
            }
        });
        expect(LINES, count[0]);
    }

    private static void expect(long wanted, long count) {
        if (count != wanted) {
            throw new AssertionError(count + " items instead of " + wanted);
        }
    }
}

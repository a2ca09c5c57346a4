package cloister;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cloister.CloisterException.Kind;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CloisterTest {
    private static final String CLEF = "\uD834\uDD1E";

    private static Server server;
    private static int created;
    private Cloister cloister;
    private String collection;
    private Documents notes;

    @BeforeAll
    static void start(@TempDir Path folder) throws IOException {
        server = new Server(folder);
        server.cli("deploy", Server.BUILD.resolve("examples/hello.wasm").toString());
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @BeforeEach
    void connect() throws IOException {
        cloister = server.connect();
        collection = "notes-" + ++created;
        notes = cloister.createCollection(collection);
    }

    @AfterEach
    void close() {
        cloister.close();
    }

    private static String fails(Kind kind, Executable action) {
        CloisterException failure = assertThrows(CloisterException.class, action);
        assertEquals(kind, failure.kind(), failure.getMessage());
        return failure.getMessage();
    }

    private static byte[] noise(int length) {
        var bytes = new byte[length];
        new Random(length).nextBytes(bytes);
        return bytes;
    }

    private List<String> found(Query query) throws IOException {
        var rows = new ArrayList<String>();
        notes.search(query, matches -> {
            for (int i = 0; i < matches.size(); i++) {
                rows.add(matches.document(i) + ":" + matches.count(i) + ":" + matches.lineNumber(i) + ":" +
                         matches.offset(i) + ":" + matches.text(i));
            }
        });
        return rows;
    }

    private List<String> names() throws IOException {
        return notes.list("").stream().map(Documents.Document::name).toList();
    }

    @Test
    void callsAppsBetweenOtherOperations() throws IOException {
        assertTrue(cloister.call("hello", "hello", "{\"name\":\"" + CLEF + "\"}").contains(CLEF));
        assertEquals(List.of(), names());
        assertTrue(fails(Kind.NOT_FOUND, () -> cloister.call("absent", "hello", "{}")).contains("absent"));
        assertTrue(cloister.call("hello", "hello", "{\"name\":\"Ada\"}").contains("Ada"));
    }

    @Test
    void remoteServerMustBeAsPinned() throws IOException {
        String mrenclave = Pattern.compile("\"mrenclave\":\"(\\w{64})")
                               .matcher(server.cli("verify", "--json"))
                               .results()
                               .findFirst()
                               .orElseThrow()
                               .group(1);
        fails(Kind.UNVERIFIED, () -> Cloister.connect(new Options().url(server.url).allowSimulated()));
        fails(Kind.UNVERIFIED, () -> Cloister.connect(new Options().url(server.url).mrenclave(mrenclave)));
        Options wrong = new Options().url(server.url).allowSimulated().mrenclave("0".repeat(64));
        assertTrue(fails(Kind.UNVERIFIED, () -> Cloister.connect(wrong)).contains("Nothing was sent"));
        try (var remote = Cloister.connect(new Options().url(server.url).allowSimulated().mrenclave(mrenclave))) {
            assertTrue(remote.call("hello", "hello", "{\"name\":\"Ada\"}").contains("Ada"));
            fails(Kind.UNAUTHENTICATED, remote::collections);
        }
    }

    @Test
    void documentsComeBackFromEverySource(@TempDir Path folder) throws IOException {
        byte[] large = noise(2_500_001);
        notes.put("array", large);
        notes.put("stream", new ByteArrayInputStream(large));
        notes.put("file", Files.write(folder.resolve("in"), large));
        notes.put("empty", new byte[0]);
        for (String name : List.of("array", "stream", "file")) {
            assertArrayEquals(large, notes.get(name));
        }
        assertEquals(0, notes.get("empty").length);
        var part = new ByteArrayOutputStream();
        assertEquals(100_000, notes.get("file", 65_000, 100_000, Channels.newChannel(part)));
        assertArrayEquals(Arrays.copyOfRange(large, 65_000, 165_000), part.toByteArray());

        Path out = folder.resolve("out");
        notes.get("file", out);
        fails(Kind.NOT_FOUND, () -> notes.get("absent", out));
        assertArrayEquals(large, Files.readAllBytes(out));
        assertEquals(2, folder.toFile().list().length);
    }

    @Test
    void failedUploadKeepsTheOldDocument() throws IOException {
        notes.put("a", noise(5));
        var broken = new IOException("the disk broke");
        var source = new SequenceInputStream(new ByteArrayInputStream(noise(300_000)), new InputStream() {
            @Override
            public int read() throws IOException {
                throw broken;
            }
        });
        assertSame(broken, assertThrows(IOException.class, () -> notes.put("a", source)));
        var tooShort = Channels.newChannel(new ByteArrayInputStream(noise(10)));
        assertTrue(fails(Kind.FAILED, () -> notes.put("a", tooShort, 12)).contains("2 bytes short"));
        assertArrayEquals(noise(5), notes.get("a"));
    }

    @Test
    void batchIsStoredAndListedInPages() throws IOException {
        var batch = new Batch().add("d/0007", noise(1));
        for (int i = 1200; i-- > 0;) {
            batch.add("d/%04d".formatted(i), noise(i));
        }
        notes.put(batch);
        notes.put(new Batch());
        assertArrayEquals(noise(7), notes.get("d/0007"));
        List<Documents.Document> all = notes.list("d/");
        assertEquals(1200, all.size());
        assertEquals(1199, all.get(1199).bytes());
        Documents.Page page = notes.list("d/001", "d/0015", 2);
        assertEquals(all.subList(16, 18), page.documents());
        assertEquals("d/0017", page.next().orElseThrow());
        notes.remove("d/0000");
        assertEquals(999, notes.removeAll("d/0"));
        assertEquals(200, names().size());
    }

    @Test
    void searchReportsAsGrepDoes() throws IOException {
        notes.put(new Batch().add("a", "One\ntwo\nonerous one\n".getBytes(UTF_8)).add("b", new byte[] {0, -1, 0, -1}));
        assertEquals(List.of("a:0:3:8:onerous one"), found(Query.literal("one").lineNumbers()));
        assertEquals(List.of("a:0:0:0:One"), found(Query.regex("o.e").ignoreCase().words().maxCount(1)));
        assertEquals(List.of("a:2:0:0:", "b:0:0:0:"), found(Query.literal("One", "two").counts()));
        assertEquals(List.of("a:1:0:0:"), found(Query.literal("one").names()));
        assertEquals(List.of("b:2:0:0:"), found(Query.occurrences(new byte[] {0, -1}).prefix("b")));
        Statistics statistics = notes.search(Query.literal("two"), matches -> {});
        assertEquals(List.of(2L, 1L, 24L), List.of(statistics.documents(), statistics.matches(), statistics.bytes()));
        fails(Kind.INVALID, () -> found(Query.regex("(")));
    }

    @Test
    void matchesCrossInBatchesAndLongLinesInParts() throws IOException {
        byte[] text = ("x\n".repeat(20_000) + "x" + CLEF.repeat(400_000) + "\n").getBytes(UTF_8);
        notes.put("a", text);
        var joined = new ByteArrayOutputStream();
        var sink = Channels.newChannel(joined);
        int[] batches = {0};
        notes.search(Query.literal("x"), matches -> {
            batches[0]++;
            for (int i = 0; i < matches.size(); i++) {
                sink.write(matches.bytes(i));
                joined.writeBytes(matches.continues(i) ? new byte[0] : new byte[] {'\n'});
            }
        });
        assertArrayEquals(text, joined.toByteArray());
        assertTrue(batches[0] < 1000, batches[0] + " batches");
    }

    @Test
    void textBeyondTheBasicPlaneIsKept() throws IOException {
        notes.put(CLEF + "/a", ("a " + CLEF).getBytes(UTF_8));
        assertEquals(List.of(CLEF + "/a"), names());
        assertEquals(List.of(CLEF + "/a:0:0:0:a " + CLEF), found(Query.literal(CLEF).prefix(CLEF)));
        assertThrows(IllegalArgumentException.class, () -> notes.get(CLEF.substring(0, 1)));
        assertThrows(IllegalArgumentException.class, () -> notes.remove(CLEF + "/a\0b"));
    }

    @Test
    void tokensAndGrantsAreIssuedListedAndRevoked() throws IOException {
        notes.put("a", noise(3));
        Documents.IssuedToken issued = notes.issueToken(CLEF, Access.READ);
        assertEquals(CLEF, notes.tokens().get(0).label());
        try (var guest = Cloister.connect(new Options().data(server.data).token(issued.token()))) {
            Documents shared = guest.collection(collection);
            fails(Kind.DENIED, () -> shared.put("a", noise(200_000)));
            assertArrayEquals(noise(3), shared.get("a"));
            notes.revokeToken(issued.id());
            fails(Kind.UNAUTHENTICATED, () -> shared.get("a"));
        }
        notes.grant("hello", null, Access.WRITE);
        assertEquals(List.of("hello WRITE"), notes.grants().stream().map(g -> g.app() + " " + g.access()).toList());
        notes.revokeGrant("hello");
        assertEquals(List.of(), notes.grants());
        assertTrue(cloister.collections().stream().anyMatch(each -> each.name().equals(collection)));
        cloister.removeCollection(collection);
        fails(Kind.NOT_FOUND, this::names);
    }

    /** Starts an upload that never ends, and returns once it is under way. */
    private FutureTask<String> endlessUpload() throws InterruptedException {
        var started = new CountDownLatch(1);
        var endless = new InputStream() {
            @Override
            public int read() {
                started.countDown();
                return 0;
            }
        };
        var upload = new FutureTask<>(() -> fails(Kind.CANCELLED, () -> notes.put("endless", endless)));
        new Thread(upload).start();
        started.await();
        return upload;
    }

    @Test
    void cancelFromAnotherThreadEndsOnlyTheOperationUnderWay() throws Exception {
        FutureTask<String> upload = endlessUpload();
        cloister.cancel();
        assertEquals("cancelled", upload.get());
        cloister.cancel();
        assertEquals(List.of(), names());
    }

    @Test
    void sinkMayCancelOrThrowButNotReenter() throws IOException {
        notes.put("a", "x\n".repeat(100_000).getBytes(UTF_8));
        fails(Kind.CANCELLED, () -> notes.search(Query.literal("x"), matches -> cloister.cancel()));
        assertThrows(IllegalStateException.class, () -> notes.search(Query.literal("x"), matches -> names()));
        assertEquals(List.of("a:100000:0:0:"), found(Query.literal("x").counts()));
        fails(Kind.CANCELLED, () -> notes.search(Query.literal("x"), matches -> cloister.close()));
        assertThrows(IllegalStateException.class, this::names);
    }

    @Test
    void closeEndsWhatIsUnderWayAndRefusesLaterUse() throws Exception {
        FutureTask<String> upload = endlessUpload();
        cloister.close();
        assertFalse(upload.get().isEmpty());
        cloister.cancel();
        assertThrows(IllegalStateException.class, cloister::collections);
        assertThrows(IllegalStateException.class, () -> notes.get("a"));
    }
}

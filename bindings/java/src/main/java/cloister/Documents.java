package cloister;

import cloister.Native.Order;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.SelectableChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** One collection. Streams and channels are left open. An upload that fails never leaves part of a document. */
public final class Documents {
    public record Document(String name, long bytes, Instant storedAt) {}

    /** `next` is the `after` of the following page. */
    public record Page(List<Document> documents, Optional<String> next) {}

    public record Token(String id, String label, Access access, Instant issuedAt) {}

    public record IssuedToken(String id, String token) {
        /** Keeps the token out of logs. */
        @Override
        public String toString() {
            return "IssuedToken[id=" + id + "]";
        }
    }

    public record Grant(String app, String appId, String tenant, Access access) {}

    public static final long UNKNOWN_LENGTH = Native.UNKNOWN_LENGTH;

    private final Handle handle;
    private final String collection;

    Documents(Handle handle, String collection) {
        this.handle = handle;
        this.collection = collection;
    }

    /** Stores `length` bytes, or all that come if that is {@link #UNKNOWN_LENGTH}. Fewer are an error. */
    public void put(String name, ReadableByteChannel source, long length) throws IOException {
        requireBlocking(source);
        requireLength(length);
        byte[] words = Native.pack(collection, name);
        long[] left = {length == UNKNOWN_LENGTH ? Long.MAX_VALUE : length};
        handle.run(address -> {
            Native.put(address, words, handle.buffer, () -> {
                ByteBuffer view = handle.buffer.slice(0, (int) Math.min(left[0], handle.buffer.capacity()));
                // Only the source's end may count as the document's.
                while (source.read(view) == 0) {
                    handle.checkCancelled();
                }
                handle.checkCancelled();
                left[0] -= view.position();
                return view.position();
            }, length);
            return null;
        });
    }

    public void put(String name, InputStream source) throws IOException {
        put(name, Channels.newChannel(source), UNKNOWN_LENGTH);
    }

    public void put(String name, Path file) throws IOException {
        try (FileChannel source = FileChannel.open(file)) {
            // A pipe, or a file under /proc, gives 0 whatever it holds.
            long length = Files.size(file);
            put(name, source, length > 0 ? length : UNKNOWN_LENGTH);
        }
    }

    public void put(String name, byte[] contents) throws IOException {
        put(name, Channels.newChannel(new ByteArrayInputStream(contents)), contents.length);
    }

    /** In one crossing and one request. After a failure each document is either old or new. */
    public void put(Batch batch) throws CloisterException {
        byte[] words = Native.pack(collection);
        handle.run(address -> {
            batch.send(address, words);
            return null;
        });
    }

    /** Writes at most `length` bytes from `offset`, and returns how many. After a failure the sink holds a part. */
    public long get(String name, long offset, long length, WritableByteChannel sink) throws IOException {
        requireBlocking(sink);
        requireLength(length);
        if (offset < 0) {
            throw new IllegalArgumentException("the offset is negative");
        }
        byte[] words = Native.pack(collection, name);
        return handle.run(address -> {
            Native.get(address, words, offset, length);
            long total = 0;
            for (int bytes; (bytes = Native.read(address, handle.buffer)) > 0; total += bytes) {
                for (ByteBuffer view = handle.buffer.slice(0, bytes); view.hasRemaining();) {
                    sink.write(view);
                    handle.checkCancelled();
                }
            }
            return total;
        });
    }

    public byte[] get(String name) throws IOException {
        var contents = new ByteArrayOutputStream();
        get(name, 0, UNKNOWN_LENGTH, Channels.newChannel(contents));
        return contents.toByteArray();
    }

    /** The file appears, or is replaced, only once it is whole. Only its owner can read it. */
    public void get(String name, Path file) throws IOException {
        Path draft = Files.createTempFile(file.toAbsolutePath().getParent(), ".cloister-", ".part");
        try {
            try (FileChannel sink = FileChannel.open(draft, StandardOpenOption.WRITE)) {
                get(name, 0, UNKNOWN_LENGTH, sink);
            }
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** Hands the matches to `sink` as they come, in batches. It returns only if the search was complete. */
    public Statistics search(Query query, Matches.Sink sink) throws IOException {
        Objects.requireNonNull(sink);
        return handle.run(address -> {
            query.start(address, collection);
            return new Matches(query).stream(handle, address, sink);
        });
    }

    /** In the byte order of names. `after` is null for the first page, and `limit` is from 1 to 1,000. */
    public Page list(String prefix, String after, int limit) throws CloisterException {
        if (limit < 1) {
            throw new IllegalArgumentException("the limit must be at least 1");
        }
        var entries = new Entries(handle, Order.LIST, collection, prefix, after, limit);
        return new Page(entries.map(entry -> new Document(entry.name(), entry.bytes(), entry.time())),
                        Optional.of(entries.next()).filter(next -> !next.isEmpty()));
    }

    /** All pages. */
    public List<Document> list(String prefix) throws CloisterException {
        var documents = new ArrayList<Document>();
        String after = null;
        do {
            Page page = list(prefix, after, 1000);
            documents.addAll(page.documents());
            after = page.next().orElse(null);
        } while (after != null);
        return documents;
    }

    public void remove(String name) throws CloisterException {
        ask(Order.REMOVE, name);
    }

    /** Returns how many went. The empty prefix removes all. */
    public long removeAll(String prefix) throws CloisterException {
        return ask(Order.REMOVE_PREFIX, Objects.requireNonNull(prefix)).removed();
    }

    /** The token is not shown again. */
    public IssuedToken issueToken(String label, Access access) throws CloisterException {
        return new Entries(handle, Order.ISSUE_TOKEN, collection, label, null, access.ordinal())
            .map(entry -> new IssuedToken(entry.id(), entry.token()))
            .get(0);
    }

    public List<Token> tokens() throws CloisterException {
        return ask(Order.TOKENS, null).map(entry -> new Token(entry.id(), entry.name(), entry.access(), entry.time()));
    }

    public void revokeToken(String id) throws CloisterException {
        ask(Order.REVOKE_TOKEN, id);
    }

    /** `tenant` is null for an app of your own. */
    public void grant(String app, String tenant, Access access) throws CloisterException {
        new Entries(handle, Order.GRANT, collection, app, tenant, access.ordinal());
    }

    public List<Grant> grants() throws CloisterException {
        return ask(Order.GRANTS, null)
            .map(entry -> new Grant(entry.name(), entry.id(), entry.tenant(), entry.access()));
    }

    public void revokeGrant(String app) throws CloisterException {
        ask(Order.REVOKE_GRANT, app);
    }

    private Entries ask(Order order, String item) throws CloisterException {
        return new Entries(handle, order, collection, item, null, 0);
    }

    private static void requireLength(long length) {
        if (length < UNKNOWN_LENGTH) {
            throw new IllegalArgumentException("the length is negative");
        }
    }

    private static void requireBlocking(Object channel) {
        if (Objects.requireNonNull(channel) instanceof SelectableChannel selectable && !selectable.isBlocking()) {
            throw new IllegalArgumentException("the channel must be in blocking mode");
        }
    }
}

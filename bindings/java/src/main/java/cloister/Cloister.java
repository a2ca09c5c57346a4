package cloister;

import cloister.Native.Order;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/**
 * An attested connection to a server. Threads may share it, and take turns. It outlives any failure: when it has to, it
 * connects and attests again.
 */
public final class Cloister implements AutoCloseable {
    public record CollectionInfo(String name, String id, Instant createdAt) {}

    private final Handle handle;

    private Cloister(Handle handle) {
        this.handle = handle;
    }

    /** Has the server attest, before which it is sent nothing but a challenge. */
    public static Cloister connect(Options options) throws CloisterException {
        return new Cloister(new Handle(options));
    }

    /** Calls an app's function with a JSON object of its arguments, and returns the result as JSON. */
    public String call(String app, String function, String arguments) throws CloisterException {
        byte[] words = Native.pack(app, function, arguments);
        byte[] result = handle.run(address -> Native.call(address, words));
        return new String(result, StandardCharsets.UTF_8);
    }

    /** A collection that exists stays as it is. */
    public Documents createCollection(String name) throws CloisterException {
        new Entries(handle, Order.CREATE, name, null, null, 0);
        return collection(name);
    }

    /** Sends nothing, so a wrong name shows only when it is used. */
    public Documents collection(String name) {
        return new Documents(handle, Objects.requireNonNull(name));
    }

    public List<CollectionInfo> collections() throws CloisterException {
        return new Entries(handle, Order.COLLECTIONS, null, null, null, 0)
            .map(entry -> new CollectionInfo(entry.name(), entry.id(), entry.time()));
    }

    /** With its key, documents, tokens and grants. */
    public void removeCollection(String name) throws CloisterException {
        new Entries(handle, Order.DESTROY, name, null, null, 0);
    }

    /** For any thread: the operation under way, if there is one, fails with the kind CANCELLED. */
    public void cancel() {
        handle.cancel();
    }

    /** Cancels the operation under way and waits for it. Any later use throws IllegalStateException. */
    @Override
    public void close() {
        handle.close();
    }
}

package cloister;

import java.io.IOException;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** Owns the native handle: one operation has it at a time, and it is never freed under one. */
final class Handle {
    interface Operation<T, E extends IOException> {
        T run(long address) throws E;
    }

    private static final int BUFFER_BYTES = 1 << 20;
    private static final long CANCEL_AGAIN_MS = 10;
    private static final Cleaner CLEANER = Cleaner.create();

    /** What data crosses in. It belongs to the operation under way. */
    final ByteBuffer buffer = ByteBuffer.allocateDirect(BUFFER_BYTES);

    private final ReentrantLock turn = new ReentrantLock();
    private final long address;
    private final Cleaner.Cleanable release;
    private volatile boolean isClosed;
    private volatile boolean isCancelled;
    private boolean isFreed;  // guarded by this

    Handle(Options options) throws CloisterException {
        long connected = options.connect();
        address = connected;
        release = CLEANER.register(this, () -> Native.close(connected));
    }

    <T, E extends IOException> T run(Operation<T, E> operation) throws E {
        if (turn.isHeldByCurrentThread()) {
            throw new IllegalStateException("a callback may not use the connection that calls it; open another");
        }
        turn.lock();
        try {
            isCancelled = false;
            if (isClosed) {
                throw new IllegalStateException("the connection is closed");
            }
            try {
                return operation.run(address);
            } finally {
                Native.stop(address);
            }
        } finally {
            if (isClosed) {
                free();
            }
            turn.unlock();
            Reference.reachabilityFence(this);
        }
    }

    /** For between callbacks: the library notices a cancellation only when it next turns to the network. */
    void checkCancelled() throws CloisterException {
        if (isCancelled) {
            throw new CloisterException(CloisterException.Kind.CANCELLED, "cancelled");
        }
    }

    synchronized void cancel() {
        isCancelled = true;
        if (!isFreed) {
            Native.cancel(address);
        }
    }

    void close() {
        isClosed = true;
        cancel();
        if (turn.isHeldByCurrentThread()) {
            return;  // from a callback, whose operation frees it
        }
        boolean wasInterrupted = false;
        for (boolean hasTurn = turn.tryLock(); !hasTurn;) {
            // An operation that was only about to start has missed the last one.
            cancel();
            try {
                hasTurn = turn.tryLock(CANCEL_AGAIN_MS, TimeUnit.MILLISECONDS);
            } catch (InterruptedException interruption) {
                wasInterrupted = true;
            }
        }
        free();
        turn.unlock();
        if (wasInterrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void free() {
        isFreed = true;
        release.clean();
    }
}

package cloister;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** Small documents gathered in one direct buffer, to be stored together. Of two with one name, the later counts. */
public final class Batch {
    public static final int MAX_BYTES = 1 << 30;

    // The methods are synchronized, since native code trusts that these three agree.
    private ByteBuffer buffer = ByteBuffer.allocateDirect(1 << 16);
    private int[] lengths = new int[64];  // of each name, and of the contents after it
    private int count;

    public Batch add(String name, byte[] contents) {
        return add(name, ByteBuffer.wrap(contents));
    }

    /** Copies what remains of `contents`, and leaves its position alone. */
    public synchronized Batch add(String name, ByteBuffer contents) {
        byte[] encoded = Native.utf8(name);
        ByteBuffer view = contents.slice();
        makeRoom((long) buffer.position() + encoded.length + view.capacity());
        buffer.put(encoded).put(view);
        lengths[2 * count] = encoded.length;
        lengths[2 * count + 1] = view.capacity();
        count++;
        return this;
    }

    public synchronized int size() {
        return count;
    }

    /** Of names and contents. */
    public synchronized int bytes() {
        return buffer.position();
    }

    /** Keeps the memory, for the next documents. */
    public synchronized void clear() {
        buffer.clear();
        count = 0;
    }

    synchronized void send(long address, byte[] words) throws CloisterException {
        Native.putBatch(address, words, buffer, lengths, count);
    }

    private void makeRoom(long bytes) {
        if (bytes > MAX_BYTES) {
            throw new IllegalArgumentException("a batch holds at most 1 GiB; put it and clear it first");
        }
        if (bytes > buffer.capacity()) {
            long capacity = Math.min(Math.max(bytes, 2L * buffer.capacity()), MAX_BYTES);
            buffer = ByteBuffer.allocateDirect((int) capacity).put(buffer.flip());
        }
        if (2 * count == lengths.length) {
            lengths = Arrays.copyOf(lengths, 2 * lengths.length);
        }
    }
}

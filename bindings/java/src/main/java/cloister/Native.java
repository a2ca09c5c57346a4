package cloister;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** The other half of native.c. The jar's two libraries are loaded when this class is first used. */
final class Native {
    /** As in native.c. */
    enum Order {
        COLLECTIONS,
        CREATE,
        DESTROY,
        LIST,
        REMOVE,
        REMOVE_PREFIX,
        ISSUE_TOKEN,
        TOKENS,
        REVOKE_TOKEN,
        GRANT,
        GRANTS,
        REVOKE_GRANT
    }

    /** Puts an upload's next bytes at the start of its buffer, and returns how many: 0 after the last. */
    interface Refill {
        int refill() throws IOException;
    }

    static final long UNKNOWN_LENGTH = -1;

    static {
        String platform = System.getProperty("os.name") + " on " + System.getProperty("os.arch");
        if (!platform.equals("Linux on amd64")) {
            throw new UnsatisfiedLinkError("this jar is for Linux on amd64, not " + platform);
        }
        try {
            // Only its owner can write in this folder, so nobody can swap a library before it is loaded.
            Path folder = Files.createTempDirectory("cloister");
            try {
                load(folder, "libcloister.so");
                load(folder, "libcloister_jni.so");
            } finally {
                Files.delete(folder);
            }
        } catch (IOException cause) {
            throw new UnsatisfiedLinkError("cannot unpack the native libraries into java.io.tmpdir: " + cause);
        }
    }

    private Native() {}

    private static void load(Path folder, String name) throws IOException {
        Path file = folder.resolve(name).toAbsolutePath();
        try (InputStream library = Native.class.getResourceAsStream("linux-amd64/" + name)) {
            if (library == null) {
                throw new UnsatisfiedLinkError("the jar lacks " + name + "; build it with `make java`");
            }
            Files.copy(library, file);
            System.load(file.toString());
        } finally {
            Files.deleteIfExists(file);
        }
    }

    /** String.getBytes would turn half a surrogate pair into a question mark, and so name something else. */
    static byte[] utf8(String text) {
        for (int i = 0; i < text.length(); i += Character.charCount(text.codePointAt(i))) {
            if (Character.getType(text.codePointAt(i)) == Character.SURROGATE) {
                throw new IllegalArgumentException("the text holds half a surrogate pair, at index " + i);
            }
        }
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** The strings of one call, of which any may be null, as native.c reads them. */
    static byte[] pack(String... words) {
        var packed = new ByteArrayOutputStream();
        for (String word : words) {
            if (word != null) {
                if (word.indexOf('\0') >= 0) {
                    throw new IllegalArgumentException("the text holds a NUL, at index " + word.indexOf('\0'));
                }
                packed.write(1);
                packed.writeBytes(utf8(word));
            }
            packed.write(0);
        }
        return packed.toByteArray();
    }

    /** For native.c. */
    static CloisterException failure(int status, byte[] message) {
        return new CloisterException(CloisterException.Kind.values()[status - 1],
                                     new String(message, StandardCharsets.UTF_8));
    }

    static native long connect(byte[] options, int count) throws CloisterException;

    static native void close(long handle);

    static native void cancel(long handle);

    static native void stop(long handle);

    static native byte[] call(long handle, byte[] words) throws CloisterException;

    static native void manage(long handle, int order, byte[] words, int number, Object[] out) throws CloisterException;

    static native void put(long handle, byte[] words, ByteBuffer buffer, Refill refill, long length) throws IOException;

    static native void putBatch(long handle, byte[] words, ByteBuffer buffer, int[] lengths, int count)
        throws CloisterException;

    static native void get(long handle, byte[] words, long offset, long length) throws CloisterException;

    static native int read(long handle, ByteBuffer buffer) throws CloisterException;

    static native void search(long handle, byte[] words, ByteBuffer patterns, int[] lengths, int flags, int report,
                              long maxCount) throws CloisterException;

    static native int next(long handle, ByteBuffer text, long[] events) throws CloisterException;
}

package cloister;

import java.io.IOException;

/** A failure, with the message that the command line would print. The connection can be used again. */
public final class CloisterException extends IOException {
    private static final long serialVersionUID = 1;

    /** As cloister_status in cloister.h, which describes them. */
    public enum Kind {
        FAILED,
        INVALID,
        LIMIT,
        BUSY,
        NOT_FOUND,
        CONFLICT,
        UNAUTHENTICATED,
        DENIED,
        LOCKED,
        TIMEOUT,
        CANCELLED,
        DISCONNECTED,
        UNVERIFIED
    }

    private final Kind kind;

    CloisterException(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }
}

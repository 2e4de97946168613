package client;

/** Trying again would not help, as it may after an IOException. */
public final class FatalException extends Exception {
    private static final long serialVersionUID = 1;

    FatalException(String message) {
        super(message);
    }
}

package client;

import static client.Messages.decode;
import static client.Messages.reportError;
import static client.Messages.text;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Iterator;
import java.util.function.UnaryOperator;

/** Plays over standard input and output, as a program that turnstone has started. */
public final class Stdio {
    private Stdio() {}

    /** The player takes a message, and gives the reply, or null if none is due. */
    public static void play(JsonObject flags, UnaryOperator<JsonObject> player)
            throws UsageException, FatalException {
        if (flags.has("lobby") || flags.has("matches") || Flags.practiceTable(flags) != null
                || isAtTerminal()) {
            throw new UsageException("to play, add `--server HOST:PORT`, such as "
                    + "`--server 127.0.0.1:7878 --bots random`. "
                    + "Without --server, it exchanges JSON "
                    + "on standard input and output. See --help.");
        }
        // Replies keep the real standard output to themselves, so that println cannot garble them.
        PrintStream replies = System.out;
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        System.setIn(new NoKeyboard());
        Timeouts.showPlaceWhenStopped();
        Iterator<String> lines = input.lines().filter(line -> !line.isBlank()).iterator();
        while (lines.hasNext()) {
            JsonObject message = decode(lines.next());
            if (text(message, "type").equals("error")) {
                reportError(message, false);
            }
            JsonObject reply = player.apply(message);
            if (reply != null) {
                replies.println(reply);
            }
        }
    }

    /** Takes the place of System.in, where a read would wait until the time ran out. */
    private static final class NoKeyboard extends InputStream {
        @Override
        public int read() {
            // A Scanner would hide an IOException.
            throw new IllegalStateException("the program asked for keyboard input, but System.in "
                    + "carries the match. Reading it works with --server HOST");
        }
    }

    private static boolean isAtTerminal() {
        // Java 22 to 24 would otherwise supply a console even for a pipe.
        System.setProperty("jdk.console", "java.base");
        return System.console() != null;
    }
}

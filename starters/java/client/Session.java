package client;

import static client.Messages.isTrue;
import static client.Messages.message;
import static client.Messages.reportError;
import static client.Messages.text;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
import javax.net.ssl.SSLSocketFactory;

/** A stay on a server, carried over one connection after another. */
public final class Session {
    private static final long FIRST_PAUSE_MS = 50;
    private static final long LONGEST_PAUSE_MS = 2000;

    private final JsonObject flags;
    private final UnaryOperator<JsonObject> player;
    private final String server;
    private final InetSocketAddress address;
    private final SSLSocketFactory tls;
    private final JsonObject table;
    private final String lobby;
    private final Set<String> ended = new HashSet<>();
    private JsonObject start = new JsonObject();
    private String secret;
    private boolean welcomed;
    private boolean joined;

    /** The player takes a message, and gives the reply, or null if none is due. */
    public Session(JsonObject flags, UnaryOperator<JsonObject> player) throws UsageException {
        this.flags = flags;
        this.player = new Timeouts(player)::answer;
        server = text(flags, "server");
        address = Connection.splitAddress(server);
        tls = Tls.factory(flags);
        table = Flags.practiceTable(flags);
        String unique = String.format("practice-%08x", ThreadLocalRandom.current().nextInt());
        lobby = flags.has("lobby") ? text(flags, "lobby") : table == null ? "tsuro" : unique;
    }

    public void play() throws FatalException {
        long retry = flags.get("retry").getAsLong();
        long lostAt = 0;
        long pause = FIRST_PAUSE_MS;
        while (true) {
            welcomed = false;
            try (Connection connection =
                    new Connection(address.getHostString(), address.getPort(), tls)) {
                connection.upgrade(server);
                converse(connection);
                return;
            } catch (IOException error) {
                String why = error.getMessage();
                if (flags.has("matches") && matchesLeft() == 0) {
                    return;
                }
                if (welcomed) {
                    System.err.printf("warning: lost the connection to %s: %s; reconnecting%n",
                            server, why);
                    lostAt = System.nanoTime();
                    pause = FIRST_PAUSE_MS;
                } else if (secret == null) {
                    throw new FatalException("cannot reach " + server + ": " + why
                            + "; is `turnstone serve` running there?");
                } else if (System.nanoTime() - lostAt >= TimeUnit.SECONDS.toNanos(retry)) {
                    throw new FatalException(
                            "could not reconnect to " + server + " in " + retry + " s: " + why);
                }
            }
            // At random, so that a whole class does not come back in the same instant.
            long millis = ThreadLocalRandom.current().nextLong(pause / 2, pause);
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
            pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
        }
    }

    private void converse(Connection connection) throws IOException, FatalException {
        // A `ping` before `hello` asks the server whether it accepts a token without TLS.
        boolean isAsking = hello().has("token") && tls == null && !connection.isLoopback();
        connection.send(isAsking ? message("ping") : hello());
        while (true) {
            JsonObject message = connection.receive();
            if (isAsking && text(message, "type").equals("pong")) {
                isAsking = false;
                connection.send(hello());
            }
            if (text(message, "type").equals("bye")) {
                String reason = text(message, "reason");
                if (reason.equals("shutdown")) {
                    throw new IOException("the server is stopping");
                }
                if (reason.equals("replaced")) {
                    throw new FatalException(
                            "replaced: another connection used your token or session");
                }
                return;
            }
            JsonObject reply = answer(message);
            if (reply != null) {
                connection.send(reply);
            }
        }
    }

    private JsonObject answer(JsonObject message) throws FatalException {
        String type = text(message, "type");
        if (type.equals("welcome")) {
            System.err.println("connected as " + text(message, "name"));
            welcomed = true;
            secret = text(message, "session");
            joined = joined && isTrue(message, "resumed");
            return joined ? null : join();
        }
        if (type.equals("joined")) {
            String lobby = text(message, "lobby");
            System.err.println("joined " + lobby + "; waiting for a match to start");
            joined = true;
        } else if (type.equals("start")) {
            start = message;
        } else if (type.equals("error")) {
            reportError(message, !(welcomed && joined));
        } else if (type.equals("end") && ended.add(text(message, "match"))) {
            showResult(message);
        }
        return player.apply(message);
    }

    private JsonObject hello() {
        JsonObject hello = message("hello");
        hello.addProperty("protocol", 1);
        hello.add("name", flags.get("name"));
        if (!text(flags, "token").isEmpty()) {
            hello.add("token", flags.get("token"));
        }
        if (secret != null) {
            hello.addProperty("resume", secret);
        }
        return hello;
    }

    private JsonObject join() {
        JsonObject join = message("join");
        join.addProperty("lobby", lobby);
        if (flags.has("matches")) {
            join.addProperty("matches", matchesLeft());
        }
        if (table != null) {
            join.add("table", table);
        }
        if (flags.has("seat")) {
            join.add("seat", flags.get("seat"));
        }
        return join;
    }

    private long matchesLeft() {
        return flags.get("matches").getAsLong() - ended.size();
    }

    private void showResult(JsonObject end) {
        String outcome = isTrue(end, "void") ? "void" : text(end, "outcome");
        System.out.println("match " + text(end, "match") + ": " + outcome);
        boolean seated = text(start, "match").equals(text(end, "match"));
        for (JsonElement element : end.getAsJsonArray("results")) {
            JsonObject result = element.getAsJsonObject();
            int seat = result.get("seat").getAsInt();
            boolean ours = seated && start.get("seat").getAsInt() == seat;
            String fault = text(result, "fault");
            String detail = text(result, "detail");
            System.out.printf("%s seat %s, %s: rank %s%s%s%n",
                    ours ? ">" : " ", seat, text(result, "name"), text(result, "rank"),
                    fault.isEmpty() ? "" : ", " + fault, detail.isEmpty() ? "" : ": " + detail);
        }
        if (!text(end, "replay").isEmpty()) {
            System.out.println("replay: " + text(end, "replay"));
        }
    }
}

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManagerFactory;

/** Carries an agent to a Turnstone server, or over standard input and output. Start at run. */
public final class Turnstone {
    private static final int DEFAULT_PORT = 7878;
    private static final int LONGEST_LINE = 1 << 20;
    // After this long a quiet we send a ping, and after as long again the connection is dead.
    private static final int PATIENCE_MS = 5000;
    private static final long FIRST_PAUSE_MS = 50;
    private static final long LONGEST_PAUSE_MS = 2000;
    private static final List<String> EVENT_KINDS = List.of("moved", "out", "dealt", "void");
    private static final List<String> TEXT_FLAGS =
            List.of("server", "ca", "lobby", "name", "token", "game", "bots");
    private static final List<String> NUMBER_FLAGS =
            List.of("matches", "retry", "size", "k", "seats", "seat", "init-ms", "turn-ms", "seed");
    private static final List<String> TABLE_FLAGS =
            List.of("game", "size", "k", "seats", "bots", "init-ms", "turn-ms", "seed");
    private static final Gson GSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create();

    private static final String HELP = """
            A Turnstone agent. With no --server, it plays over standard input and output.

              --server ADDR    HOST[:PORT] or tls://HOST[:PORT] (default port: 7878)
              --ca FILE        trust these PEM certificates, and not the usual ones
              --lobby NAME     the lobby to join (default: tsuro)
              --name NAME      the name to play under
              --token TOKEN    an entrant's token (default: TURNSTONE_TOKEN)
              --matches N      stop after this many matches (default: play on)
              --retry SECONDS  how long to go on trying after a lost connection (default: 120)
              --help           print this

            Practice table (any of these opens one):
              --game GAME      tsuro, ttt or ttt-simultaneous (default: tsuro)
              --size N         the board's side
              --k N            tic-tac-toe: how many in a row win
              --seats N        how many play (default: 2, or one more than the bots)
              --bots NAMES     house bots, such as safe,minimax
              --seat N         the seat to ask for, from 0
              --init-ms MS     the time to get ready
              --turn-ms MS     the time for each move
              --seed N         makes the deals and the seating repeat
            """;

    private Turnstone() {}

    /** What is fixed for a match. The setup has size, and deck and starts or else k. */
    public record Start(String match, String game, int seat, List<String> players,
            int initMs, int turnMs, int graceMs, JsonObject setup) {}

    /** All that your seat may know, the legal moves, and the time that you have to pick one. */
    public record Turn(JsonObject view, List<JsonObject> legal, int timeMs, int overtimeMs) {}

    /** Plays one match. It has {@code start.initMs()} in which to be built. */
    public interface Agent {
        /** Returns one of {@code turn.legal()}. */
        JsonObject choose(Turn turn);

        /** Told each event once, in order. Its kind is moved, out, dealt or void. */
        default void hear(JsonObject event) {}

        /** Told how the match ended. */
        default void finish(JsonObject end) {}
    }

    /** A whole program: reads the flags, and plays each match with an agent from newAgent. */
    public static void run(String[] args, String name, Function<Start, Agent> newAgent) {
        System.setOut(new PrintStream(System.out, true, UTF_8));
        System.setErr(new PrintStream(System.err, true, UTF_8));
        try {
            JsonObject flags = readFlags(args, name);
            if (flags.has("help")) {
                System.out.print(HELP);
            } else if (flags.has("server")) {
                new Session(flags, new Player(newAgent)).play();
            } else {
                playOnStdio(flags, new Player(newAgent));
            }
        } catch (UsageException | FatalException error) {
            System.err.println("error: " + error.getMessage());
            System.exit(error instanceof UsageException ? 2 : 1);
        }
    }

    /** The command line is wrong. */
    private static final class UsageException extends Exception {
        private static final long serialVersionUID = 1;

        UsageException(String message) {
            super(message);
        }
    }

    /** Trying again would not help, as it may after an IOException. */
    private static final class FatalException extends Exception {
        private static final long serialVersionUID = 1;

        FatalException(String message) {
            super(message);
        }
    }

    /** A field as text, which is empty if the field is missing or null. */
    private static String text(JsonObject object, String key) {
        JsonElement field = object.get(key);
        return field == null || field.isJsonNull() ? "" : field.getAsString();
    }

    private static boolean isTrue(JsonObject object, String key) {
        return text(object, key).equals("true");
    }

    private static JsonObject message(String type) {
        JsonObject message = new JsonObject();
        message.addProperty("type", type);
        return message;
    }

    private static JsonObject decode(String line) throws FatalException {
        try {
            JsonElement message = JsonParser.parseString(line);
            if (message.isJsonObject() && message.getAsJsonObject().has("type")) {
                return message.getAsJsonObject();
            }
        } catch (JsonParseException ignored) {
            // Reported below, like JSON of the wrong shape.
        }
        String opening = GSON.toJson(line.substring(0, Math.min(80, line.length())));
        throw new FatalException("this is not a Turnstone message: " + opening);
    }

    private static void reportError(JsonObject error, boolean refused) throws FatalException {
        String said = "the server says " + text(error, "code") + ": " + text(error, "message");
        if (refused || isTrue(error, "fatal")) {
            throw new FatalException(said);
        }
        System.err.println("warning: " + said);
    }

    /** Hands each match to an agent, and hides from it what a reconnect repeats. */
    private static final class Player {
        private final Function<Start, Agent> newAgent;
        private Agent agent;
        private Start start;
        private int eventsHeard;
        private int eventsToSkip;
        private JsonObject lastMove;

        Player(Function<Start, Agent> newAgent) {
            this.newAgent = newAgent;
        }

        /** The reply, or null if none is due. */
        JsonObject answer(JsonObject message) {
            String type = text(message, "type");
            if (type.equals("start")) {
                return begin(message);
            }
            if (agent == null) {
                return null;
            }
            if (type.equals("turn")) {
                return move(message);
            }
            if (type.equals("event") && EVENT_KINDS.contains(text(message, "kind"))) {
                if (eventsToSkip > 0) {
                    eventsToSkip--;
                } else {
                    eventsHeard++;
                    agent.hear(message);
                }
            } else if (type.equals("end") && isOurMatch(message)) {
                agent.finish(message);
                agent = null;
            }
            return null;
        }

        boolean isOurMatch(JsonObject message) {
            return start != null && start.match().equals(text(message, "match"));
        }

        private JsonObject begin(JsonObject request) {
            if (isTrue(request, "resumed") && isOurMatch(request)) {
                eventsToSkip = eventsHeard;
            } else {
                eventsHeard = 0;
                eventsToSkip = 0;
                lastMove = null;
                start = GSON.fromJson(request, Start.class);
                agent = newAgent.apply(start);
            }
            JsonObject ready = message("ready");
            ready.add("id", request.get("id"));
            return ready;
        }

        private JsonObject move(JsonObject request) {
            // The same id again means that our move was lost on the way.
            if (lastMove == null || !lastMove.get("id").equals(request.get("id"))) {
                lastMove = message("move");
                lastMove.add("id", request.get("id"));
                lastMove.add("move", agent.choose(GSON.fromJson(request, Turn.class)));
            }
            return lastMove;
        }
    }

    private static void playOnStdio(JsonObject flags, Player player)
            throws UsageException, FatalException {
        if (flags.has("lobby") || flags.has("matches") || practiceTable(flags) != null
                || isAtTerminal()) {
            throw new UsageException("to play, add `--server HOST:PORT`, such as "
                    + "`--server 127.0.0.1:7878 --bots random`. With no --server this speaks JSON "
                    + "on standard input and output. See --help.");
        }
        // Replies keep the real standard output to themselves, so that println cannot garble them.
        PrintStream replies = System.out;
        System.setOut(System.err);
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        Iterator<String> lines = input.lines().filter(line -> !line.isBlank()).iterator();
        while (lines.hasNext()) {
            JsonObject message = decode(lines.next());
            if (text(message, "type").equals("error")) {
                reportError(message, false);
            }
            JsonObject reply = player.answer(message);
            if (reply != null) {
                replies.println(reply);
            }
        }
    }

    private static boolean isAtTerminal() {
        // Java 22 to 24 would otherwise supply a console even for a pipe.
        System.setProperty("jdk.console", "java.base");
        return System.console() != null;
    }

    /** One socket, as messages. */
    private static final class Connection implements AutoCloseable {
        private final Socket socket;
        private final InputStream input;

        Connection(String host, int port, SSLSocketFactory tls) throws IOException, FatalException {
            Socket plain = dial(host, port);
            plain.setSoTimeout(PATIENCE_MS);
            // Else a small message may be held back, on our clock, to be sent with the next.
            plain.setTcpNoDelay(true);
            socket = tls == null ? plain : secure(tls.createSocket(plain, host, port, true), host);
            input = new BufferedInputStream(socket.getInputStream());
        }

        /** A name such as localhost has two addresses, and the server may listen on only one. */
        private static Socket dial(String host, int port) throws IOException {
            IOException failure = null;
            for (InetAddress address : InetAddress.getAllByName(host)) {
                Socket attempt = new Socket();
                try {
                    attempt.connect(new InetSocketAddress(address, port), PATIENCE_MS);
                    return attempt;
                } catch (IOException error) {
                    attempt.close();
                    failure = Objects.requireNonNullElse(failure, error);
                }
            }
            throw failure;
        }

        private static Socket secure(Socket layered, String host)
                throws IOException, FatalException {
            SSLSocket tls = (SSLSocket) layered;
            SSLParameters parameters = tls.getSSLParameters();
            // Without this, Java takes a certificate that was made for any other host.
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            tls.setSSLParameters(parameters);
            try {
                tls.startHandshake();
                // The handshake skips the dates of a certificate that --ca itself holds.
                ((X509Certificate) tls.getSession().getPeerCertificates()[0]).checkValidity();
                return tls;
            } catch (CertificateException error) {
                tls.close();
                throw refusal(host, error);
            } catch (IOException error) {
                tls.close();
                if (error.getCause() instanceof CertificateException) {
                    throw refusal(host, error);
                }
                if (error instanceof SSLException && !(error.getCause() instanceof IOException)) {
                    throw new FatalException("that port of " + host + " does not seem to speak "
                            + "TLS (" + error.getMessage() + "); try it without tls://");
                }
                throw error;
            }
        }

        private static FatalException refusal(String host, Throwable error) {
            if (error.getCause() != null) {
                return refusal(host, error.getCause());
            }
            boolean expired = error instanceof CertificateExpiredException;
            return new FatalException("the certificate of " + host + " is refused: "
                    + (expired ? "it has expired" : error.getMessage())
                    + "; check the address, or give your class's authority with --ca FILE");
        }

        void send(JsonObject message) {
            try {
                socket.getOutputStream().write((message + "\n").getBytes(UTF_8));
            } catch (IOException ignored) {
                // receive will report the failure, after any last words that explain it.
            }
        }

        JsonObject receive() throws IOException, FatalException {
            // Not readLine, which loses half a line when a read times out.
            ByteArrayOutputStream line = new ByteArrayOutputStream();
            for (int next = readByte(); next != '\n'; next = readByte()) {
                if (next < 0) {
                    throw new IOException("it closed the connection");
                }
                if (line.size() > LONGEST_LINE) {
                    throw new FatalException(
                            "this is not a Turnstone message: a line of over 1 MiB");
                }
                line.write(next);
            }
            return decode(line.toString(UTF_8));
        }

        private int readByte() throws IOException {
            try {
                return input.read();
            } catch (SocketTimeoutException quiet) {
                send(message("ping"));
                return input.read();
            }
        }

        @Override
        public void close() {
            try {
                // Closing TLS waits this long for the other side's goodbye.
                socket.setSoTimeout(1);
                socket.close();
            } catch (IOException ignored) {
                // A goodbye that cannot be sent is no reason to reconnect.
            }
        }
    }

    /** A stay on a server, carried over one connection after another. */
    private static final class Session {
        private final JsonObject flags;
        private final Player player;
        private final String server;
        private final InetSocketAddress address;
        private final SSLSocketFactory tls;
        private final JsonObject table;
        private final String lobby;
        private final Set<String> ended = new HashSet<>();
        private String secret;
        private boolean welcomed;
        private boolean joined;

        Session(JsonObject flags, Player player) throws UsageException {
            this.flags = flags;
            this.player = player;
            server = text(flags, "server");
            address = splitAddress(server);
            tls = tlsFactory(flags);
            table = practiceTable(flags);
            String unique = "practice-%08x".formatted(ThreadLocalRandom.current().nextInt());
            lobby = flags.has("lobby") ? text(flags, "lobby") : table == null ? "tsuro" : unique;
        }

        void play() throws FatalException {
            long retry = flags.get("retry").getAsLong();
            long lostAt = 0;
            long pause = FIRST_PAUSE_MS;
            while (true) {
                welcomed = false;
                try (Connection connection =
                        new Connection(address.getHostString(), address.getPort(), tls)) {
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
                                "could not get back to " + server + " in " + retry + " s: " + why);
                    }
                }
                // At random, so that a whole class does not come back in the same instant.
                long millis = ThreadLocalRandom.current().nextLong(pause / 2, pause);
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
                pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
            }
        }

        private void converse(Connection connection) throws IOException, FatalException {
            connection.send(hello());
            while (true) {
                JsonObject message = connection.receive();
                if (text(message, "type").equals("bye")) {
                    String reason = text(message, "reason");
                    if (reason.equals("shutdown")) {
                        throw new IOException("the server is stopping");
                    }
                    if (reason.equals("replaced")) {
                        throw new FatalException(
                                "replaced: another connection took this one's place");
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
                System.err.println("joined " + text(message, "lobby") + "; waiting for a table");
                joined = true;
            } else if (type.equals("error")) {
                reportError(message, !(welcomed && joined));
            } else if (type.equals("end") && ended.add(text(message, "match"))) {
                showResult(message);
            }
            return player.answer(message);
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
            for (JsonElement element : end.getAsJsonArray("results")) {
                JsonObject result = element.getAsJsonObject();
                int seat = result.get("seat").getAsInt();
                boolean ours = player.isOurMatch(end) && player.start.seat() == seat;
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

    private static InetSocketAddress splitAddress(String server) throws UsageException {
        if (server.matches("wss?://.*")) {
            throw new UsageException("this starter has no WebSocket, but `turnstone connect` can "
                    + "carry it: turnstone connect \"sh run.sh\" --server " + server);
        }
        Matcher parts = Pattern.compile("(?:tcp://|tls://)?(?:\\[(.+)]|([^:/]+))(?::(\\d{1,5}))?")
                .matcher(server);
        if (parts.matches()) {
            String host = Objects.requireNonNullElse(parts.group(1), parts.group(2));
            int port = parts.group(3) == null ? DEFAULT_PORT : Integer.parseInt(parts.group(3));
            if (port <= 65535) {
                return InetSocketAddress.createUnresolved(host, port);
            }
        }
        throw new UsageException("--server is HOST, HOST:PORT or [IPV6]:PORT, not " + server);
    }

    /** Null for plain TCP. */
    private static SSLSocketFactory tlsFactory(JsonObject flags) throws UsageException {
        String ca = text(flags, "ca");
        if (!text(flags, "server").startsWith("tls://")) {
            if (!ca.isEmpty()) {
                throw new UsageException("--ca needs a server that starts with tls://");
            }
            return null;
        }
        if (ca.isEmpty()) {
            return (SSLSocketFactory) SSLSocketFactory.getDefault();
        }
        try (InputStream file = new FileInputStream(ca)) {
            KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
            roots.load(null, null);
            CertificateFactory reader = CertificateFactory.getInstance("X.509");
            for (Certificate root : reader.generateCertificates(file)) {
                roots.setCertificateEntry("root-" + roots.size(), root);
            }
            if (roots.size() == 0) {
                throw new CertificateException("it is empty");
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
            trust.init(roots);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context.getSocketFactory();
        } catch (IOException | GeneralSecurityException error) {
            throw new UsageException(
                    "--ca " + ca + " is not a readable PEM certificate: " + error.getMessage());
        }
    }

    /** Null if no flag asks for one. */
    private static JsonObject practiceTable(JsonObject flags) {
        List<String> given = TABLE_FLAGS.stream().filter(flags::has).toList();
        if (given.isEmpty() && !flags.has("seat")) {
            return null;
        }
        JsonObject table = new JsonObject();
        table.addProperty("game", "tsuro");
        given.forEach(flag -> table.add(flag.replace('-', '_'), flags.get(flag)));
        return table;
    }

    private static JsonObject readFlags(String[] args, String name) throws UsageException {
        JsonObject flags = new JsonObject();
        flags.addProperty("name", name);
        flags.addProperty("token", System.getenv("TURNSTONE_TOKEN"));
        flags.addProperty("retry", 120);
        Iterator<String> words = List.of(args).iterator();
        while (words.hasNext()) {
            String word = words.next();
            if (word.equals("--help") || word.equals("-h")) {
                flags.addProperty("help", true);
                return flags;
            }
            String[] parts = word.split("=", 2);
            String flag = word.startsWith("--") ? parts[0].substring(2) : "";
            if (!TEXT_FLAGS.contains(flag) && !NUMBER_FLAGS.contains(flag)) {
                throw new UsageException("unknown flag " + word + "; see --help");
            }
            if (parts.length == 1 && !words.hasNext()) {
                throw new UsageException(word + " needs a value");
            }
            String value = parts.length == 2 ? parts[1] : words.next();
            if (TEXT_FLAGS.contains(flag)) {
                flags.add(flag, GSON.toJsonTree(flag.equals("bots") ? value.split(",") : value));
            } else if (value.matches("\\d+")) {
                flags.addProperty(flag, new BigInteger(value));
            } else {
                throw new UsageException("--" + flag + " needs a whole number, not " + value);
            }
        }
        if (text(flags, "matches").equals("0")) {
            throw new UsageException("--matches must be at least 1");
        }
        return flags;
    }
}

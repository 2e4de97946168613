import static client.Messages.isTrue;
import static client.Messages.message;
import static client.Messages.text;
import static java.nio.charset.StandardCharsets.UTF_8;

import client.FatalException;
import client.Flags;
import client.Session;
import client.Stdio;
import client.UsageException;
import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** What an agent is, and run, which makes a program of one. The wire is in client/. */
public final class Turnstone {
    private static final List<String> EVENT_KINDS = List.of("moved", "out", "dealt", "void");
    private static final Gson GSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES).create();

    private static final Map<String, String> OWN_FLAGS = new HashMap<>();
    private static JsonObject info;

    private Turnstone() {}

    /** What is fixed for a match. The setup has size, and deck and starts or else k. */
    public static final class Start {
        private final String match;
        private final String game;
        private final int seat;
        private final List<String> players;
        private final int initMs;
        private final int turnMs;
        private final int graceMs;
        private final JsonObject setup;
        private int clockMs;
        private int incrementMs;

        public Start(String match, String game, int seat, List<String> players,
                int initMs, int turnMs, int graceMs, JsonObject setup) {
            this.match = match;
            this.game = game;
            this.seat = seat;
            this.players = players;
            this.initMs = initMs;
            this.turnMs = turnMs;
            this.graceMs = graceMs;
            this.setup = setup;
        }

        public String match() {
            return match;
        }

        public String game() {
            return game;
        }

        public int seat() {
            return seat;
        }

        public List<String> players() {
            return players;
        }

        public int initMs() {
            return initMs;
        }

        public int turnMs() {
            return turnMs;
        }

        public int graceMs() {
            return graceMs;
        }

        public JsonObject setup() {
            return setup;
        }

        /** Your time for the whole game, or 0 if there is no such clock. */
        public int clockMs() {
            return clockMs;
        }

        /** What each of your moves adds to that clock. */
        public int incrementMs() {
            return incrementMs;
        }
    }

    /** All that your seat may know, the legal moves, and the time that you have to pick one. */
    public static final class Turn {
        private final JsonObject view;
        private final List<JsonObject> legal;
        private final int timeMs;
        private final int overtimeMs;
        private final long began = System.nanoTime();
        private int limitMs;
        private double clockMs = Double.POSITIVE_INFINITY;

        public Turn(JsonObject view, List<JsonObject> legal, int timeMs, int overtimeMs) {
            this.view = view;
            this.legal = legal;
            this.timeMs = timeMs;
            this.overtimeMs = overtimeMs;
            limitMs = timeMs;
        }

        private static Turn read(JsonObject message) {
            List<JsonObject> legal = new ArrayList<>();
            message.getAsJsonArray("legal").forEach(move -> legal.add(move.getAsJsonObject()));
            Turn turn = new Turn(message.getAsJsonObject("view"), legal,
                    message.get("time_ms").getAsInt(), message.get("overtime_ms").getAsInt());
            if (message.has("clock_ms")) {
                turn.clockMs = message.get("clock_ms").getAsDouble();
                turn.limitMs = message.get("limit_ms").getAsInt();
            }
            return turn;
        }

        public JsonObject view() {
            return view;
        }

        public List<JsonObject> legal() {
            return legal;
        }

        /** The time to spend on this move. With a clock for the game, it is a safe share. */
        public int timeMs() {
            return timeMs;
        }

        public int overtimeMs() {
            return overtimeMs;
        }

        /** The most that this move may take. It is timeMs, unless the game has a clock. */
        public int limitMs() {
            return limitMs;
        }

        /** What is left of timeMs. */
        public double timeLeftMs() {
            return timeMs - spentMs();
        }

        /** What is left of your clock for the whole game, or infinity if there is none. */
        public double clockLeftMs() {
            return clockMs - spentMs();
        }

        /** Whether 80% of timeMs has gone. Ask often as you search, and then move. */
        public boolean shouldStop() {
            return shouldStop(0.8);
        }

        /** Whether this share of timeMs has gone. */
        public boolean shouldStop(double share) {
            return spentMs() >= share * timeMs;
        }

        private double spentMs() {
            return (System.nanoTime() - began) / 1e6;
        }
    }

    /** Plays one match. It has {@code start.initMs()} in which to be built. */
    public interface Agent {
        /** Returns one of {@code turn.legal()}. */
        JsonObject choose(Turn turn);

        /** Told each event once, in order. Its kind is moved, out, dealt or void. */
        default void hear(JsonObject event) {}

        /** Told how the match ended. */
        default void finish(JsonObject end) {}
    }

    /** Gives the program a flag of your own, such as {@code addFlag("depth", "3")}, before run. */
    public static void addFlag(String name, String usual) {
        OWN_FLAGS.put(name, usual);
    }

    /** The value of one of your own flags. */
    public static String flag(String name) {
        if (!OWN_FLAGS.containsKey(name)) {
            throw new IllegalArgumentException("no flag " + name + " has been added");
        }
        return OWN_FLAGS.get(name);
    }

    /** Keeps your reasoning with the move that you are choosing. Anyone can read the replay. */
    public static void report(double value, int depth, long nodes, String text) {
        info = new JsonObject();
        info.addProperty("value", Double.isFinite(value) ? value : null);
        info.addProperty("depth", depth);
        info.addProperty("nodes", nodes);
        info.addProperty("text", text == null ? null : text.codePoints().limit(200)
                .collect(StringBuilder::new, StringBuilder::appendCodePoint, StringBuilder::append)
                .toString());
    }

    /** A whole program: reads the flags, and plays each match with an agent from newAgent. */
    public static void run(String[] args, String name, Function<Start, Agent> newAgent) {
        System.setOut(new PrintStream(System.out, true, UTF_8));
        System.setErr(new PrintStream(System.err, true, UTF_8));
        try {
            JsonObject flags = Flags.read(args, name, OWN_FLAGS);
            if (flags.has("help")) {
                System.out.print(Flags.help(OWN_FLAGS));
            } else if (flags.has("server")) {
                new Session(flags, new Player(newAgent)::answer).play();
            } else {
                Stdio.play(flags, new Player(newAgent)::answer);
            }
        } catch (UsageException | FatalException error) {
            System.err.println("error: " + error.getMessage());
            System.exit(error instanceof UsageException ? 2 : 1);
        }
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

        private boolean isOurMatch(JsonObject message) {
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
                info = null;
                lastMove.add("move", agent.choose(Turn.read(request)));
                if (info != null) {
                    lastMove.add("info", info);
                }
            }
            return lastMove;
        }
    }
}

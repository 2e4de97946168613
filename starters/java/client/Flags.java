package client;

import static client.Messages.text;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.math.BigInteger;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** The command line. */
public final class Flags {
    private static final List<String> TEXT_FLAGS =
            List.of("server", "ca", "lobby", "name", "token", "game", "bots");
    private static final List<String> NUMBER_FLAGS = List.of("matches", "retry", "size", "k",
            "seats", "seat", "init-ms", "turn-ms", "clock-ms", "increment-ms", "seed");
    private static final List<String> TABLE_FLAGS = List.of("game", "size", "k", "seats", "bots",
            "init-ms", "turn-ms", "clock-ms", "increment-ms", "seed");
    private static final Gson GSON = new Gson();

    public static final String HELP = String.join("\n",
            "A Turnstone agent. With no --server, it plays over standard input and output.",
            "",
            "  --server ADDR    the web address, HOST[:PORT] or tls://HOST[:PORT]",
            "  --ca FILE        trust these PEM certificates instead of the usual ones",
            "  --lobby NAME     the lobby to join (default: tsuro)",
            "  --name NAME      the name that other players see",
            "  --token TOKEN    your token (default: TURNSTONE_TOKEN)",
            "  --matches N      stop after this many matches (default: keep playing)",
            "  --retry SECONDS  how long to keep trying to reconnect (default: 120)",
            "  --help           print this",
            "",
            "Practice matches (these flags start private matches with your own settings):",
            "  --game GAME      tsuro, ttt or ttt-simultaneous (default: tsuro; with --k, ttt)",
            "  --size N         the width and height of the board",
            "  --k N            in tic-tac-toe, how many marks in a row win",
            "  --seats N        the number of players (default: 2, or the bots plus one)",
            "  --bots NAMES     opponents, such as safe,minimax",
            "  --seat N         the seat that you want, counting from 0",
            "  --init-ms MS     the time to get ready, in milliseconds",
            "  --turn-ms MS     the time for each move, in milliseconds",
            "  --clock-ms MS    each player's time for the whole game",
            "  --increment-ms MS  the time added to --clock-ms after each move",
            "  --seed N         the same seed gives the same deals and seats",
            "");

    private Flags() {}

    /** The flags of an agent that has none of its own. */
    public static JsonObject read(String[] args, String name) throws UsageException {
        return read(args, name, Map.of());
    }

    /** Null if no flag asks for one. */
    static JsonObject practiceTable(JsonObject flags) {
        List<String> given = TABLE_FLAGS.stream().filter(flags::has).collect(Collectors.toList());
        if (given.isEmpty() && !flags.has("seat")) {
            return null;
        }
        JsonObject table = new JsonObject();
        table.addProperty("game", flags.has("k") ? "ttt" : "tsuro");
        given.forEach(flag -> table.add(flag.replace('-', '_'), flags.get(flag)));
        return table;
    }

    /** The help, with the agent's own flags and their defaults. */
    public static String help(Map<String, String> own) {
        StringBuilder text = new StringBuilder(HELP);
        text.append(own.isEmpty() ? "" : "\nThis agent's own flags:\n");
        new TreeMap<>(own).forEach(
                (flag, usual) -> text.append("  --" + flag + " (default: " + usual + ")\n"));
        return text.toString();
    }

    /** Each flag by its name, less the hyphens in front. The agent's own go into {@code own}. */
    public static JsonObject read(String[] args, String name, Map<String, String> own)
            throws UsageException {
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
            boolean isOwn = !TEXT_FLAGS.contains(flag) && !NUMBER_FLAGS.contains(flag);
            if (isOwn && !own.containsKey(flag)) {
                throw new UsageException("unknown flag " + word + "; see --help");
            }
            if (parts.length == 1 && !words.hasNext()) {
                throw new UsageException(word + " needs a value");
            }
            String value = parts.length == 2 ? parts[1] : words.next();
            if (isOwn) {
                own.put(flag, value);
            } else if (TEXT_FLAGS.contains(flag)) {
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

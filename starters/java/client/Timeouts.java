package client;

import static client.Messages.text;

import com.google.gson.JsonObject;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.function.UnaryOperator;

/** Says where the program was when its time ran out. */
final class Timeouts {
    private static final int MOST_CALLS_SHOWN = 4;
    private static final String LIBRARY_CLASSES =
            "(com\\.google|turnstone_adapter)\\..*|(.*\\.)?(Turnstone|Rules)(\\$.*)?";

    private final UnaryOperator<JsonObject> player;
    private final Timer timer = new Timer(true);
    private long graceMs;

    /** Watches a player that is on a server. */
    Timeouts(UnaryOperator<JsonObject> player) {
        this.player = player;
    }

    /** Gives the player's reply, and shows where it is once that is too late to count. */
    JsonObject answer(JsonObject message) {
        long limitMs;
        if (text(message, "type").equals("start")) {
            limitMs = message.get("init_ms").getAsLong();
            graceMs = message.get("grace_ms").getAsLong();
        } else if (text(message, "type").equals("turn")) {
            limitMs = message.get(message.has("limit_ms") ? "limit_ms" : "time_ms").getAsLong();
            limitMs += message.get("overtime_ms").getAsLong();
        } else {
            return player.apply(message);
        }
        String state = text(message, "type").equals("turn")
                ? "`choose` has still not returned" : "it is still not ready";
        Thread agent = Thread.currentThread();
        TimerTask report = new TimerTask() {
            @Override
            public void run() {
                showPlace(agent, "when its time ran out");
                System.err.println("Your agent forfeits this match, and " + state
                        + ". If it is stuck, press Ctrl-C.");
            }
        };
        timer.schedule(report, limitMs + graceMs);
        try {
            return player.apply(message);
        } finally {
            report.cancel();
            timer.purge();
        }
    }

    /** Turnstone ends a late program with SIGTERM, so nothing has to watch the clock. */
    static void showPlaceWhenStopped() {
        Thread agent = Thread.currentThread();
        Runtime.getRuntime().addShutdownHook(
                new Thread(() -> showPlace(agent, "when it was stopped")));
    }

    private static void showPlace(Thread agent, String when) {
        boolean isReading = false;
        // The calls in your own classes, innermost first, with one for each method.
        Map<String, StackTraceElement> calls = new LinkedHashMap<>();
        for (StackTraceElement call : agent.getStackTrace()) {
            String type = call.getClassName();
            if (type.startsWith("client.")) {
                break;
            } else if (type.equals("java.lang.Shutdown")) {
                // The agent has called System.exit, and was not stopped.
                return;
            } else if (type.equals("java.io.FileInputStream")) {
                isReading = true;
            } else if (call.getModuleName() == null && !type.matches(LIBRARY_CLASSES)) {
                calls.putIfAbsent(type + "." + call.getMethodName(), call);
            }
        }
        if (calls.isEmpty()) {
            return;
        }
        String doing = isReading
                ? "waiting for input, as from System.in," : "still running this code";
        StringBuilder report = new StringBuilder("The program was " + doing + " " + when + ":\n");
        calls.values().stream().limit(MOST_CALLS_SHOWN).forEach(call -> report.append(
                "  in " + call.getMethodName() + " (" + call.getFileName() + ":"
                        + call.getLineNumber() + ")\n"));
        if (!isReading && calls.keySet().stream().anyMatch(call -> call.endsWith(".choose"))) {
            report.append(
                    "To move in time, return from `choose` when `turn.shouldStop()` is true.\n");
        }
        System.err.print(report);
    }
}

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Stands in for the Java starter's agent file. See conftest.py. */
public final class Agent implements Turnstone.Agent {
    private static final Gson GSON = new Gson().newBuilder().serializeNulls().create();
    private static final Map<String, Function<Query, Object>> ANSWERS = Map.of(
            "tsuro", Agent::tsuro, "ttt", Agent::ttt, "game", Agent::game, "odds", Agent::odds,
            "outcome", Agent::outcome);
    // As many students make it: before the library can put anything in the place of System.in.
    private static final Scanner KEYBOARD = new Scanner(System.in);

    private final Turnstone.Start start;

    private static final class Query {
        private String ask;
        private JsonObject view;
        private int[][] tiles;
        private int tile;
        private int row;
        private int col;
        private int seat;
        private int[] paths;
        private int rotation;
        private Integer k;
        private char mark;
    }

    private Agent(Turnstone.Start start) {
        this.start = start;
        System.out.printf("begin %s %s %d %d %d%n", start.players().get(start.seat()),
                start.setup().get("size"), start.initMs(), start.turnMs(), start.graceMs());
    }

    @Override
    public JsonObject choose(Turnstone.Turn turn) {
        System.out.println("choose " + turn.timeMs() + " " + turn.overtimeMs());
        if (turn.legal().isEmpty()) {
            throw new IllegalStateException("the probe broke");
        }
        if (!Turnstone.flag("note").isEmpty()) {
            Turnstone.report(Double.POSITIVE_INFINITY, 2, 30, Turnstone.flag("note"));
        }
        String act = Turnstone.flag("act");
        if (act.equals("spin")) {
            spin();
        } else if (act.equals("read")) {
            new Scanner(System.in).nextLine();
        } else if (act.equals("wait")) {
            KEYBOARD.nextLine();
        } else if (act.equals("clock")) {
            System.out.println("clock " + List.of(start.clockMs(), start.incrementMs(),
                    turn.limitMs(), turn.timeLeftMs(), Math.min(turn.clockLeftMs(), 1e9),
                    turn.shouldStop(), turn.shouldStop(0)));
        }
        return act.equals("nothing") ? null : turn.legal().get(0);
    }

    private static void spin() {
        while (true) {
            Rules.rotate(new int[8], 1);
        }
    }

    @Override
    public void hear(JsonObject event) {
        System.out.println("hear " + event.get("kind").getAsString() + " " + event.get("seat"));
    }

    @Override
    public void finish(JsonObject end) {
        System.out.println("finish " + end.get("outcome").getAsString());
    }

    private static JsonObject answer(String key, Object value, String otherKey, Object other) {
        JsonObject answer = new JsonObject();
        answer.add(key, GSON.toJsonTree(value));
        answer.add(otherKey, GSON.toJsonTree(other));
        return answer;
    }

    private static Object[] tsuro(Query query) {
        Rules.Tsuro before = Rules.Tsuro.fromView(query.view);
        Rules.Tsuro after = before.play(query.seat, Rules.rotate(query.paths, query.rotation));
        return Stream.of(before, after)
                .map(at -> answer("cell", at.board()[query.row][query.col], "stones", at.stones()))
                .toArray();
    }

    private static Object[] ttt(Query query) {
        Rules.TicTacToe before = Rules.TicTacToe.fromView(query.view, query.k);
        Rules.TicTacToe after = before.play(query.row, query.col, query.mark);
        return Stream.of(before, after)
                .map(at -> answer(
                        "board", at.board(), "wins", at.wins(query.row, query.col, query.mark)))
                .toArray();
    }

    private static Object game(Query query) {
        Rules.TsuroGame now = Rules.TsuroGame.fromView(query.view, query.seat);
        int seats = now.position().stones().size();
        List<int[]> steps = new ArrayList<>();
        Set<Rules.TsuroGame> seen = new HashSet<>(Set.of(now));
        for (int[] paths : query.tiles) {
            seen.add(now.play(paths));
            now = now.play(paths);
            seen.add(now);
            IntStream hands = IntStream.range(0, seats).map(now::handSize);
            steps.add(IntStream.concat(IntStream.of(now.toMove(), now.pile()), hands).toArray());
        }
        double[] scores = IntStream.range(0, seats).mapToDouble(now::score).toArray();
        return Map.of("steps", steps, "scores", scores, "keys", seen.size());
    }

    private static Object odds(Query query) {
        JsonObject view = query.view;
        double[] best = Rules.bestOfHand(Rules.unseen(view).length, Rules.hand(view).length);
        DoubleStream chances = DoubleStream.of(
                Rules.holdChance(view, 1, query.tile), Rules.drawChance(view, query.tile));
        return DoubleStream.concat(chances, DoubleStream.of(best)).toArray();
    }

    private static Object outcome(Query query) {
        Rules.TicTacToe now = Rules.TicTacToe.fromView(query.view, query.k);
        return List.of(now.toMove(), now.winner(), now.isOver(), now.cells('.'));
    }

    public static void main(String[] args) {
        if (List.of(args).equals(List.of("rules"))) {
            new BufferedReader(new InputStreamReader(System.in)).lines()
                    .map(line -> GSON.fromJson(line, Query.class))
                    .map(query -> GSON.toJson(ANSWERS.get(query.ask).apply(query)))
                    .forEach(System.out::println);
        } else {
            Turnstone.addFlag("note", "");
            Turnstone.addFlag("act", "move");
            Turnstone.run(args, "probe", Agent::new);
        }
    }
}

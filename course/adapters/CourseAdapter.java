import com.google.gson.JsonObject;
import java.io.InputStream;
import java.io.PrintStream;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import uwlcs452552.h5.Agent;
import uwlcs452552.h5.AgentFactory;
import uwlcs452552.h5.Move;
import uwlcs452552.h5.Tile;

/**
 * Plays an agent that was written for the Tsuro course's framework. The first argument names a
 * class that implements AgentFactory, or that keeps one in a static field FACTORY.
 */
public final class CourseAdapter implements Turnstone.Agent {
    /** The time for a draw comes out of the next turn's, so the agent is promised none. */
    private static final int DRAW_SECONDS = 0;

    private static AgentFactory factory;

    private final int seat;
    private final CourseGame game;
    private final Agent agent;

    private CourseAdapter(Turnstone.Start start, boolean isFirstMatch) {
        seat = start.seat();
        game = new CourseGame(start.setup());
        // The JVM starts on the clock of the first match, so the agent is not promised that time.
        long spentMs = isFirstMatch ? ManagementFactory.getRuntimeMXBean().getUptime() : 0;
        agent = factory.getAgent(game.size(), game.deck(), seconds(start.initMs() - spentMs),
                DRAW_SECONDS, seconds(start.turnMs()), game.id(seat));
        if (agent == null) {
            throw new IllegalStateException("getAgent returned null");
        }
    }

    public static void main(String[] args) {
        PrintStream errors = System.err;
        int status = 0;
        try {
            String[] flags = Arrays.copyOfRange(args, 1, args.length);
            Turnstone.run(flags, "course-agent", start -> begin(args[0], start));
        } catch (Throwable crash) {
            status = 1;
            crash.printStackTrace(errors);
        } finally {
            System.err.flush();
            errors.flush();
            // Returning would wait for the agent's threads, and exit for its shutdown hooks.
            Runtime.getRuntime().halt(status);
        }
    }

    private static CourseAdapter begin(String className, Turnstone.Start start) {
        if (!start.game().equals("tsuro")) {
            throw new IllegalStateException("an AgentFactory plays tsuro, not " + start.game());
        }
        // None of the student's code is loaded before this, when System.out no longer carries the
        // replies and the library has taken System.in for itself.
        boolean isFirstMatch = factory == null;
        if (isFirstMatch) {
            System.setIn(InputStream.nullInputStream());
            factory = load(className);
        }
        return new CourseAdapter(start, isFirstMatch);
    }

    private static AgentFactory load(String className) {
        try {
            Class<?> type = Class.forName(className);
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals("FACTORY") && Modifier.isStatic(field.getModifiers())
                        && AgentFactory.class.isAssignableFrom(field.getType())) {
                    field.setAccessible(true);
                    return (AgentFactory) field.get(null);
                }
            }
            Constructor<?> constructor = type.getDeclaredConstructor();
            constructor.setAccessible(true);
            return (AgentFactory) constructor.newInstance();
        } catch (NoSuchMethodException error) {
            throw new IllegalStateException(className
                    + " needs a constructor with no arguments, or a static field FACTORY", error);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException("could not make the factory " + className, error);
        }
    }

    /** The framework counts whole seconds. This rounds down, so that it never promises too much. */
    private static int seconds(long milliseconds) {
        return (int) Math.max(0, milliseconds / 1000);
    }

    @Override
    public JsonObject choose(Turnstone.Turn turn) {
        Move move = agent.play(game.boardFor(seat), game);
        if (move == null) {
            throw new IllegalStateException("play returned null");
        }
        Tile tile = move.getTile();
        if (!Arrays.asList(game.deck()).contains(tile)) {
            throw new IllegalStateException("play returned a tile that was not dealt: " + tile);
        }
        JsonObject reply = new JsonObject();
        reply.addProperty("tile", tile.getId());
        // The framework takes any number of quarter turns.
        reply.addProperty("rotation", Math.floorMod(move.getRotation(), 4));
        return reply;
    }

    @Override
    public void hear(JsonObject event) {
        String kind = event.get("kind").getAsString();
        if (kind.equals("moved")) {
            game.recordMove(event);
        } else if (kind.equals("out")) {
            game.recordOut(event.get("seat").getAsInt());
        } else if (kind.equals("dealt") && event.get("seat").getAsInt() == seat) {
            agent.receiveTile(game.tile(event.getAsJsonObject("tile").get("id").getAsInt()));
        }
    }
}

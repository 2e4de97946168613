package uwlcs452552.h5;

import java.util.Set;

/** One turn. */
public abstract class GameEvent {
    private final Object mover;
    private final Board from;
    private final Board to;
    private final Set<Object> out;

    protected GameEvent(Object mover, Board from, Board to, Set<Object> out) {
        this.mover = mover;
        this.from = from;
        this.to = to;
        this.out = out;
    }

    public Object getAgentId() {
        return mover;
    }

    public Board getBefore() {
        return from;
    }

    public Board getAfter() {
        return to;
    }

    public Set<Object> getEliminated() {
        return out;
    }
}

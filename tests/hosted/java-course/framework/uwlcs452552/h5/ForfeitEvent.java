package uwlcs452552.h5;

import java.util.Set;

/** A turn that ended in a fault. */
public final class ForfeitEvent extends GameEvent {
    public ForfeitEvent(Object mover, Board from, Board to, Set<Object> out) {
        super(mover, from, to, out);
    }
}

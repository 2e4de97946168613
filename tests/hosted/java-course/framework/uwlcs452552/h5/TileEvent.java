package uwlcs452552.h5;

import java.util.Set;

/** A turn in which a tile was laid. */
public final class TileEvent extends GameEvent {
    private final Move laid;

    public TileEvent(Object mover, Move laid, Board from, Board to, Set<Object> out) {
        super(mover, from, to, out);
        this.laid = laid;
    }

    public Move getMove() {
        return laid;
    }
}

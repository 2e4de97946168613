package uwlcs452552.h5;

/** The turns so far. A turn out of range is an IllegalArgumentException. */
public interface History {
    int moves();

    Object player(int turn);

    GameEvent getEvent(int turn);
}

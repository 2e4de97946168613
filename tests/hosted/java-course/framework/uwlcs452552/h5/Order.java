package uwlcs452552.h5;

import java.util.List;
import java.util.Map;

/** Who plays after whom. */
public final class Order {
    private final List<Object> seats;

    public Order(Object[] ids) {
        seats = List.of(ids);
    }

    /** The next of those still in, or null if the game is over. */
    public Object getNext(Object current, Map<Object, ?> stillIn) {
        for (int step = 1; step < seats.size() && stillIn.size() > 1; step++) {
            Object id = seats.get((seats.indexOf(current) + step) % seats.size());
            if (stillIn.containsKey(id)) {
                return id;
            }
        }
        return null;
    }
}

package client;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;

/** Messages as lines of JSON. */
public final class Messages {
    private Messages() {}

    /** A field as text, which is empty if the field is missing or null. */
    public static String text(JsonObject object, String key) {
        JsonElement field = object.get(key);
        return field == null || field.isJsonNull() ? "" : field.getAsString();
    }

    public static boolean isTrue(JsonObject object, String key) {
        return text(object, key).equals("true");
    }

    public static JsonObject message(String type) {
        JsonObject message = new JsonObject();
        message.addProperty("type", type);
        return message;
    }

    static JsonObject decode(String line) throws FatalException {
        try {
            JsonElement message = JsonParser.parseString(line);
            if (message.isJsonObject() && message.getAsJsonObject().has("type")) {
                return message.getAsJsonObject();
            }
        } catch (JsonParseException ignored) {
            // Reported below, like JSON of the wrong shape.
        }
        String opening = new Gson().toJson(line.substring(0, Math.min(80, line.length())));
        throw new FatalException("this is not a Turnstone message: " + opening);
    }

    static void reportError(JsonObject error, boolean refused) throws FatalException {
        String said = "the server says " + text(error, "code") + ": " + text(error, "message");
        if (refused || isTrue(error, "fatal")) {
            throw new FatalException(said);
        }
        System.err.println("warning: " + said);
    }
}

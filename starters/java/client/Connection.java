package client;

import static client.Messages.decode;
import static client.Messages.message;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import java.io.BufferedInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.SSLSocketFactory;

/** One socket, as messages. */
final class Connection implements AutoCloseable {
    private static final int DEFAULT_PORT = 7878;
    private static final Map<String, Integer> WEB_PORTS = Map.of("http", 80, "https", 443);
    private static final int LONGEST_LINE = 1 << 20;
    // After this long a quiet we send a ping, and after as long again the connection is dead.
    private static final int PATIENCE_MS = 5000;

    private final Socket socket;
    private final InputStream input;

    Connection(String host, int port, SSLSocketFactory tls) throws IOException, FatalException {
        Socket plain = dial(host, port);
        plain.setSoTimeout(PATIENCE_MS);
        // Else a small message may be held back, on our clock, to be sent with the next.
        plain.setTcpNoDelay(true);
        socket = tls == null ? plain : Tls.secure(tls.createSocket(plain, host, port, true), host);
        input = new BufferedInputStream(socket.getInputStream());
    }

    /** A name such as localhost has two addresses, and the server may listen on only one. */
    private static Socket dial(String host, int port) throws IOException {
        IOException failure = null;
        for (InetAddress address : InetAddress.getAllByName(host)) {
            Socket attempt = new Socket();
            try {
                attempt.connect(new InetSocketAddress(address, port), PATIENCE_MS);
                return attempt;
            } catch (IOException error) {
                attempt.close();
                failure = Objects.requireNonNullElse(failure, error);
            }
        }
        throw failure;
    }

    /** On the web port, one request turns the connection into that of an agent. */
    void upgrade(String server) throws IOException, FatalException {
        if (!server.matches("https?://.*")) {
            return;
        }
        String request = "GET /agent HTTP/1.1\r\nHost: " + server.split("/")[2]
                + "\r\nConnection: upgrade\r\nUpgrade: turnstone\r\n\r\n";
        socket.getOutputStream().write(request.getBytes(UTF_8));
        String line = readLine();
        if (!line.contains(" 101")) {
            throw new IOException(
                    String.format("it answered \"%.80s\"; check the address", line.strip()));
        }
        while (!line.isBlank()) {
            line = readLine();
        }
    }

    boolean isLoopback() {
        return socket.getInetAddress().isLoopbackAddress();
    }

    void send(JsonObject message) {
        try {
            socket.getOutputStream().write((message + "\n").getBytes(UTF_8));
        } catch (IOException ignored) {
            // receive will report the failure, after any last words that explain it.
        }
    }

    JsonObject receive() throws IOException, FatalException {
        return decode(readLine());
    }

    private String readLine() throws IOException, FatalException {
        // Not a reader's readLine, which loses half a line when a read times out.
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = readByte(); next != '\n'; next = readByte()) {
            if (next < 0) {
                throw new IOException("it closed the connection");
            }
            if (line.size() > LONGEST_LINE) {
                throw new FatalException(
                        "this is not a Turnstone message: a line of over 1 MiB");
            }
            line.write(next);
        }
        return line.toString(UTF_8);
    }

    private int readByte() throws IOException {
        try {
            return input.read();
        } catch (SocketTimeoutException quiet) {
            send(message("ping"));
            return input.read();
        }
    }

    @Override
    public void close() {
        try {
            // Closing TLS waits this long for the other side's goodbye.
            socket.setSoTimeout(1);
            socket.close();
        } catch (IOException ignored) {
            // A goodbye that cannot be sent is no reason to reconnect.
        }
    }

    static InetSocketAddress splitAddress(String server) throws UsageException {
        if (server.matches("wss?://.*")) {
            throw new UsageException("this starter has no WebSocket, but `turnstone connect` can "
                    + "connect it: turnstone connect \"sh run.sh\" --server " + server);
        }
        String form = "(?:(tcp|tls|https?)://)?(?:\\[(.+)]|([^:/]+))(?::(\\d{1,5}))?(?:/.*)?";
        Matcher parts = Pattern.compile(form).matcher(server);
        if (parts.matches()) {
            String host = Objects.requireNonNullElse(parts.group(2), parts.group(3));
            int usualPort = WEB_PORTS.getOrDefault(String.valueOf(parts.group(1)), DEFAULT_PORT);
            int port = parts.group(4) == null ? usualPort : Integer.parseInt(parts.group(4));
            if (port <= 65535) {
                return InetSocketAddress.createUnresolved(host, port);
            }
        }
        throw new UsageException(
                "--server is a web address, HOST, HOST:PORT or [IPV6]:PORT, not " + server);
    }
}

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A client of {@code sequence serve} on the JDK alone, 11 or later. Share one between threads.
 *
 * <p>A call that fails may leave a gap, and is safe to make again. A call with a request id always gets the
 * same answer, so it is tried again for a minute before it fails.
 */
public final class SequenceClient {
    /** Longer than the server's own timeout, so that its account of a failure comes first. */
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    /** How long a call with a request id is tried again. */
    private static final Duration RETRY = Duration.ofSeconds(60);

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(TIMEOUT).build();
    private final String url;
    private final String token;

    /** The server gave no number. */
    public static final class SequenceException extends RuntimeException {
        private static final long serialVersionUID = 1L;

        /** The HTTP status; 503 may pass by itself. */
        public final int status;
        /** Such as {@code InvalidInput} or {@code Exhausted}; {@code Http} if a proxy answered. */
        public final String kind;

        SequenceException(int status, String kind, String detail) {
            super(kind + ": " + detail);
            this.status = status;
            this.kind = kind;
        }
    }

    /** {@code url} is such as {@code http://127.0.0.1:7070}; {@code token} is null if the server has none. */
    public SequenceClient(String url, String token) {
        // HttpRequest would refuse it too, but would quote it.
        if (token != null && !token.strip().matches("[!-~]+")) {
            throw new IllegalArgumentException("the token must be one word of ASCII");
        }
        this.url = url.replaceAll("/+$", "");
        this.token = token == null ? null : token.strip();
    }

    /** The module's next serial, as the Java starter's {@code generate} gave it. */
    public String generate(String module, String prefix) {
        return generateMany(module, prefix, 1).get(0);
    }

    /** The serial of this request. The first call draws it, and every later one gets the same. */
    public String generateOnce(String module, String prefix, String requestId) {
        return generateManyOnce(module, prefix, 1, requestId).get(0);
    }

    /** Up to 1,000 serials. */
    public List<String> generateMany(String module, String prefix, int count) {
        return draw("serials", serialFields(module, prefix, count), count, null);
    }

    /** Up to 100,000 serials, the same for each call with this request id. */
    public List<String> generateManyOnce(String module, String prefix, int count, String requestId) {
        return draw("serials", serialFields(module, prefix, count), count, Objects.requireNonNull(requestId));
    }

    /** The key's next number. */
    public long nextValue(String key) {
        return Long.parseLong(draw("values", "\"key\":" + quoted(key), 1, null).get(0));
    }

    /** The key's number for this request. */
    public long nextValueOnce(String key, String requestId) {
        return Long.parseLong(draw("values", "\"key\":" + quoted(key), 1, Objects.requireNonNull(requestId)).get(0));
    }

    /** Records that a serial was drawn and went unused. */
    public void voidSerial(String module, String serial, String reason) {
        String fields = "\"module\":" + quoted(module) + ",\"serial\":" + quoted(serial) + ",\"reason\":" + quoted(reason);
        stringsIn(postUntilAnswered("/v1/voids", "{" + fields + "}"));
    }

    private static String serialFields(String module, String prefix, int count) {
        return "\"module\":" + quoted(module) + ",\"prefix\":" + quoted(prefix) + ",\"count\":" + count;
    }

    /** The route {@code /v1/<what>} answers {@code {"<what>": [count strings]}}. */
    private List<String> draw(String what, String fields, int count, String requestId) {
        List<String> strings = stringsIn(requestId == null
                ? post("/v1/" + what, "{" + fields + "}")
                : postUntilAnswered("/v1/" + what, "{" + fields + ",\"request_id\":" + quoted(requestId) + "}"));
        if (strings.size() != count + 1 || !strings.get(0).equals(what)) {
            throw new SequenceException(200, "Http", "status 200");
        }
        return List.copyOf(strings.subList(1, strings.size()));
    }

    /** The strings of an answer that is no refusal. */
    private static List<String> stringsIn(HttpResponse<String> response) {
        String type = response.headers().firstValue("Content-Type").orElse("");
        List<String> strings = type.contains("json") ? stringsOf(response.body()) : List.of();
        int status = response.statusCode();
        if (status == 200 && !strings.isEmpty()) {
            return strings;
        }
        throw new SequenceException(status, after("kind", strings, "Http"), after("detail", strings, "status " + status));
    }

    private HttpResponse<String> postUntilAnswered(String path, String body) {
        long start = System.nanoTime();
        for (long pause = 50; ; pause = Math.min(2 * pause, 2000)) {
            boolean isLast = System.nanoTime() - start > RETRY.toNanos();
            try {
                HttpResponse<String> response = post(path, body);
                if (isLast || !List.of(408, 502, 503, 504).contains(response.statusCode())) {
                    return response;
                }
            } catch (UncheckedIOException noAnswer) {
                if (isLast) {
                    throw noAnswer;
                }
            }
            try {
                // At random, so that clients which failed together don't come back together.
                Thread.sleep(ThreadLocalRandom.current().nextLong(pause / 2, pause));
            } catch (InterruptedException cause) {
                Thread.currentThread().interrupt();
                throw new IllegalStateException("interrupted while waiting for " + url, cause);
            }
        }
    }

    private HttpResponse<String> post(String path, String body) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url + path))
                .timeout(TIMEOUT)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(body));
        if (token != null) {
            request.header("Authorization", "Bearer " + token);
        }
        try {
            return http.send(request.build(), HttpResponse.BodyHandlers.ofString());
        } catch (IOException cause) {
            throw new UncheckedIOException("no answer from " + url, cause);
        } catch (InterruptedException cause) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("interrupted while waiting for " + url, cause);
        }
    }

    private static String quoted(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            boolean isPlain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
            json.append(isPlain ? String.valueOf(c) : String.format("\\u%04x", (int) c));
        }
        return json.append('"').toString();
    }

    /** Every string of a JSON document in order, names included. The JDK has no parser, and these answers are flat. */
    private static List<String> stringsOf(String json) {
        List<String> strings = new ArrayList<>();
        for (int at = json.indexOf('"'); at >= 0; at = json.indexOf('"', at + 1)) {
            StringBuilder text = new StringBuilder();
            for (char c = json.charAt(++at); c != '"'; c = json.charAt(++at)) {
                if (c != '\\') {
                    text.append(c);
                } else if (json.charAt(++at) == 'u') {
                    text.append((char) Integer.parseInt(json, at + 1, at + 5, 16));
                    at += 4;
                } else {
                    text.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(json.charAt(at))));
                }
            }
            strings.add(text.toString());
        }
        return strings;
    }

    private static String after(String name, List<String> strings, String otherwise) {
        int at = strings.indexOf(name);
        return at >= 0 && at + 1 < strings.size() ? strings.get(at + 1) : otherwise;
    }

    /** Prints one serial, then two more, then the next value of the key of that name. */
    public static void main(String[] args) throws IOException {
        if (args.length < 3 || args.length > 4) {
            System.err.println("usage: java SequenceClient.java URL MODULE PREFIX [TOKEN_FILE]");
            System.exit(2);
        }
        SequenceClient client = new SequenceClient(args[0], args.length > 3 ? Files.readString(Path.of(args[3])) : null);
        try {
            System.out.println(client.generate(args[1], args[2]));
            client.generateMany(args[1], args[2], 2).forEach(System.out::println);
            System.out.println(client.nextValue(args[1]));
        } catch (SequenceException | UncheckedIOException failure) {
            System.err.println("error: " + failure.getMessage());
            System.exit(1);
        }
    }
}

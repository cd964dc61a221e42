import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The JDK's client at its defaults, which offers HTTP/2 with each request. */
public class Plain {
    static final HttpClient CLIENT = HttpClient.newHttpClient();

    public static void main(String[] args) throws Exception {
        String model = args[0] + "/models/plain-java";
        String train = model + "/train?target=y&algorithm=linear";
        String rows = IntStream.range(0, 30)
                .mapToObj(x -> "{\"x\": " + x + ", \"y\": " + (1 + 2 * x) + "}")
                .collect(Collectors.joining(", ", "[", "]"));
        post(train, BodyPublishers.ofString(rows));
        post(train, BodyPublishers.ofFile(Path.of(args[1])));
        System.out.printf(Locale.ROOT, "%.3f %.3f%n", predict(model + "@1"), predict(model + "@2"));
    }

    static double predict(String version) throws Exception {
        String reply = post(version + "/predict", BodyPublishers.ofString("{\"rows\": [{\"x\": 10}]}"));
        return Double.parseDouble(reply.replaceAll(".*\"predictions\":\\[([^]]*)].*", "$1"));
    }

    static String post(String url, BodyPublisher body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(url)).POST(body).build();
        var reply = CLIENT.send(request, HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() >= 300) {
            throw new IllegalStateException(reply.body());
        }
        return reply.body();
    }
}

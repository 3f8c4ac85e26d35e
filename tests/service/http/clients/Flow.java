// The README's flow from Java's HttpClient at its defaults:  java Flow.java URL CSV

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;

public class Flow {
    static final HttpClient CLIENT = HttpClient.newHttpClient();

    public static void main(String[] args) throws Exception {
        String url = args[0];
        String form = part("name", "java") + part("target", "default") + part("data", Files.readString(Path.of(args[1])));
        post(url + "/train", "multipart/form-data; boundary=edge", form + "--edge--\r\n");
        post(url + "/proba", "application/json", """
            {"model": "java", "data": [{"balance": 1900, "income": 30000, "student": "No"}]}""");
        post(url + "/metrics", "application/json", """
            {"model": "java", "threshold": {"min_recall": 0.9}}""");
    }

    static String part(String name, String value) {
        return "--edge\r\nContent-Disposition: form-data; name=\"" + name + "\"\r\n\r\n" + value + "\r\n";
    }

    static void post(String url, String type, String body) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(url))
            .header("Content-Type", type)
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build();
        System.out.println(CLIENT.send(request, HttpResponse.BodyHandlers.ofString()).body());
    }
}

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.common.security.plain.PlainLoginModule;

/** Apache Kafka's client behind the contract in ../driver.py. */
final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final PrintStream OUTPUT =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);

  /** One command. */
  record Call(JsonNode command, AtomicBoolean stopped) {
    String text(String field) {
      return command.path(field).textValue();
    }

    Map<String, String> texts(String field) {
      Map<String, String> texts = new HashMap<>();
      command.path(field).properties().forEach(entry -> texts.put(entry.getKey(), entry.getValue().asText()));
      return texts;
    }

    Map<String, Object> config() {
      Map<String, String> client = texts("client");
      Map<String, Object> config = new HashMap<>(texts("settings"));
      config.put("bootstrap.servers", client.get("address"));
      if (client.containsKey("password")) {
        config.put("security.protocol", "SASL_SSL");
        config.put("ssl.truststore.type", "PEM");
        config.put("ssl.truststore.location", client.get("ca_file"));
        config.put("sasl.mechanism", "PLAIN");
        config.put("sasl.jaas.config", "%s required username=\"$ConnectionString\" password=\"%s\";"
            .formatted(PlainLoginModule.class.getName(), client.get("password")));
      }
      return config;
    }

    void say(String field, Object value) {
      OUTPUT.println(JSON.valueToTree(Map.of("id", command.get("id"), field, value)).toString());
    }
  }

  private Driver() {}

  public static void main(String[] arguments) throws IOException {
    Map<Integer, Call> calls = new HashMap<>();
    var commands = JSON.readerFor(JsonNode.class).<JsonNode>readValues(System.in);
    while (commands.hasNext()) {
      Call call = new Call(commands.next(), new AtomicBoolean());
      calls.put(call.command().get("id").asInt(), call);
      if (call.text("op").equals("stop")) {
        calls.get(call.command().get("target").asInt()).stopped().set(true);
        call.say("result", Map.of());
      } else {
        new Thread(() -> run(call)).start();
      }
    }
    System.exit(0);
  }

  private static void run(Call call) {
    try {
      call.say("result", switch (call.text("op")) {
        case "produce" -> Records.produce(call);
        case "consume" -> Records.consume(call);
        default -> Administering.run(call);
      });
    } catch (Exception error) {
      error.printStackTrace();
      Throwable inner = error instanceof ExecutionException ? error.getCause() : error;
      call.say("error", Map.of("kind", inner.getClass().getSimpleName(), "message", "" + inner.getMessage()));
    }
  }
}

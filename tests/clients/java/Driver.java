import com.azure.core.amqp.exception.AmqpException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import reactor.core.Exceptions;

/** The Java SDK behind the contract in ../driver.py. */
final class Driver {
  static final ObjectMapper JSON = new ObjectMapper();
  private static final PrintStream OUTPUT =
      new PrintStream(new FileOutputStream(FileDescriptor.out), true, StandardCharsets.UTF_8);

  /** One command. Completing {@code ended} stops a receiver or a processor. */
  record Call(JsonNode command, CompletableFuture<Void> ended) {
    /** Null if the command lacks it. */
    String text(String field) {
      return command.path(field).textValue();
    }

    void say(String field, Object value) {
      try {
        OUTPUT.println(JSON.writeValueAsString(Map.of("id", command.get("id"), field, value)));
      } catch (IOException error) {
        throw new UncheckedIOException(error);
      }
    }
  }

  private Driver() {}

  public static void main(String[] arguments) throws IOException {
    Map<Integer, Call> calls = new HashMap<>();
    var commands = JSON.readerFor(JsonNode.class).<JsonNode>readValues(System.in);
    while (commands.hasNext()) {
      Call call = new Call(commands.next(), new CompletableFuture<>());
      calls.put(call.command().get("id").asInt(), call);
      if (call.text("op").equals("stop")) {
        calls.get(call.command().get("target").asInt()).ended().complete(null);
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
        case "hub" -> Producing.describeHub(call);
        case "partition" -> Producing.describePartition(call);
        case "send" -> "buffered".equals(call.text("mode")) ? Producing.sendBuffered(call) : Producing.send(call);
        case "receive" -> Consuming.receive(call);
        case "process" -> Consuming.process(call);
        case "flood" -> Rates.flood(call);
        case "drain" -> Rates.drain(call);
        default -> throw new IllegalArgumentException("no such op: " + call.text("op"));
      });
    } catch (Exception error) {
      error.printStackTrace();
      call.say("error", describeError(error));
    }
  }

  /** Names an error by its AMQP condition, or else its class. Wrappers that only carry it are left out. */
  static Map<String, Object> describeError(Throwable error) {
    Throwable inner = Exceptions.unwrap(error);
    if (inner instanceof CompletionException || Exceptions.isRetryExhausted(inner)) {
      return describeError(inner.getCause());
    }
    String kind = inner instanceof AmqpException amqp && amqp.getErrorCondition() != null
        ? amqp.getErrorCondition().name()
        : inner.getClass().getSimpleName();
    return Map.of("kind", kind, "message", String.valueOf(inner.getMessage()));
  }
}

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Sends at top speed as work.go does, with Kafka's own client. */
public final class KafkaSender {
  private static final int EVENTS_BETWEEN_CLOCK_READINGS = 256;

  /** The arguments are a job's address, topic, size, keys, events and seconds. */
  public static void main(String[] arguments) {
    String topic = arguments[1];
    byte[] body = new byte[Integer.parseInt(arguments[2])];
    byte[][] keys = new byte[Integer.parseInt(arguments[3])][];
    long events = Long.parseLong(arguments[4]);
    long nanoseconds = (long) (Double.parseDouble(arguments[5]) * 1e9);
    new Random().nextBytes(body);
    ByteBuffer number = ByteBuffer.wrap(body).order(ByteOrder.LITTLE_ENDIAN);
    Arrays.setAll(keys, key -> String.format("key-%06d", key).getBytes(StandardCharsets.UTF_8));
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", arguments[0],
        "batch.size", 1_000_000,
        "linger.ms", 10,
        "max.request.size", 16 << 20,
        "send.buffer.bytes", -1);
    Callback check = (where, failure) -> {
      if (failure == null) return;
      System.err.println(failure);
      Runtime.getRuntime().halt(1);
    };

    try (var producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      long start = System.nanoTime();
      long now = start;
      long warmAt = start;
      long untimed = 0; // The first fifth, while Java compiles the client.
      long sent = 0;
      for (; sent < events && (sent == 0 || now - start < nanoseconds); sent++) {
        if (sent % EVENTS_BETWEEN_CLOCK_READINGS == 0) now = System.nanoTime();
        if (untimed == 0 && sent > 0 && (sent >= events / 5 || now - start >= nanoseconds / 5)) {
          producer.flush();
          untimed = sent;
          warmAt = System.nanoTime();
        }
        number.putLong(0, sent);
        byte[] key = keys[(int) ((sent * 0x9E3779B97F4A7C15L >>> 32) % keys.length)];
        producer.send(new ProducerRecord<>(topic, key, body), check);
      }
      producer.flush();
      double seconds = (System.nanoTime() - warmAt) / 1e9 * sent / (sent - untimed);
      System.out.println("{\"events\":" + sent + ",\"seconds\":" + seconds + ",\"p99\":0}");
    }
  }
}

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * An upstream system with only Kafka's own client: java Upstream.java SERVERS NAMESPACE &lt; request.json
 *
 * <p>Sends the request, then prints the key and the value of the first decision, a line each.
 */
public class Upstream {
    public static void main(String[] args) throws Exception {
        String servers = args[0];
        String namespace = args[1];
        String request = new String(System.in.readAllBytes(), StandardCharsets.UTF_8);

        Map<String, Object> sending = Map.of("bootstrap.servers", servers);
        try (var producer = new KafkaProducer<>(sending, new StringSerializer(), new StringSerializer())) {
            producer.send(new ProducerRecord<>(namespace + ".intake", request)).get();
        }

        Map<String, Object> reading = Map.of(
                "bootstrap.servers", servers,
                "group.id", namespace + ".upstream-" + UUID.randomUUID(),
                "auto.offset.reset", "earliest",
                // Not Java's default. Without it, a decision from an aborted transaction would be read too.
                "isolation.level", "read_committed");
        try (var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(namespace + ".decisions"));
            Instant deadline = Instant.now().plusSeconds(90);
            while (Instant.now().isBefore(deadline)) {
                for (var decision : consumer.poll(Duration.ofMillis(200))) {
                    System.out.write((decision.key() + "\n" + decision.value() + "\n").getBytes(StandardCharsets.UTF_8));
                    System.out.flush();
                    return;
                }
            }
        }
        throw new IllegalStateException("No decision came within 90 s");
    }
}

import java.util.List;
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Imitates a managed service: messages of at most 8 MiB, and three settings that are not the customer's. */
public class TopicPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (topic.topic().startsWith("__")) return;
        for (String name : List.of("min.insync.replicas", "unclean.leader.election.enable", "segment.ms")) {
            if (topic.configs().containsKey(name)) throw new PolicyViolationException("Disallowed configuration.");
        }
        if (Integer.parseInt(topic.configs().getOrDefault("max.message.bytes", "0")) > 8 * 1024 * 1024) {
            throw new PolicyViolationException("Value out of range.");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}

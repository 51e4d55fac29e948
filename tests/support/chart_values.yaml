image: {repository: registry.example/decisis, tag: new}
settings: {DECISIS_KAFKA: "kafka.example:9092"}

"""The pulsar record, its readers and its timing model."""

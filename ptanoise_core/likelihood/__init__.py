"""ln L of one pulsar and of an array, with all coefficients integrated out."""

"""The fitted classifier: from counts to scores, probabilities and decisions."""

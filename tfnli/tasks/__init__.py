"""What users call: loading a model, and predicting with it."""

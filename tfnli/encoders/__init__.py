"""Encoders: keras-nlp backbones, word vectors and ELMo."""

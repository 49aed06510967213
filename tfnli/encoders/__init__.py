"""Encoders: keras-nlp backbones, from Hugging Face, from presets or from nothing."""

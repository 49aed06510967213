"""Exports for TF Serving, a local stand-in for it, and a client of both."""

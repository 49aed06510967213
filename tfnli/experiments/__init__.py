"""Grids of training runs, their results, and the tables that are made of those."""

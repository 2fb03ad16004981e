"""Maths that leaves the real line where it has to."""

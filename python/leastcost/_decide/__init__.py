"""Policies, and what is built on their decisions."""

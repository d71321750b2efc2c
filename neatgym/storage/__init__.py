"""Policies and runs on disk."""

"""Readers of languages and data formats. They know positions, and nothing about ecosystems."""

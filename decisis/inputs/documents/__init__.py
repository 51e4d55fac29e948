"""Reads the pages and files of a knowledge base, and cuts them into passages."""

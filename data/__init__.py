"""The compiled tables and element vectors."""

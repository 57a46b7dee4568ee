"""Turns jobs into published outputs. Every front calls this."""

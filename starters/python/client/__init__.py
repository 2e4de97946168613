"""Carries messages between an agent and a server, or standard input and output."""

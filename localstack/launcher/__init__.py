"""Installs and starts the emulator. Runs on any Python from 3.9, with its standard library."""

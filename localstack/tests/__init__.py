"""Tests of the emulator, as a client sees it. Run them with localstack/run --self-test."""

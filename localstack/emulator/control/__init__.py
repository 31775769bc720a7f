"""The API through which tests set up, disturb and inspect their own account."""

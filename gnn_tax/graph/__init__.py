"""The time-stamped graph, and what is visible of it on a date."""

"""Lee and Kim's four networks, and the series that they read."""

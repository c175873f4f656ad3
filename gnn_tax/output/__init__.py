"""Writing files, CSV, terminal tables and figures."""

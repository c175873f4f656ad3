"""What is in a data set, and what may leak."""

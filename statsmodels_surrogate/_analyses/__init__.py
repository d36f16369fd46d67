"""What is done with a fit. Each analysis returns numbers, which the report layer shows."""

"""What sets the weights."""

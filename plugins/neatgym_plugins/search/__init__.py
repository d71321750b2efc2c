"""What proposes each generation, beside the genetic search."""

"""The seam for a search, and the genetic search with its own seams."""

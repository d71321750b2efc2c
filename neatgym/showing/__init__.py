"""Windows, recordings and charts."""

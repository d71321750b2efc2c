"""Networks, and how they turn observations into actions."""

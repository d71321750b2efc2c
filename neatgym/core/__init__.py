"""What every layer shares: errors, settings, seeds, compiling, time, files and saved state."""

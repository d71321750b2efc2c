"""The strategies and tasks that ship with neatgym."""

import neatgym_envs  # noqa: F401

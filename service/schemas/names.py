"""What a model may be called."""

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"

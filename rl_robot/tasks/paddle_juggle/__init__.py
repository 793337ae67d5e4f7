"""Keep a ball bouncing on a paddle."""

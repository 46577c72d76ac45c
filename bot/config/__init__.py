"""Settings, from the environment and `council.toml`, and the seats that follow from them."""

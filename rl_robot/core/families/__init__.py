"""Each family of methods: its settings, and its entries in the list of methods."""

"""A first configuration, and a check of everything that a sweep depends on."""

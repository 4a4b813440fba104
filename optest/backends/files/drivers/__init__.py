"""Makes a kernel of a plan, with a driver for each `type`."""

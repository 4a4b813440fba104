"""Every format of report, each drawn from results alone."""

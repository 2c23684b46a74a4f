"""Rules, with no model in them, that say whose fault a failure is and whether a run is DONE."""

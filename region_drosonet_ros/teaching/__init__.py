"""From recordings to a map: choosing places, and fitting the units to them."""

"""One HTTP exchange. Nothing here knows about politeness, so only the gate may call it."""

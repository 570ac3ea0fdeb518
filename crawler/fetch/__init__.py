"""One HTTP exchange. Nothing here knows about politeness, so only the engine's gate may call it."""

"""What `import crawler` offers, and what the commands are made of."""

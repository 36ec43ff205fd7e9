"""Chinese text itself: files, sentences, windows, likeness of characters, simulated typing errors."""

"""Running a model of any task over files and folders, here or on Ray."""
